package fleet

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis/replication"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// cluster is one API server under one name. It outlasts its sessions and any
// change of credentials.
type cluster struct {
	opts       Options
	slots      chan struct{}
	processors chan struct{}
	log        *slog.Logger
	store      *cache.Store
	writer     *cache.Writer
	catalog    catalog
	server     string
	source     atomic.Pointer[source]
	// conn is the latest connection, or nil before the first.
	conn atomic.Pointer[connection]
	// spare is a second one, whose sockets are closed after each use.
	spare atomic.Pointer[connection]
	// share is nil unless other replicas watch the cluster too.
	share *replication.Share
	// inheritedReady is set from taking over a ready cluster until the first session.
	inheritedReady atomic.Bool
	// stop ends run. It is nil until that starts, and the fleet's lock guards it.
	stop context.CancelFunc

	// writing is the lock of every table. It is taken after mu.
	writing sync.Mutex

	mu     sync.Mutex
	tables map[cache.Kind]*table
	// resting is set while another replica watches, and wanted then holds what is in use here.
	resting bool
	wanted  map[cache.Collection]time.Time
	// session is nil while the cluster does not answer.
	session *session
	// disconnect ends the use of the current source.
	disconnect context.CancelFunc
}

func newCluster(f *Fleet, src source) *cluster {
	status := cache.ClusterStatus{Message: firstSync}
	src.describeTo(&status, f.opts.Labels[src.name])
	c := &cluster{
		opts:       f.opts,
		slots:      f.slots,
		processors: f.processors,
		log:        f.opts.Logger.With("cluster", src.name),
		store:      f.store,
		writer:     f.store.Add(src.name, status),
		server:     src.server,
		tables:     map[cache.Kind]*table{},
		disconnect: func() {},
	}
	c.catalog.writer = c.writer
	c.source.Store(&src)
	c.addCoreTables()
	if src.err != nil {
		c.fail(src.err)
	}
	if c.writer.Commit(); f.opts.Replica != nil {
		c.shareWith(f.opts.Replica, src)
	}
	return c
}

func (c *cluster) addCoreTables() {
	for _, kind := range kinds.BuiltIn() {
		if kind.Watch == kinds.Always && c.tables[kind.GroupKind] == nil {
			c.addTable(kind)
		}
	}
}

// reconfigure publishes what has changed in the source, and connects again if that calls for it.
func (c *cluster) reconfigure(src source) {
	old := c.source.Load()
	if old.fingerprint == src.fingerprint && old.profile == src.profile && maps.Equal(old.labels, src.labels) {
		return
	}
	c.writer.EditStatus(func(status *cache.ClusterStatus) { src.describeTo(status, c.opts.Labels[src.name]) })
	c.writer.Commit()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source.Store(&src); old.fingerprint != src.fingerprint {
		c.log.Info("configuration changed")
		c.disconnect()
	}
}

func (c *cluster) run(ctx context.Context) {
	if c.share != nil {
		c.share.Run(ctx)
	} else {
		c.watch(ctx)
	}
}

// watch fills the cache from the cluster itself until ctx ends.
func (c *cluster) watch(ctx context.Context) {
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	sweeper.Go(func() {
		for sleep(ctx, c.opts.IdleTimeout/10) {
			c.dropIdle()
		}
	})
	for ctx.Err() == nil {
		sourceCtx, disconnect := context.WithCancel(ctx)
		c.mu.Lock()
		src := c.source.Load()
		c.disconnect = disconnect
		c.mu.Unlock()
		c.follow(sourceCtx, src)
		disconnect()
	}
}

// follow runs one session after another until ctx ends.
func (c *cluster) follow(ctx context.Context, src *source) {
	conn, err := connect(src)
	if err != nil {
		// A certificate file that is broken now may be repaired.
		c.fail(err)
		sleep(ctx, c.opts.ProbeInterval)
		return
	}
	c.conn.Store(conn)
	for failures := 1; ; failures++ {
		s := newSession(c, conn)
		err := s.run(ctx)
		conn.hangUp()
		if ctx.Err() != nil {
			return
		}
		c.fail(err)
		if s.caughtUp.Load() {
			failures = 1
		}
		if !sleep(ctx, pause(failures, c.opts.ProbeInterval)) {
			return
		}
	}
}

// fail publishes that the cluster is not being followed, and why. It is stale
// if there is earlier data to serve, whatever the cause.
func (c *cluster) fail(err error) {
	state := cache.Stale
	c.inheritedReady.Store(false)
	if c.held().Catalog == nil {
		state = cache.Unreachable
	}
	c.setState(state, describe(err))
	c.mu.Lock()
	if !keepsHistory(err) {
		// The server may come back with another history, so only a list will do.
		for _, t := range c.tables {
			t.forgetAll()
		}
	}
	for _, kind := range measuredKinds() {
		c.tables[kind.GroupKind].outdateSamples("the cluster does not answer")
	}
	c.mu.Unlock()
	c.writer.Commit()
}

var stateNames = map[cache.ClusterState]string{
	cache.Syncing: "syncing", cache.Ready: "ready", cache.Stale: "stale", cache.Unreachable: "unreachable",
}

// setState publishes a state, and logs it if it is a new one.
func (c *cluster) setState(state cache.ClusterState, message string) {
	var changed bool
	c.writer.EditStatus(func(status *cache.ClusterStatus) {
		changed = status.State != state
		status.State, status.Message = state, message
	})
	c.writer.Commit()
	switch {
	case !changed:
	case state == cache.Ready, state == cache.Syncing:
		c.log.Info("cluster is " + stateNames[state])
	default:
		c.log.Warn("cluster is "+stateNames[state], "cause", message)
	}
}
