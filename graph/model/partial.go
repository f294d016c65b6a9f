package model

import (
	"sync"

	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// NewPartial returns the model of a built-in object whose generated accessors copy from part, which a
// [kinds.Projection] has filled. Of the model's own fields, only those with a path in that projection may be read.
// The models below them decode the whole object if they need more than their own source.
func NewPartial(o view.Object, part kinds.Object) Resource {
	m := newBuiltIn(o)
	m.base().part = part
	return m
}

// NewFromPart is [NewPartial] for a caller who knows that part has all that it will read. The model never decodes the object.
func NewFromPart(o view.Object, part kinds.Object) Resource {
	m := NewPartial(o, part)
	m.base().partOnly = true
	return m
}

// source returns what the fields that have a path copy from.
func (m *resource) source() kinds.Object {
	if m.part != nil {
		return m.part
	}
	return m.body()
}

// Projector implements [fields.Projectable].
func (m *resource) Projector(paths [][]string) fields.Projector {
	projection := m.obj.Kind.Projection(paths...)
	if projection == nil || newBuiltIn(m.obj) == nil {
		return nil
	}
	pool, _ := standIns.LoadOrStore(m.obj.Kind, new(sync.Pool))
	return &projector{projection, pool.(*sync.Pool)}
}

// standIns has a pool of partial models for each built-in kind.
var standIns sync.Map

// projector refills a few partial models, so a page allocates only the values that it shows.
type projector struct {
	projection *kinds.Projection
	pool       *sync.Pool
}

// Borrow implements [fields.Projector].
func (p *projector) Borrow(model any) any {
	o := model.(Resource).base().obj
	standIn := p.pool.Get()
	if standIn == nil {
		standIn = NewPartial(o, o.Kind.New())
	}
	m := standIn.(Resource).base()
	m.obj = o
	o.DecodePart(p.projection, m.part)
	return standIn
}

// Return implements [fields.Projector].
func (p *projector) Return(standIn any) {
	m := standIn.(Resource).base()
	*m = resource{part: m.part}
	p.pool.Put(standIn)
}
