package live

import (
	"context"
	"maps"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// evaluation is the result of applying the filter and the selection to one record.
type evaluation struct {
	record      *cache.Record
	matches     bool
	fingerprint fingerprint
	weight      float32
	// The topics are as in [reads].
	filterTopics, selectionTopics []cache.Topic
	demands                       map[view.Demand]bool
}

// evaluate applies the filter to a record, which may be nil, and the selection if it matches.
func (op Operation) evaluate(ctx context.Context, list *listing.List, snapshot *cache.Snapshot, ref view.Ref, record *cache.Record) (evaluation, error) {
	v := op.newView(ctx, snapshot)
	x := evaluation{record: record, matches: list.Matches(v, ref, record)}
	x.filterTopics, x.demands = v.Topics(), v.Demands()
	if !x.matches || v.Err() != nil {
		return x, v.Err()
	}
	v = op.newView(ctx, snapshot)
	response := op.render(ctx, v, Payload{}, []delta{{change: Modified, ref: ref, record: record}}).response
	x.fingerprint, x.weight, x.selectionTopics = fingerprintOf(response), weightOf(response, v), v.Topics()
	if x.demands == nil {
		x.demands = v.Demands()
	} else {
		maps.Copy(x.demands, v.Demands())
	}
	return x, v.Err()
}

// updater brings a change stream's entries up to one snapshot.
type updater struct {
	*changeStream
	task   *task
	list   *listing.List
	latest update
	// dirty holds the objects that must be evaluated again.
	dirty map[view.Ref]struct{}
	// changes is nil in the first refresh, which has no subscriber to notify.
	changes *changeSet
}

// apply evaluates the invalidated objects again. In the clusters that pass rescans,
// it also reconciles the entries with the list.
func (u *updater) apply(rescans func(cluster string) bool) error {
	u.dirty = map[view.Ref]struct{}{}
	for ref := range u.latest.records {
		u.dirty[ref] = struct{}{}
	}
	for topic := range u.latest.topics {
		for e := range u.tracker.readers[topic] {
			u.dirty[e.ref()] = struct{}{}
		}
	}
	if rescans != nil {
		if err := u.rescan(rescans); err != nil {
			return err
		}
	}
	for ref := range u.dirty {
		if err := u.visit(ref, u.list.Current(ref)); err != nil {
			return err
		}
	}
	return u.list.Err()
}

// rescan visits the candidates that have no entry. It marks as dirty
// the entries whose record has changed, or is no longer a candidate.
func (u *updater) rescan(includes func(cluster string) bool) error {
	unconfirmed := map[*entry]struct{}{}
	for e := range u.tracker.in(includes) {
		unconfirmed[e] = struct{}{}
	}
	for ref, record := range u.list.Candidates(includes) {
		e := u.tracker.get(ref)
		if _, dirty := u.dirty[ref]; e == nil && !dirty {
			if err := u.visit(ref, record); err != nil {
				return err
			}
		} else if e != nil && e.record == record && !u.latest.everything {
			delete(unconfirmed, e)
		}
	}
	for e := range unconfirmed {
		u.dirty[e.ref()] = struct{}{}
	}
	return nil
}

// visit replaces an object's entry, given its current record or nil, and records any change.
func (u *updater) visit(ref view.Ref, record *cache.Record) error {
	if err := u.task.yieldIfDue(); err != nil {
		return err
	}
	x, err := u.op.evaluate(u.task.ctx, u.list, u.latest.snapshot, ref, record)
	if err != nil {
		return err
	}
	if u.changes != nil {
		t := transition{ref: ref, deleted: u.latest.records[ref], matches: x.matches, weight: x.weight}
		if old := u.tracker.get(ref); old != nil {
			t.sent, t.differs, t.oldWeight = old.sentRecord(), old.fingerprint != x.fingerprint, old.weight
		}
		u.changes.add(u.list, t)
	}
	if x.matches || len(x.filterTopics) > 0 {
		u.tracker.put(ref, x)
	} else {
		u.tracker.forget(ref)
	}
	if u.tracker.entries > maxObjects {
		return view.OverLimit("a subscription follows at most %d objects: narrow its filter", maxObjects)
	}
	return u.reserveGrowth(deltaBytes * (len(u.dirty) + u.changes.count()))
}

// plan is how a change stream's list was last planned.
type plan struct {
	// inputs holds the topics that decide which ranges the list has, and
	// ranges those of the ranges themselves.
	inputs, ranges topicSet
	// aliases are the clusters whose part of the list depends on other clusters.
	aliases []string
}

// rescans returns a test for the clusters in which more may have changed
// than the objects that the invalidation names, or nil if there are none.
func rescans(before, now plan, n invalidation) func(cluster string) bool {
	if n.everything || n.overflowed {
		return func(string) bool { return true }
	}
	clusters := topicSet{}
	for topic := range n.topics {
		if before.inputs.Has(topic) || topic == cache.FleetTopic {
			clusters[topic.Cluster()] = struct{}{}
		}
	}
	if len(clusters) == 0 {
		return nil
	}
	for _, topic := range slices.Concat(before.ranges.UnsortedList(), now.ranges.UnsortedList()) {
		if before.ranges.Has(topic) != now.ranges.Has(topic) {
			clusters[topic.Cluster()] = struct{}{}
		}
	}
	for _, name := range slices.Concat(before.aliases, now.aliases) {
		clusters[cache.PresenceTopic(name)] = struct{}{}
	}
	return func(cluster string) bool { return clusters.Has(cache.PresenceTopic(cluster)) }
}
