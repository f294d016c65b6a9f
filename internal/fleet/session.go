package fleet

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const (
	firstSync  = "the first lists are under way"
	catchingUp = "connected again, and catching up"
)

// session is all the work on a cluster from one successful probe to the next failed one.
type session struct {
	cluster *cluster
	conn    *connection
	// ctx ends with the session. It is kept for the watchers that queries start.
	ctx context.Context
	// end ends it, for a cause.
	end   context.CancelCauseFunc
	tasks sync.WaitGroup
	// probeNow and discoverNow ask for a probe or for discovery ahead of time.
	probeNow, discoverNow signal
	caughtUp              atomic.Bool
	// identifiedAt is when a probe last learnt the cluster's identity.
	identifiedAt time.Time
}

func newSession(c *cluster, conn *connection) *session {
	return &session{cluster: c, conn: conn, probeNow: newSignal(), discoverNow: newSignal()}
}

// run returns why the session ended, once all its work has stopped.
func (s *session) run(ctx context.Context) error {
	c := s.cluster
	stopOverdue := background(ctx, s.reportSlowStart)
	defer stopOverdue()
	if err := s.probe(ctx); err != nil {
		return err
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.tasks.Go(func() { s.end(s.keepProbing()) })
	if err := s.start(stopOverdue); err != nil {
		s.end(err)
	}
	<-s.ctx.Done()

	c.mu.Lock()
	c.session = nil
	c.mu.Unlock()
	s.tasks.Wait()
	return context.Cause(s.ctx)
}

// reportSlowStart makes a cluster stale that is still ready from before a takeover or
// a change of credentials, since nothing watches it until discovery has answered.
func (s *session) reportSlowStart(ctx context.Context) {
	c := s.cluster
	if sleep(ctx, c.opts.StallTimeout) && c.held().State == cache.Ready {
		c.setState(cache.Stale, catchingUp)
	}
}

// start runs discovery, calls discovered, and then starts everything that depends on it.
func (s *session) start(discovered func()) error {
	c := s.cluster
	s.conn.awaitStartup(s.ctx, c.opts.ProbeTimeout)
	held := c.held()
	known := held.Catalog != nil && held.State != cache.Syncing
	first := s.conn.discover(s.ctx)
	discovered()
	if first.err != nil {
		return first.err
	}
	c.catalog.set(first)
	switch {
	case c.inheritedReady.Swap(false):
	case known:
		c.setState(cache.Stale, catchingUp)
	default:
		c.setState(cache.Syncing, firstSync)
	}
	s.tasks.Go(s.keepDiscovering)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.session = s
	watchers := map[cache.Kind]*watcher{}
	for kind, t := range c.tables {
		if c.allows(t.kind) {
			watchers[kind] = s.watch(t, first.at)
		}
	}
	for _, kind := range measuredKinds() {
		s.tasks.Go(func() { s.pollUsage(watchers[kind.GroupKind]) })
	}
	s.tasks.Go(func() { s.awaitCatchUp(watchers) })
	return nil
}

// awaitCatchUp makes the cluster ready once each table is current or says why not.
func (s *session) awaitCatchUp(watchers map[cache.Kind]*watcher) {
	for _, w := range watchers {
		<-w.settled
	}
	if s.ctx.Err() == nil {
		s.caughtUp.Store(true)
		s.cluster.setState(cache.Ready, "")
	}
}

// keepProbing returns the first probe's error.
func (s *session) keepProbing() error {
	for {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-time.After(s.cluster.opts.ProbeInterval):
		case <-s.probeNow:
		}
		if err := s.probe(s.ctx); err != nil {
			return err
		}
	}
}

func (s *session) probe(ctx context.Context) error {
	version, err := s.conn.probe(ctx, s.cluster.opts.ProbeTimeout)
	if err != nil {
		return err
	}
	writer := s.cluster.writer
	if version != "" {
		writer.EditStatus(func(status *cache.ClusterStatus) { status.Version = version })
	}
	writer.SetContact(time.Now())
	writer.CommitSoon()
	return s.checkIdentity(ctx)
}

// checkIdentity publishes the cluster's identity, and fails if that is a new one.
func (s *session) checkIdentity(ctx context.Context) error {
	c := s.cluster
	known := c.held().Identity
	// Where the UID is hidden, asking for it at every probe would fill the cluster's audit log with refusals.
	if known != "" && !cache.HasUID(known) && s.caughtUp.Load() && time.Since(s.identifiedAt) < c.opts.RefreshInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.ProbeTimeout)
	defer cancel()
	identity, err := s.conn.identify(ctx)
	if err != nil {
		// The cluster has answered the probe. A table that cannot be read says so itself.
		c.log.Debug("the cluster's identity cannot be read", "cause", describe(err))
		return nil
	}
	s.identifiedAt = time.Now()
	replaced := known != "" && !cache.SameIdentity(known, identity)
	if replaced {
		c.fail(errRebuilt)
	}
	// A server hides the UID while it starts, which is no reason to forget it.
	if replaced || !cache.HasUID(known) || cache.HasUID(identity) {
		c.writer.EditStatus(func(status *cache.ClusterStatus) { status.Identity = identity })
		c.writer.Commit()
	}
	if replaced {
		return errRebuilt
	}
	return nil
}

// keepDiscovering refreshes the catalog on time and on request. By default it
// serves one request a second, however many unknown kinds callers name.
func (s *session) keepDiscovering() {
	c := s.cluster
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(c.opts.RefreshInterval):
		case <-s.discoverNow:
		}
		next := s.conn.discover(s.ctx)
		if s.ctx.Err() != nil {
			return
		}
		c.catalog.set(next)
		sleep(s.ctx, c.opts.ProbeInterval/5)
	}
}

// listingSince returns the result of a discovery that began no earlier than
// since, or any once ctx ends.
func (s *session) listingSince(ctx context.Context, since time.Time) *listing {
	for {
		l := s.cluster.catalog.current()
		if !l.at.Before(since) {
			return l
		}
		s.discoverNow.send()
		select {
		case <-ctx.Done():
			return l
		case <-l.superseded:
		}
	}
}

// measuredKinds returns the kinds that the metrics API reports on.
func measuredKinds() []*kinds.Kind { return []*kinds.Kind{kinds.Pod, kinds.Node} }
