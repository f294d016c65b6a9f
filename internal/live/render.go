package live

import (
	"context"
	"slices"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// batchSize is the most changes in one payload.
const batchSize = 500

// moment is a list's state at one snapshot, less its objects.
type moment struct {
	snapshot *cache.Snapshot
	mark     view.Mark
	coverage view.Coverage
}

// frame is a payload as it is sent.
type frame struct {
	response *graphql.Response
	// final frames end the stream.
	final bool
}

// render resolves the operation's selection over a payload with these changes.
func (op Operation) render(ctx context.Context, v *view.View, payload Payload, deltas []delta) frame {
	payload.Changes = make([]Change, len(deltas))
	for i, d := range deltas {
		payload.Changes[i] = Change{Type: d.change, ID: d.ref.ID(), Object: v.Recall(d.ref, d.record)}
	}
	response := op.Execute(context.WithValue(view.NewContext(ctx, v), payloadKey{}, &payload))
	// Without its data the payload's changes are lost, so the stream cannot go on.
	return frame{response: response, final: len(response.Data) == 0 || string(response.Data) == "null"}
}

// batch renders one payload of those that lead up to a moment. Only the last
// has its cursor: a subscriber who resumes from halfway has to start over.
func (op Operation) batch(ctx context.Context, at moment, payload Payload, deltas []delta, last bool) frame {
	payload.Coverage, payload.Cursor = at.coverage, view.Mark{}.String()
	if last {
		payload.Cursor = at.mark.String()
	}
	return op.render(ctx, op.newView(ctx, at.snapshot), payload, deltas)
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
}

func (c *changeSet) add(list *view.List, f fate) {
	now := list.Current(f.ref)
	switch {
	case f.was == nil:
		if f.matches {
			c.first = append(c.first, delta{Added, f.ref, now})
		}
	case now == nil && !list.Gone(f.ref):
		c.first = append(c.first, delta{Left, f.ref, f.was})
	case now == nil || now.UID != f.was.UID:
		if f.deleted == nil || f.deleted.UID != f.was.UID {
			f.deleted = f.was
		}
		if c.first = append(c.first, delta{Deleted, f.ref, f.deleted}); f.matches {
			c.second = append(c.second, delta{Added, f.ref, now})
		}
	case !f.matches:
		c.first = append(c.first, delta{Left, f.ref, now})
	case f.differs:
		c.first = append(c.first, delta{Modified, f.ref, now})
	}
}

// history holds, for each object that changed, the last record deleted under its name, or nil.
type history map[view.Ref]*cache.Record

func (h history) note(ref view.Ref, change cache.Change) {
	if _, known := h[ref]; change.New == nil {
		h[ref] = change.Old
	} else if !known {
		h[ref] = nil
	}
}

func (c *changeSet) empty() bool { return len(c.first) == 0 }

// batches returns the changes of each payload: at least one, if only an empty one.
func (c *changeSet) batches() (batches [][]delta) {
	if c.empty() {
		return [][]delta{nil}
	}
	for _, deltas := range [][]delta{c.first, c.second} {
		slices.SortFunc(deltas, func(a, b delta) int { return a.ref.Compare(b.ref) })
		batches = slices.AppendSeq(batches, slices.Chunk(deltas, batchSize))
	}
	return batches
}
