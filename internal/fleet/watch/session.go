package watch

import (
	"context"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
)

// Session runs a cluster's discovery and watchers over one connection.
type Session struct {
	tables *Tables
	conn   *connection.Conn
	// ctx is kept for the watchers that later queries start.
	ctx    context.Context
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup
	// initial holds the watchers that the session started with.
	initial               map[cache.Kind]*watcher
	probeNow, discoverNow async.Signal
}

// Discover runs discovery, and publishes the result unless it failed. It must succeed before each Start.
func (ts *Tables) Discover(ctx context.Context, conn *connection.Conn) error {
	var previous *connection.Discovery
	if current := ts.catalog.current(); current != nil {
		previous = current.Discovery
	}
	d := conn.Discover(ctx, previous)
	if d.Err == nil {
		ts.catalog.set(d)
	}
	return d.Err
}

// Start watches every table until ctx ends. The caller must call [Session.Wait].
// A watcher signals probeNow after a failure that may be the whole cluster's.
func (ts *Tables) Start(ctx context.Context, conn *connection.Conn, probeNow async.Signal) *Session {
	s := &Session{tables: ts, conn: conn, initial: map[cache.Kind]*watcher{}, probeNow: probeNow, discoverNow: async.NewSignal()}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.session = s
	for kind, t := range ts.byKind {
		if ts.allows(t.Kind) {
			s.initial[kind] = s.startWatcher(t, time.Time{})
		}
	}
	s.tasks.Go(s.refreshDiscovery)
	return s
}

// Wait returns why the session ended, once its goroutines have. It ends by itself if the cluster has lost its history.
func (s *Session) Wait() error {
	<-s.ctx.Done()
	s.tables.mu.Lock()
	s.tables.session = nil
	s.tables.mu.Unlock()
	s.tasks.Wait()
	return context.Cause(s.ctx)
}

// AwaitTable returns the table of a kind that is always watched, once it is synced or has failed, or the session ends.
func (s *Session) AwaitTable(kind cache.Kind) *Table {
	<-s.initial[kind].settled
	return s.initial[kind].table
}

// AwaitSync waits until each initial table is synced or has failed. It returns false if the session has ended.
func (s *Session) AwaitSync() bool {
	for _, w := range s.initial {
		<-w.settled
	}
	return s.ctx.Err() == nil
}

// startWatcher needs the lock. Only a discovery that began at since or later can show that the kind is absent.
func (s *Session) startWatcher(t *Table, since time.Time) *watcher {
	w := s.newWatcher(t, "")
	ctx, stop := context.WithCancel(s.ctx)
	t.stop = stop
	s.tasks.Go(func() { w.run(ctx, since) })
	return w
}

// refreshDiscovery runs periodically and on request. By default it serves
// one request a second, however many unknown kinds callers name.
func (s *Session) refreshDiscovery() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(s.tables.config.RefreshInterval):
		case <-s.discoverNow:
		}
		next := s.conn.Discover(s.ctx, s.tables.catalog.current().Discovery)
		if s.ctx.Err() != nil {
			return
		}
		s.tables.catalog.set(next)
		async.Sleep(s.ctx, s.tables.config.ProbeInterval/5)
	}
}

// discoverySince returns a discovery that began no earlier than since, or the latest if ctx ends first.
func (s *Session) discoverySince(ctx context.Context, since time.Time) *discovery {
	for {
		d := s.tables.catalog.current()
		if !d.Began.Before(since) {
			return d
		}
		s.discoverNow.Send()
		select {
		case <-ctx.Done():
			return d
		case <-d.superseded:
		}
	}
}
