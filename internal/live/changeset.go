package live

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// delta is a change before it is given a view.
type delta struct {
	change ChangeType
	ref    view.Ref
	record *cache.Record
	// weight is the part of a full payload that it is expected to take.
	weight float32
}

// changeSet collects the changes between two states of a list.
type changeSet struct {
	first []delta
	// second holds the objects that reuse a deleted one's name, and so its ID. They go in a later payload.
	second []delta
}

// transition compares the subscriber's copy of an object with its current state.
type transition struct {
	ref view.Ref
	// sent is the record that the subscriber holds, and deleted the last one
	// that the log shows deleted under that name. Either may be nil.
	sent, deleted *cache.Record
	// matches means that it is in the list now, and differs that its selected fields have changed.
	matches, differs bool
	// weight is that of the object in the list, and oldWeight that of what the subscriber holds.
	weight, oldWeight float32
}

func (c *changeSet) add(list *listing.List, t transition) {
	now := list.Current(t.ref)
	switch {
	case t.sent == nil:
		if t.matches {
			c.first = append(c.first, delta{Added, t.ref, now, t.weight})
		}
	case now == nil && !list.View.Gone(t.ref):
		c.first = append(c.first, delta{Left, t.ref, t.sent, t.oldWeight})
	case now == nil || now.UID != t.sent.UID:
		if t.deleted == nil || t.deleted.UID != t.sent.UID {
			t.deleted = t.sent
		}
		c.first = append(c.first, delta{Deleted, t.ref, t.deleted, t.oldWeight})
		if t.matches {
			c.second = append(c.second, delta{Added, t.ref, now, t.weight})
		}
	case !t.matches:
		c.first = append(c.first, delta{Left, t.ref, now, t.oldWeight})
	case t.differs:
		c.first = append(c.first, delta{Modified, t.ref, now, t.weight})
	}
}

// count returns the number of changes. The receiver may be nil.
func (c *changeSet) count() int {
	if c == nil {
		return 0
	}
	return len(c.first) + len(c.second)
}

// payloads returns the changes' payloads: at least one, if only an empty one.
func (c *changeSet) payloads(op Operation, at listState) *payloads {
	ordered := make([]*delta, 0, c.count())
	for _, deltas := range [][]delta{c.first, c.second} {
		start := len(ordered)
		for i := range deltas {
			ordered = append(ordered, &deltas[i])
		}
		slices.SortFunc(ordered[start:], func(a, b *delta) int { return a.ref.Compare(b.ref) })
	}
	return &payloads{op: op, at: at, count: len(ordered), boundary: len(c.first), delta: func(i int) delta { return *ordered[i] }}
}
