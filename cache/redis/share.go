package redis

import (
	"context"
	"errors"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
)

const (
	// pollEvery is how often a replica reports in for each cluster.
	pollEvery = 250 * time.Millisecond
	// patience is how long a replica neither follows nor holds the lease before it watches the cluster itself.
	patience = 3 * time.Second
	// abstainFor is how long a replica that could not publish leaves the lease to others.
	abstainFor = 5 * time.Second
	// minTerm is how long a lease is held before it may be handed over.
	minTerm = 3 * time.Second
	// handOverEvery lets a handover show in the receiver's count before the next is weighed.
	handOverEvery = 4 * pollEvery
	// reloadAfter is how long a replica waits after loading data that was of no use.
	reloadAfter = 2 * time.Second
	// recheckAfter is how old a replica's own check of a cluster may be while the leader reports something else.
	recheckAfter = time.Second
	// freshFor is how long after its last contact a cluster that nobody watches still counts as ready.
	freshFor = 15 * time.Second
)

// role is the state of [Share.Run]. A replica follows, or else watches; and
// while it holds the lease it publishes what it watches.
type role struct {
	*Share

	// importer is set while following, at is where, and partial holds the ops of an unfinished snapshot.
	importer *cache.Importer
	at       place
	partial  []cache.Op
	// served is when the replica last knew that someone was keeping it current.
	served    time.Time
	loadAfter time.Time
	// incompatibleHolder is the last lease holder whose data had a table in another format.
	incompatibleHolder string
	// away says that the last poll failed, and vacant that it found the lease free.
	away, vacant bool

	watching, publishing *async.Task
	publisher            *publisher
	termBegan            time.Time
	abstainUntil         time.Time
}

// Run keeps the cluster's writer current until ctx ends, and then passes on the lease if it holds it.
func (s *Share) Run(ctx context.Context) {
	claiming := async.Start(ctx, s.claimant.run)
	defer s.replica.client.membership.remove(s.claimant)
	defer s.replica.roles.Delete(s)
	s.claimant.awaitVerdict(ctx)
	r := &role{Share: s, served: time.Now()}
	r.join(ctx)
	for ctx.Err() == nil {
		next := time.Now().Add(pollEvery)
		r.step(ctx, next)
		if r.watching == nil && time.Since(r.served) > patience && ctx.Err() == nil {
			r.log.Info("watching the cluster directly, for want of published data")
			r.watch(ctx)
		}
		s.replica.roles.Store(s, r.current())
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(next)):
		}
	}
	claiming.Stop()
	r.leave(context.WithoutCancel(ctx))
}

// join loads what has been published before the replica asks for the lease,
// so that even the only one starts from there.
func (r *role) join(ctx context.Context) {
	if err := r.replica.client.CheckClusterMembership(r.cluster.Name); err != nil {
		r.withdraw(ctx, err)
		return
	}
	report, err := r.slot.poll(ctx, look, presence{}, nil)
	if r.noteReach(err); err != nil {
		r.served = time.Time{}
	} else if report.link != "" {
		r.load(ctx, report)
	}
}

// leave publishes the last commits, for which clients may hold cursors, and
// passes on the lease. If either fails, the lease runs out by itself.
func (r *role) leave(ctx context.Context) {
	p := r.publisher
	r.stopPublishing()
	r.watching.Stop()
	if r.away {
		r.replica.cutOff.Add(-1)
		return
	}
	if c, _ := r.cluster.Writer.Snapshot(); c != nil && p != nil && errors.Is(p.err, context.Canceled) {
		_ = p.publish(ctx, c)
	}
	_, _ = r.slot.poll(ctx, look, presence{}, nil)
	r.claimant.withdraw(ctx)
}

// withdraw stops using the cluster's keys, which may be another fleet's, and has the cluster watched directly.
func (r *role) withdraw(ctx context.Context, cause error) {
	if r.publishing != nil {
		r.stopPublishing()
		_, _ = r.slot.poll(ctx, look, presence{}, nil) // If this fails, the lease runs out by itself.
	}
	r.noteReach(cause)
	r.stopFollowing()
}

// stopFollowing has the cluster watched directly, without the usual wait for published data.
func (r *role) stopFollowing() { r.importer, r.served = nil, time.Time{} }

// noteReach logs when Redis stops or starts being of use, once for all clusters.
func (r *role) noteReach(err error) {
	was := r.away
	if was && r.watching != nil {
		// After an outage the head is behind, and may still look live until its leader is back too.
		r.loadAfter = time.Now().Add(patience)
	}
	switch r.away = err != nil; {
	case r.away && !was && r.replica.cutOff.Add(1) == 1:
		r.replica.log.Warn("Redis cannot be used; clusters are watched directly until it can", "cause", err)
	case !r.away && was && r.replica.cutOff.Add(-1) == 0:
		r.replica.log.Info("Redis can be used again")
	}
}

func (r *role) step(ctx context.Context, until time.Time) {
	r.checkPublishing()
	if err := r.replica.client.CheckClusterMembership(r.cluster.Name); err != nil {
		r.withdraw(ctx, err)
		return
	}
	if r.importer != nil && !r.trusts(r.at.origin) {
		r.stopFollowing()
	}
	if r.isLost() {
		// Whichever replica still reaches the cluster is to take the lease.
		r.checker.refresh(recheckAfter)
	}
	expected := r.restingLink()
	report, err := r.poll(ctx)
	if ctx.Err() != nil {
		return
	}
	if r.noteReach(err); err != nil {
		return
	}
	if r.vacant = report.holder == ""; report.holder != r.replica.id {
		if r.publishing != nil && !r.isLost() {
			// The next holder looks live before its watches have caught up with this replica's.
			r.loadAfter = time.Now().Add(patience)
		}
		r.stopPublishing()
		r.follow(ctx, report, until)
		return
	}
	// Redis has lost writes, or the lease has lapsed. A quiet cluster has no next write to find that out.
	if expected != nil && expected == r.restingLink() && (*expected != report.link || report.live == leftOver) {
		r.stopPublishing()
	}
	if r.publishing == nil {
		r.lead(ctx, report)
	}
	for _, kind := range report.wanted {
		r.cluster.Want(kind)
	}
}

func (r *role) restingLink() *string {
	if r.publisher == nil {
		return nil
	}
	return r.publisher.resting.Load()
}

func (r *role) poll(ctx context.Context) (report, error) {
	stance, found := hold, r.checker.findings()
	switch {
	case time.Now().Before(r.abstainUntil):
		stance = look
	case r.vacant:
		// Those with fewer leases have had their turn.
		stance = take
	case r.isLost() && !found.failedAt.IsZero():
		stance = yield
	case r.restingLink() != nil && time.Since(r.termBegan) > minTerm && r.state() != cache.Syncing && r.replica.balancing.TryLock():
		defer r.replica.balancing.Unlock()
		if time.Since(r.replica.handedOver) > handOverEvery {
			stance = share
		}
	}
	report, err := r.slot.poll(ctx, stance, presence{r.replica.leases.Load(), found.reachedAt, found.failedAt}, r.takeWants())
	if stance == share && err == nil && report.holder != r.replica.id {
		r.replica.handedOver = time.Now()
	}
	return report, err
}

func (r *role) state() cache.ClusterState {
	if c, _ := r.cluster.Writer.Snapshot(); c != nil {
		return c.State
	}
	return cache.Syncing
}

// isLost reports whether the cluster is not being kept current.
func (r *role) isLost() bool {
	state := r.state()
	return state == cache.Stale || state == cache.Unreachable
}

// lead starts to watch and to publish: onwards from the published data if the replica has just that, and else anew.
func (r *role) lead(ctx context.Context, report report) {
	if r.importer == nil && report.link != "" && !r.hasData() {
		// Writing anew would replace the last data of a cluster that is down with none.
		r.load(ctx, report)
		report.link = r.at.link
	}
	for r.importer != nil && r.at.link != report.link {
		if r.read(ctx, 0) == 0 {
			r.importer = nil
		}
	}
	p := &publisher{slot: r.slot, exporter: cache.NewExporter(nil), authority: r.checker.findings().Authority}
	if r.importer != nil && r.at.whole {
		p.link, p.exporter = r.at.link, cache.NewExporter(r.watch(ctx))
	} else if r.watching == nil {
		r.watch(ctx)
	}
	r.log.Info("holding the lease")
	r.replica.leases.Add(1)
	r.termBegan, r.publisher = time.Now(), p
	r.publishing = async.Start(ctx, func(ctx context.Context) { p.err = p.run(ctx, r.cluster.Writer) })
}

// watch stops following, and returns the cluster as it was until then.
func (r *role) watch(ctx context.Context) *cache.Cluster {
	r.importer, r.partial = nil, nil
	before := r.cluster.Writer.Lead()
	r.watching = async.Start(ctx, r.cluster.Watch)
	return before
}

// checkPublishing notices a publisher that has given up. The next term, here or elsewhere, writes all anew.
func (r *role) checkPublishing() {
	if r.publishing == nil {
		return
	}
	select {
	case <-r.publishing.Done():
	default:
		return
	}
	if err := r.publisher.err; !isFenced(err) && !errors.Is(err, context.Canceled) {
		r.log.Warn("the cluster cannot be published", "cause", err)
		r.abstainUntil = time.Now().Add(abstainFor)
	}
	r.stopPublishing()
}

func (r *role) stopPublishing() {
	if r.publishing != nil {
		r.publishing.Stop()
		r.publishing, r.publisher = nil, nil
		r.log.Info("no longer holding the lease")
		r.replica.leases.Add(-1)
	}
}
