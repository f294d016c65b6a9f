package live

import (
	"context"
	"maps"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// examination is what looking at one record has found.
type examination struct {
	record      *cache.Record
	matches     bool
	fingerprint fingerprint
	weight      float32
	// deciding and shown are as in [reads].
	deciding, shown []cache.Topic
	demands         map[view.Demand]bool
}

// examine finds out whether a record, which may be nil, is in the list, and what it looks like if so.
func (op Operation) examine(ctx context.Context, list *listing.List, snapshot *cache.Snapshot, ref view.Ref, record *cache.Record) (examination, error) {
	v := op.newView(ctx, snapshot)
	x := examination{record: record, matches: list.Matches(v, ref, record)}
	x.deciding, x.demands = v.Topics(), v.Demands()
	if !x.matches || v.Err() != nil {
		return x, v.Err()
	}
	v = op.newView(ctx, snapshot)
	response := op.render(ctx, v, Payload{}, []delta{{change: Modified, ref: ref, record: record}}).response
	x.fingerprint, x.weight, x.shown = fingerprintOf(response), weigh(response, v), v.Topics()
	if x.demands == nil {
		x.demands = v.Demands()
	} else {
		maps.Copy(x.demands, v.Demands())
	}
	return x, v.Err()
}

// updater brings a feed's entries up to one snapshot.
type updater struct {
	*feed
	run    *run
	list   *listing.List
	latest update
	// suspects are the objects that are still to be looked at.
	suspects map[view.Ref]struct{}
	// changes is nil in the first round, which has no subscriber to tell.
	changes *changeSet
}

// apply looks again at the objects that the news may concern, and at any
// difference between the entries and the list in the clusters that pass rescans.
func (u *updater) apply(rescans func(cluster string) bool) error {
	u.suspects = map[view.Ref]struct{}{}
	for ref := range u.latest.records {
		u.suspects[ref] = struct{}{}
	}
	for topic := range u.latest.topics {
		for e := range u.tracker.readers[topic] {
			u.suspects[e.ref()] = struct{}{}
		}
	}
	if rescans != nil {
		if err := u.rescan(rescans); err != nil {
			return err
		}
	}
	for ref := range u.suspects {
		if err := u.visit(ref, u.list.Current(ref)); err != nil {
			return err
		}
	}
	return u.list.Err()
}

// rescan visits the candidates that have no entry. It adds to the suspects
// the entries whose record has changed, or is no longer a candidate.
func (u *updater) rescan(includes func(cluster string) bool) error {
	unconfirmed := map[*entry]struct{}{}
	for e := range u.tracker.in(includes) {
		unconfirmed[e] = struct{}{}
	}
	for ref, record := range u.list.Candidates(includes) {
		e := u.tracker.get(ref)
		if _, suspect := u.suspects[ref]; e == nil && !suspect {
			if err := u.visit(ref, record); err != nil {
				return err
			}
		} else if e != nil && e.record == record && !u.latest.everything {
			delete(unconfirmed, e)
		}
	}
	for e := range unconfirmed {
		u.suspects[e.ref()] = struct{}{}
	}
	return nil
}

// visit replaces an object's entry, given its present record or nil, and notes the change if there is one.
func (u *updater) visit(ref view.Ref, record *cache.Record) error {
	if err := u.run.pace(); err != nil {
		return err
	}
	x, err := u.op.examine(u.run.ctx, u.list, u.latest.snapshot, ref, record)
	if err != nil {
		return err
	}
	if u.changes != nil {
		f := fate{ref: ref, deleted: u.latest.records[ref], matches: x.matches, weight: x.weight}
		if old := u.tracker.get(ref); old != nil {
			f.was, f.differs, f.oldWeight = old.held(), old.fingerprint != x.fingerprint, old.weight
		}
		u.changes.add(u.list, f)
	}
	if x.matches || len(x.deciding) > 0 {
		u.tracker.put(ref, x)
	} else {
		u.tracker.forget(ref)
	}
	if u.tracker.entries > MaxObjects {
		return view.OverLimit("a subscription follows at most %d objects: narrow its filter", MaxObjects)
	}
	return u.grow(deltaBytes * (len(u.suspects) + u.changes.count()))
}

// plan is what a feed remembers of how its list was last planned.
type plan struct {
	// shape holds the topics that decide which ranges the list has, and
	// ranges those of the ranges themselves.
	shape, ranges topicSet
	// aliases are the clusters whose part of the list depends on other clusters.
	aliases []string
}

// rescans returns a test for the clusters in which the news may have changed
// more than the objects that it names, or nil if there is none.
func rescans(before, now plan, n news) func(cluster string) bool {
	if n.everything || n.overflowed {
		return func(string) bool { return true }
	}
	clusters := topicSet{}
	for topic := range n.topics {
		if before.shape.has(topic) || topic == cache.FleetTopic {
			clusters[topic.Cluster()] = struct{}{}
		}
	}
	if len(clusters) == 0 {
		return nil
	}
	for _, topic := range slices.Concat(before.ranges.list(), now.ranges.list()) {
		if before.ranges.has(topic) != now.ranges.has(topic) {
			clusters[topic.Cluster()] = struct{}{}
		}
	}
	for _, name := range slices.Concat(before.aliases, now.aliases) {
		clusters[cache.PresenceTopic(name)] = struct{}{}
	}
	return func(cluster string) bool { return clusters.has(cache.PresenceTopic(cluster)) }
}
