package live

import (
	"context"
	"slices"
	"sync"

	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// checkpoint is a feed's state after one round. It is immutable, so each joiner
// works out its own way there, at its own pace, while the feed goes on.
type checkpoint struct {
	moment
	// count is the feed's rounds so far.
	count   uint64
	members *members
}

// members is a tracker's entries at one time.
type members struct {
	entries []*entry
	// matching counts those that are in the list, and meanWeight is theirs.
	matching   int
	meanWeight float32
	// sorted returns those in the list's order.
	sorted func() []*entry

	mu      sync.Mutex
	joiners int
}

func (t *tracker) members() *members {
	if t.listed != nil {
		return t.listed
	}
	m := &members{entries: make([]*entry, 0, t.entries)}
	var weight float64
	for e := range t.in(func(string) bool { return true }) {
		m.entries = append(m.entries, e)
		if e.matches {
			m.matching, weight = m.matching+1, weight+float64(e.weight)
		}
	}
	m.meanWeight = float32(weight / float64(max(m.matching, 1)))
	m.sorted = sync.OnceValue(func() []*entry {
		sorted := slices.DeleteFunc(slices.Clone(m.entries), func(e *entry) bool { return !e.matches })
		slices.SortFunc(sorted, compareEntries)
		return sorted
	})
	t.listed = m
	return m
}

func compareEntries(a, b *entry) int {
	if a.table == b.table {
		return a.record.Compare(*b.record.Key)
	}
	return a.ref().Compare(b.ref())
}

// holdUntilDone counts the members against the caller, once for all the joiners who use them, until ctx ends.
func (m *members) holdUntilDone(ctx context.Context, f *feed) error {
	const twoPointers = 16
	size := int64(twoPointers * len(m.entries))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.joiners == 0 {
		if err := f.op.Hold(f.ctx, size); err != nil {
			return err
		}
	}
	m.joiners++
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.joiners--
		if m.joiners == 0 {
			_ = f.op.Hold(f.ctx, -size) // Letting go cannot fail.
		}
	})
	return nil
}

// reset returns the payloads that replace whatever a subscriber holds with the whole list.
func (c *checkpoint) reset(op Operation) *payloads {
	sorted := c.members.sorted()
	return &payloads{op: op, at: c.moment, reset: true, count: len(sorted), delta: func(i int) delta {
		return delta{Added, sorted[i].ref(), sorted[i].record, sorted[i].weight}
	}}
}

// from returns the payloads that lead from a subscriber's mark to the
// checkpoint. What they hold is counted until ctx ends.
func (c *checkpoint) from(ctx context.Context, r *run, selection listing.Selection, mark listing.Cursor) *payloads {
	if mark.Resumable() {
		attempt, abandon := context.WithCancel(ctx)
		changes, ok := c.catchUp(attempt, r, selection, mark)
		if ok {
			context.AfterFunc(ctx, abandon)
			return changes.payloads(r.op, c.moment)
		}
		abandon()
	}
	return c.reset(r.op)
}
