package live

import (
	"context"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// The estimated cost of each step of catching up. A reset costs costReset for each object in the list.
const (
	costReset = 8
	// costLogged is for reading a change within the list's ranges.
	costLogged = 1
	// costTopics is for working out the topics of a change that an edge may lead to.
	costTopics = 16
	// costDelta is for noting, ordering and sending one object.
	costDelta = 16
)

// An object's old state is rendered, to see if it needs sending at all, only if at
// most one has changed for each objectsPerCompared in the list, or fewCompared in all.
const objectsPerCompared, fewCompared = 80, 8

// catchUp computes the changes between a subscriber's cursor and a checkpoint.
type catchUp struct {
	*checkpoint
	// ctx ends when the result is no longer needed.
	ctx  context.Context
	task *task
	list *listing.List
	// budget is the cost of a reset, less the known cost of catching up.
	budget int
	// reserved is the bytes that the caller is charged for.
	reserved int

	touched *touchedTopics
	edits   map[view.Ref]*edit
	changes changeSet
}

// edit is an object that changed within the list's ranges.
type edit struct {
	// earliest is its record at the cursor, and deleted the last one deleted under its name. Either may be nil.
	earliest, deleted *cache.Record
	// now is nil if the stream does not track it.
	now *entry
}

// catchUp returns the changes since a cursor, merged per object. Where it cannot
// be sure of them, or a reset would be less work, ok is false.
func (c *checkpoint) catchUp(ctx context.Context, t *task, selection listing.Selection, from listing.Cursor) (_ *changeSet, ok bool) {
	v := t.op.newView(ctx, c.snapshot)
	list := selection.In(v)
	logs, ok := list.Since(from)
	if !ok {
		return nil, false
	}
	// A short list gets the budget of one full payload, since exact changes are worth that much to its subscriber.
	budget := costReset * max(c.objects.matching, maxPayloadChanges)
	u := &catchUp{checkpoint: c, ctx: ctx, task: t, list: list, budget: budget, edits: map[view.Ref]*edit{}}
	// Topics are expanded before the total cost is known, so limit what may be wasted on that.
	u.touched = newTouchedTopics(c.snapshot, logs, max(budget/4, costReset*maxPayloadChanges)/costTopics)
	ok = u.sameRanges(v.Topics()) && u.sameSweeps() && u.readLogs(logs) && u.addAffected() && u.addEdited() && u.withinBudget()
	return &u.changes, ok && list.Err() == nil
}

func (u *catchUp) withinBudget() bool {
	return !u.touched.exhausted && u.budget >= costTopics*u.touched.expanded
}

// addDelta charges for one more object to send, and reports whether that is still cheaper than a reset.
func (u *catchUp) addDelta() bool {
	u.budget -= costDelta
	if bytes := deltaBytes * (len(u.edits) + u.changes.count()); bytes > u.reserved+reserveStep {
		if u.task.op.reserveUntilDone(u.ctx, bytes-u.reserved) != nil {
			return false // A reset needs no memory of its own.
		}
		u.reserved = bytes
	}
	return u.withinBudget()
}

// sameRanges reports whether the list was made of the same objects' ranges at the cursor.
func (u *catchUp) sameRanges(inputs []cache.Topic) bool {
	// A cluster's status only picks clusters, and the cursor has the same ones.
	statuses := topicSet{}
	for _, cluster := range u.snapshot.Clusters {
		statuses[cache.ChangeTopic(cluster.Name, cache.ClusterStatusChanged, cache.Kind{})] = struct{}{}
	}
	return !slices.ContainsFunc(inputs, func(topic cache.Topic) bool { return !statuses.Has(topic) && u.touched.has(topic) })
}

// sameSweeps reports whether all that the sweeps read was the same at the cursor.
func (u *catchUp) sameSweeps() bool {
	return !slices.ContainsFunc(u.objects.sweeps, func(s *sweep) bool { return u.touched.hasAny(s.reader.reads.filterTopics) })
}

// readLogs collects the objects that changed within the list's ranges.
func (u *catchUp) readLogs(logs map[string][]cache.Change) bool {
	for cluster, log := range logs {
		// An earlier change outside the ranges can be ignored: the object was outside them before this one as well.
		for change := range u.list.Within(cluster, log) {
			u.budget -= costLogged
			ref := view.Ref{Cluster: cluster, Kind: change.Kind, Key: change.Key()}
			e := u.edits[ref]
			if e == nil {
				e = &edit{earliest: change.Old}
				u.edits[ref] = e
				if !u.addDelta() {
					return false
				}
			}
			if change.New == nil {
				e.deleted = change.Old
			}
		}
	}
	return u.withinBudget()
}

// addAffected finds each edit's entry, and adds the other objects that read something which has changed.
func (u *catchUp) addAffected() bool {
	for _, e := range u.objects.entries {
		ref := e.ref()
		if edited := u.edits[ref]; edited != nil {
			edited.now = e
			continue
		}
		if e.reads == nil {
			continue
		}
		if u.touched.hasAny(e.reads.filterTopics) {
			return false // Whether it matched at the cursor depended on what has changed since.
		}
		if e.matches && u.touched.hasAny(e.reads.selectionTopics) {
			// What it looked like is not known, so it may be sent again unchanged.
			u.changes.add(u.list, transition{ref: ref, sent: e.record, matches: true, differs: true, weight: e.weight})
			if !u.addDelta() {
				return false
			}
		}
	}
	return true
}

// addEdited adds the objects that changed themselves.
func (u *catchUp) addEdited() bool {
	// Comparing an object costs more than sending it, so it is done only where there are few.
	compare := len(u.edits) <= max(fewCompared, u.objects.matching/objectsPerCompared)
	v := u.task.op.newView(u.ctx, u.snapshot)
	for ref, e := range u.edits {
		if u.task.yieldIfDue() != nil {
			return false
		}
		t := transition{ref: ref, deleted: e.deleted, matches: e.now.sentRecord() != nil, differs: true, oldWeight: u.objects.meanWeight}
		if matched, _ := u.list.Matches(v, ref, e.earliest); matched {
			t.sent = e.earliest
		}
		if t.matches {
			t.weight = e.now.weight
		}
		if compare && t.matches && t.sent != nil {
			was, err := u.task.op.evaluate(u.task.ctx, u.list, u.snapshot, ref, t.sent)
			t.differs = err != nil || was.fingerprint != e.now.fingerprint || u.touched.hasAny(was.selectionTopics)
		}
		u.changes.add(u.list, t)
	}
	// Whether they matched at the cursor must not have depended on what has changed since.
	return v.Err() == nil && !u.touched.hasAny(v.Topics())
}
