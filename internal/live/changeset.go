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

// changeSet collects the changes between two moments.
type changeSet struct {
	first []delta
	// second holds the objects that took a deleted one's name, and so its ID.
	second []delta
}

// fate is how one object went from what the subscriber holds to what it is now.
type fate struct {
	ref view.Ref
	// was is the record that the subscriber holds, and deleted the last one
	// that the log shows deleted under that name. Either may be nil.
	was, deleted *cache.Record
	// matches says that it is in the list now, and differs that it does not look the same.
	matches, differs bool
	// weight is that of the object in the list, and oldWeight that of what the subscriber holds.
	weight, oldWeight float32
}

func (c *changeSet) add(list *listing.List, f fate) {
	now := list.Current(f.ref)
	switch {
	case f.was == nil:
		if f.matches {
			c.first = append(c.first, delta{Added, f.ref, now, f.weight})
		}
	case now == nil && !list.Gone(f.ref):
		c.first = append(c.first, delta{Left, f.ref, f.was, f.oldWeight})
	case now == nil || now.UID != f.was.UID:
		if f.deleted == nil || f.deleted.UID != f.was.UID {
			f.deleted = f.was
		}
		c.first = append(c.first, delta{Deleted, f.ref, f.deleted, f.oldWeight})
		if f.matches {
			c.second = append(c.second, delta{Added, f.ref, now, f.weight})
		}
	case !f.matches:
		c.first = append(c.first, delta{Left, f.ref, now, f.oldWeight})
	case f.differs:
		c.first = append(c.first, delta{Modified, f.ref, now, f.weight})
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
func (c *changeSet) payloads(op Operation, at moment) *payloads {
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
