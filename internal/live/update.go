package live

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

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
	// gap is set if it does not match because the filter's result is unknown.
	gap *view.Gap
	// The topics are as in [reads].
	filterTopics, selectionTopics []cache.Topic
	demands                       map[view.Demand]bool
}

// evaluate applies the filter to a record, which may be nil, and the selection if it matches.
func (op Operation) evaluate(ctx context.Context, list *listing.List, snapshot *cache.Snapshot, ref view.Ref, record *cache.Record) (evaluation, error) {
	v := op.newView(ctx, snapshot)
	x := evaluation{record: record}
	x.matches, x.gap = list.Matches(v, ref, record)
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
	// unswept holds the clusters whose gaps an evaluation has changed.
	unswept sets.Set[string]
	// changes is nil in the first refresh, which has no subscriber to notify.
	changes *changeSet
}

// apply evaluates the invalidated objects again. In the clusters that pass rescans,
// and those whose sweep is invalidated, it also reconciles the entries with the list.
func (u *updater) apply(rescans func(cluster string) bool) error {
	u.dirty, u.unswept = map[view.Ref]struct{}{}, sets.Set[string]{}
	for ref := range u.latest.records {
		u.dirty[ref] = struct{}{}
	}
	stale := u.clustersPassing(rescans)
	for topic := range u.latest.topics {
		for e := range u.tracker.readers[topic] {
			if e.record == nil {
				stale.Insert(e.table.cluster)
			} else {
				u.dirty[e.ref()] = struct{}{}
			}
		}
	}
	for cluster := range stale {
		if err := u.rescan(cluster); err != nil {
			return err
		}
	}
	for ref := range u.dirty {
		if err := u.visit(ref, u.list.Current(ref)); err != nil {
			return err
		}
	}
	for cluster := range u.unswept {
		// The entries are right by now, so only the gaps are needed.
		if _, err := u.sweep(cluster); err != nil {
			return err
		}
	}
	return u.list.Err()
}

// clustersPassing returns those of the list's and the tracker's clusters that pass a test, which may be nil.
func (u *updater) clustersPassing(test func(cluster string) bool) sets.Set[string] {
	if test == nil {
		return sets.Set[string]{}
	}
	clusters := u.tracker.clusters()
	for _, c := range u.list.Clusters {
		clusters.Insert(c.Name())
	}
	maps.DeleteFunc(clusters, func(name string, _ sets.Empty) bool { return !test(name) })
	return clusters
}

// sweep applies the filter to all of a cluster's candidates, and returns the matches.
func (u *updater) sweep(cluster string) (listing.Records, error) {
	if err := u.task.yieldIfDue(); err != nil {
		return nil, err
	}
	v := u.op.newView(u.task.ctx, u.latest.snapshot)
	matches, unknown := u.list.Select(v, cluster)
	u.tracker.putSweep(cluster, v, unknown)
	return matches, v.Err()
}

// rescan reconciles a cluster's entries with the list, by a sweep wherever one is fast or needed.
func (u *updater) rescan(cluster string) error {
	fast := u.list.FiltersByColumns(cluster)
	if !fast && u.tracker.sweeps[cluster] == nil {
		return u.reconcile(cluster, u.list.Candidates(cluster), u.latest.everything)
	}
	matches, err := u.sweep(cluster)
	if err != nil {
		return err
	}
	if fast || len(u.tracker.sweeps[cluster].unknown) > 0 {
		return u.reconcile(cluster, matches, u.latest.everything)
	}
	// Each entry must again record what the filter reads for it.
	u.tracker.forgetSweep(cluster)
	return u.reconcile(cluster, u.list.Candidates(cluster), true)
}

// reconcile visits those of a cluster's records that have no entry. It marks as dirty
// the entries whose record has changed or is not among them, or else all of them.
func (u *updater) reconcile(cluster string, records listing.Records, all bool) error {
	unconfirmed := map[*entry]struct{}{}
	for e := range u.tracker.in(cluster) {
		unconfirmed[e] = struct{}{}
	}
	for ref, record := range records {
		e := u.tracker.get(ref)
		if _, dirty := u.dirty[ref]; e == nil && !dirty {
			if err := u.visit(ref, record); err != nil {
				return err
			}
		} else if e != nil && e.record == record && !all {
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
	swept := u.tracker.sweeps[ref.Cluster]
	if !swept.hasGapsAfter(ref, x.gap) {
		u.unswept.Insert(ref.Cluster)
	}
	if swept != nil {
		x.filterTopics = slices.DeleteFunc(x.filterTopics, swept.covers)
	}
	if x.matches || len(x.filterTopics) > 0 && !u.unswept.Has(ref.Cluster) {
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
