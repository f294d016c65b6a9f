package model

import (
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

// source returns what the generated accessors copy from.
func (m *resource) source() kinds.Object {
	if m.part != nil {
		return m.part
	}
	return m.body()
}
