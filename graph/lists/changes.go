package lists

import (
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Changes is one payload of a stream, whatever its objects.
type Changes[T any] struct {
	Reset, Synced bool
	Changes       []*Change[T]
	Cursor        string
	Coverage      view.Coverage
}

// Change is what happened to one object.
type Change[T any] struct {
	Type   live.ChangeType
	ID     string
	Object T
}

// NewChanges returns a payload's model, with wrap making each object's.
func NewChanges[T any](p *live.Payload, wrap func(view.Object) T) *Changes[T] {
	changes := make([]*Change[T], len(p.Changes))
	for i, c := range p.Changes {
		changes[i] = &Change[T]{Type: c.Type, ID: c.ID}
		if c.Object != nil {
			changes[i].Object = wrap(*c.Object)
		}
	}
	return &Changes[T]{Reset: p.Reset, Synced: p.Synced, Changes: changes, Cursor: p.Cursor, Coverage: p.Coverage}
}
