package redis

import (
	"context"
	"errors"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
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
	served time.Time

	watching, publishing *task
	termBegan            time.Time
	abstainUntil         time.Time
}

// task is a goroutine that can be stopped.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func start(ctx context.Context, run func(context.Context) error) *task {
	ctx, cancel := context.WithCancel(ctx)
	t := &task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = run(ctx)
	}()
	return t
}

func (t *task) stop() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}

// Run keeps the cluster's writer current until ctx ends, and then passes on the lease if it holds it.
func (s *Share) Run(ctx context.Context) {
	r := &role{Share: s, served: time.Now()}
	r.join(ctx)
	for ctx.Err() == nil {
		next := time.Now().Add(pollEvery)
		r.step(ctx, next)
		if r.watching == nil && time.Since(r.served) > patience && ctx.Err() == nil {
			r.log.Info("watching the cluster directly, for want of published data")
			r.watch(ctx)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(next)):
		}
	}
	r.stopPublishing()
	r.watching.stop()
	if !r.replica.away.Load() {
		// If this fails the lease runs out by itself.
		_, _ = r.slot.poll(context.WithoutCancel(ctx), look, 0, nil)
	}
}

// join loads what has been published before the replica asks for the lease,
// so that even the only one starts from there.
func (r *role) join(ctx context.Context) {
	report, err := r.slot.poll(ctx, look, 0, nil)
	if r.replica.noteReach(err); err != nil {
		r.served = time.Time{}
	} else if report.link != "" {
		r.load(ctx, report.holder != "")
	}
}

func (r *role) step(ctx context.Context, until time.Time) {
	r.checkPublishing()
	report, err := r.poll(ctx)
	if ctx.Err() != nil {
		return
	}
	if r.replica.noteReach(err); err != nil {
		return
	}
	if report.holder != r.replica.id {
		r.stopPublishing()
		r.follow(ctx, report, until)
		return
	}
	if r.publishing == nil {
		r.lead(ctx, report)
	}
	for _, kind := range report.wanted {
		r.cluster.Want(kind)
	}
}

func (r *role) poll(ctx context.Context) (report, error) {
	stance := hold
	if time.Now().Before(r.abstainUntil) {
		stance = look
	} else if r.publishing != nil && time.Since(r.termBegan) > minTerm && r.state() != cache.Syncing && r.replica.balancing.TryLock() {
		defer r.replica.balancing.Unlock()
		stance = share
	}
	report, err := r.slot.poll(ctx, stance, r.replica.leases.Load(), r.takeWants())
	if stance == share && err == nil && report.holder != r.replica.id {
		r.stopPublishing()
	}
	return report, err
}

func (r *role) state() cache.ClusterState {
	if c, _ := r.cluster.Writer.Snapshot(); c != nil {
		return c.State
	}
	return cache.Syncing
}

// lead starts to watch and to publish: onwards from the published data if the replica has just that, and else anew.
func (r *role) lead(ctx context.Context, report report) {
	for r.importer != nil && r.at.link != report.link {
		if r.read(ctx, 0) == 0 {
			r.importer = nil
		}
	}
	p := &publisher{slot: r.slot, exporter: cache.NewExporter(nil)}
	if r.importer != nil && r.at.whole {
		p.link, p.exporter = r.at.link, cache.NewExporter(r.watch(ctx))
	} else if r.watching == nil {
		r.watch(ctx)
	}
	r.log.Info("holding the lease")
	r.replica.leases.Add(1)
	r.termBegan = time.Now()
	r.publishing = start(ctx, func(ctx context.Context) error { return p.run(ctx, r.cluster.Writer) })
}

// watch stops following, and returns the cluster as it was until then.
func (r *role) watch(ctx context.Context) *cache.Cluster {
	r.importer, r.partial = nil, nil
	before := r.cluster.Writer.Lead()
	r.watching = start(ctx, func(ctx context.Context) error {
		r.cluster.Watch(ctx)
		return nil
	})
	return before
}

// checkPublishing notices a publisher that has given up. The next term, here or elsewhere, writes all anew.
func (r *role) checkPublishing() {
	if r.publishing == nil {
		return
	}
	select {
	case <-r.publishing.done:
	default:
		return
	}
	if err := r.publishing.err; !isFenced(err) && !errors.Is(err, context.Canceled) {
		r.log.Warn("the cluster cannot be published", "cause", err)
		r.abstainUntil = time.Now().Add(abstainFor)
	}
	r.stopPublishing()
}

func (r *role) stopPublishing() {
	if r.publishing != nil {
		r.publishing.stop()
		r.publishing = nil
		r.replica.leases.Add(-1)
	}
}

// follow keeps up with the holder until a time.
func (r *role) follow(ctx context.Context, report report, until time.Time) {
	if r.importer == nil && report.holder != "" && report.link != "" {
		r.load(ctx, true)
		report.link = r.at.link
	}
	if r.importer == nil {
		return
	}
	// The head was read first, so if it is elsewhere its entry must be there to read.
	behind := report.link != r.at.link
	for first := true; r.importer != nil && (first || time.Now().Before(until)); first = false {
		if r.read(ctx, time.Until(until)) == 0 {
			if first && behind {
				r.importer = nil
			}
			break
		}
	}
	if r.importer != nil && report.holder != "" && !r.replica.away.Load() {
		r.served = time.Now()
	}
}

// read applies the next entries, and returns how many there were.
func (r *role) read(ctx context.Context, block time.Duration) int {
	n, err := r.slot.read(ctx, &r.at, block, func(ops []cache.Op) error {
		if r.partial = append(r.partial, ops...); !ops[len(ops)-1].Last() {
			return nil
		}
		ops, r.partial = r.partial, nil
		return r.importer.Apply(ops)
	})
	if errors.Is(err, errBroken) {
		r.log.Debug("loading the cluster again", "cause", err)
		r.importer = nil
	}
	return n
}

// load starts to follow from the published fields, if they are of use. Watched says that someone holds the lease.
func (r *role) load(ctx context.Context, watched bool) {
	image, at, err := r.slot.load(ctx)
	if err != nil {
		r.log.Debug("the cluster cannot be loaded", "cause", err)
		return
	}
	if image.Status.State == cache.Syncing && r.state() != cache.Syncing || image.Status.Catalog == nil && r.hasData() {
		return // what the replica has is better than a first sync that is under way
	}
	if !watched && image.Status.State == cache.Ready && time.Since(image.LastContact) > freshFor {
		image.Status.State, image.Status.Message = cache.Stale, "loaded from Redis, and catching up"
	}
	r.watching.stop()
	r.watching, r.partial, r.at, r.served = nil, nil, at, time.Now()
	r.importer = r.cluster.Writer.Follow(image)
	r.log.Info("loaded the cluster from Redis")
}

func (r *role) hasData() bool {
	c, _ := r.cluster.Writer.Snapshot()
	return c != nil && c.Catalog != nil
}
