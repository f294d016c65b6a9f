package live

import (
	"context"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// What each step of catching up costs, where a reset costs costReset for each object in the list.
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

// catchUp works out the changes between a subscriber's mark and a checkpoint.
type catchUp struct {
	*checkpoint
	// ctx ends when the result is no longer needed.
	ctx  context.Context
	run  *run
	list *listing.List
	// allowance is what a reset would cost, less what catching up has cost or is known to.
	allowance int
	// held is the bytes counted against the caller.
	held int

	touched *touchedTopics
	edits   map[view.Ref]*edit
	changes changeSet
}

// edit is an object that changed within the list's ranges.
type edit struct {
	// earliest is its record at the mark, and deleted the last one deleted under its name. Either may be nil.
	earliest, deleted *cache.Record
	// now is nil if the feed does not track it.
	now *entry
}

// catchUp returns the changes since a mark, merged per object. Where it cannot
// be sure of them, or a reset would be less work, ok is false.
func (c *checkpoint) catchUp(ctx context.Context, r *run, selection listing.Selection, from listing.Cursor) (_ *changeSet, ok bool) {
	v := r.op.newView(ctx, c.snapshot)
	list := selection.In(v)
	logs, ok := list.Since(from)
	if !ok {
		return nil, false
	}
	// A short list may take as much as one full payload, since its subscriber gains more than that costs.
	allowance := costReset * max(c.members.matching, batchSize)
	u := &catchUp{checkpoint: c, ctx: ctx, run: r, list: list, allowance: allowance, edits: map[view.Ref]*edit{}}
	// Digesting comes before the changes are all known, so it is kept to what is no great loss.
	u.touched = newTouchedTopics(c.snapshot, logs, max(allowance/4, costReset*batchSize)/costTopics)
	ok = u.sameRanges(v.Topics()) && u.readLogs(logs) && u.addAffected() && u.addEdited() && u.affordable()
	return &u.changes, ok && list.Err() == nil
}

func (u *catchUp) affordable() bool {
	return !u.touched.exhausted && u.allowance >= costTopics*u.touched.digested
}

// addDelta pays for one more object to send, and reports whether that is still less work than a reset.
func (u *catchUp) addDelta() bool {
	u.allowance -= costDelta
	if bytes := deltaBytes * (len(u.edits) + u.changes.count()); bytes > u.held+holdStep {
		if u.run.op.holdUntilDone(u.ctx, bytes-u.held) != nil {
			return false // A reset needs no memory of its own.
		}
		u.held = bytes
	}
	return u.affordable()
}

// sameRanges reports whether the list was made of the same objects' ranges at the mark.
func (u *catchUp) sameRanges(shape []cache.Topic) bool {
	// A cluster's status only picks clusters, and the mark has the same ones.
	statuses := topicSet{}
	for _, cluster := range u.snapshot.Clusters {
		statuses[cache.SubjectTopic(cluster.Name, cache.ClusterStatusChanged, cache.Kind{})] = struct{}{}
	}
	return !slices.ContainsFunc(shape, func(topic cache.Topic) bool { return !statuses.has(topic) && u.touched.has(topic) })
}

// readLogs notes the objects that changed within the list's ranges.
func (u *catchUp) readLogs(logs map[string][]cache.Change) bool {
	for cluster, log := range logs {
		// An earlier change outside the ranges needs no note: the object was outside them before this one as well.
		for change := range u.list.Within(cluster, log) {
			u.allowance -= costLogged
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
	return u.affordable()
}

// addAffected finds each edit's entry, and adds the other objects that read something which has changed.
func (u *catchUp) addAffected() bool {
	for _, e := range u.members.entries {
		ref := e.ref()
		if edited := u.edits[ref]; edited != nil {
			edited.now = e
			continue
		}
		if e.reads == nil {
			continue
		}
		if u.touched.hasAny(e.reads.deciding) {
			return false // Whether it matched at the mark depended on what has changed since.
		}
		if e.matches && u.touched.hasAny(e.reads.shown) {
			// What it looked like is not known, so it may be sent again unchanged.
			u.changes.add(u.list, fate{ref: ref, was: e.record, matches: true, differs: true, weight: e.weight})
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
	compare := len(u.edits) <= max(fewCompared, u.members.matching/objectsPerCompared)
	v := u.run.op.newView(u.ctx, u.snapshot)
	for ref, e := range u.edits {
		if u.run.pace() != nil {
			return false
		}
		f := fate{ref: ref, deleted: e.deleted, matches: e.now.held() != nil, differs: true, oldWeight: u.members.meanWeight}
		if u.list.Matches(v, ref, e.earliest) {
			f.was = e.earliest
		}
		if f.matches {
			f.weight = e.now.weight
		}
		if compare && f.matches && f.was != nil {
			was, err := u.run.op.examine(u.run.ctx, u.list, u.snapshot, ref, f.was)
			f.differs = err != nil || was.fingerprint != e.now.fingerprint || u.touched.hasAny(was.shown)
		}
		u.changes.add(u.list, f)
	}
	// Whether they matched at the mark must not have depended on what has changed since.
	return v.Err() == nil && !u.touched.hasAny(v.Topics())
}
