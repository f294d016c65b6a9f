package live

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// checkpoint is a change stream's state after one refresh. It is immutable, so
// subscribers can sync to it without a lock while the stream goes on.
type checkpoint struct {
	listState
	// count is the number of batches that the stream has published.
	count   uint64
	objects *entryList
}

// entryList is a tracker's entries at one time.
type entryList struct {
	entries []*entry
	sweeps  []*sweep
	// matching counts those that are in the list, and meanWeight is theirs.
	matching   int
	meanWeight float32
	// sorted returns those in the list's order.
	sorted func() []*entry

	mu    sync.Mutex
	users int
}

func (t *tracker) entryList() *entryList {
	if t.listed != nil {
		return t.listed
	}
	l := &entryList{entries: make([]*entry, 0, t.entries), sweeps: slices.Collect(maps.Values(t.sweeps))}
	var weight float64
	for _, tracked := range t.tables {
		for _, e := range tracked.entries {
			l.entries = append(l.entries, e)
			if e.matches {
				l.matching, weight = l.matching+1, weight+float64(e.weight)
			}
		}
	}
	l.meanWeight = float32(weight / float64(max(l.matching, 1)))
	l.sorted = sync.OnceValue(func() []*entry {
		sorted := slices.DeleteFunc(slices.Clone(l.entries), func(e *entry) bool { return !e.matches })
		slices.SortFunc(sorted, compareEntries)
		return sorted
	})
	t.listed = l
	return l
}

func compareEntries(a, b *entry) int {
	if a.table == b.table {
		return a.record.Compare(*b.record.Key)
	}
	return a.ref().Compare(b.ref())
}

// reserveUntilDone charges the caller for the list until ctx ends, once for all the subscribers that use it.
func (l *entryList) reserveUntilDone(ctx context.Context, stream *changeStream) error {
	const twoPointers = 16
	size := int64(twoPointers * len(l.entries))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users == 0 {
		if err := stream.op.Reserve(stream.ctx, size); err != nil {
			return err
		}
	}
	l.users++
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.users--
		if l.users == 0 {
			_ = stream.op.Reserve(stream.ctx, -size) // Releasing cannot fail.
		}
	})
	return nil
}

// reset returns the payloads that replace whatever a subscriber holds with the whole list.
func (c *checkpoint) reset(op Operation) *payloads {
	sorted := c.objects.sorted()
	return &payloads{op: op, at: c.listState, reset: true, count: len(sorted), delta: func(i int) delta {
		return delta{Added, sorted[i].ref(), sorted[i].record, sorted[i].weight}
	}}
}

// from returns the payloads that lead from a subscriber's cursor to the
// checkpoint. Their memory is reserved until ctx ends.
func (c *checkpoint) from(ctx context.Context, t *task, selection listing.Selection, cursor listing.Cursor) *payloads {
	if cursor.Resumable() {
		catchingUp, release := context.WithCancel(ctx)
		changes, ok := c.catchUp(catchingUp, t, selection, cursor)
		if ok {
			context.AfterFunc(ctx, release)
			return changes.payloads(t.op, c.listState)
		}
		release()
	}
	return c.reset(t.op)
}
