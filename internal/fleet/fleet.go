// Package fleet keeps the cache in step with the clusters. It is the cache's
// only writer.
//
// A provider says which clusters exist. Each cluster has a session for as long
// as it answers probes; the session runs discovery, one watcher per table and
// the usage polls. When probes fail the session ends and the tables keep their
// data. The next session lists everything again, and the cache logs only the
// difference. Clusters fail alone, and so do the tables of one cluster.
package fleet

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Fleet fills a store from a changing set of clusters. It is safe for concurrent use.
type Fleet struct {
	store    *cache.Store
	opts     Options
	provider provider
	// slots holds one token for each list that is being received.
	slots chan struct{}
	ready atomic.Bool

	mu       sync.RWMutex
	clusters map[string]*cluster
}

// New reads the configuration and adds its clusters to the store, without
// contacting any. A file that cannot be used is an error; a context that
// cannot be used is an unreachable cluster.
func New(store *cache.Store, opts Options) (*Fleet, error) {
	opts = opts.withDefaults()
	clientLog.Store(opts.Logger)
	f := &Fleet{store: store, opts: opts, slots: make(chan struct{}, opts.MaxSyncs), clusters: map[string]*cluster{}}
	var err error
	if f.provider, err = newProvider(opts); err != nil {
		return nil, err
	}
	sources, err := f.provider.sources()
	if err != nil {
		return nil, err
	}
	f.reconcile(sources)
	for name := range opts.Labels {
		if f.clusters[name] == nil {
			opts.Logger.Warn("labels are configured for a cluster that is not served", "cluster", name)
		}
	}
	return f, nil
}

// Run follows the clusters until ctx ends, and returns once its goroutines are
// gone, except for any that a credential plugin holds. Call it once.
func (f *Fleet) Run(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	firstTry := time.AfterFunc(f.opts.FirstTryTimeout, func() { f.ready.Store(true) })
	defer firstTry.Stop()

	var complaint string
	for {
		// Only this goroutine changes the map, so it may read it unlocked.
		for _, c := range f.clusters {
			if c.stop == nil {
				var clusterCtx context.Context
				clusterCtx, c.stop = context.WithCancel(ctx)
				running.Go(func() { c.run(clusterCtx) })
			}
		}
		if !sleep(ctx, f.opts.ReloadInterval) {
			return nil
		}
		sources, err := f.provider.sources()
		if err != nil && describe(err) != complaint {
			f.opts.Logger.Warn("a change of configuration cannot be applied in full", "error", err)
		}
		complaint = describe(err)
		// Latch readiness before a new cluster can take it back.
		f.Ready()
		f.reconcile(sources)
	}
}

// reconcile makes the clusters those of sources.
func (f *Fleet) reconcile(sources []source) {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := make(map[string]*cluster, len(sources))
	for _, src := range sources {
		// Data from one server says nothing of another, whatever it is called.
		if c := f.clusters[src.name]; c != nil && c.server == src.server {
			c.reconfigure(src)
			next[src.name] = c
		} else {
			next[src.name] = newCluster(f, src)
		}
	}
	for name, c := range f.clusters {
		if next[name] != c {
			c.stop()
		}
		if next[name] == nil {
			f.store.Remove(name)
			c.log.Info("cluster removed")
		}
	}
	f.clusters = next
}

// Ready reports whether every cluster has synced or had its first try fail or
// time out. Once true, it stays true.
func (f *Fleet) Ready() bool {
	if f.ready.Load() {
		return true
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, c := range f.clusters {
		if !c.tried.Load() {
			return false
		}
	}
	f.ready.Store(true)
	return true
}

// Want notes a use of a kind, and starts its watch if need be. On return the
// store's snapshot has a table for it, unless there is no such cluster. The
// table is dropped after [Options.IdleTimeout] without another call, so a
// stream must repeat it. Want never waits for a cluster.
func (f *Fleet) Want(cluster string, kind cache.Kind) {
	if c := f.cluster(cluster); c != nil && kind.Kind != "" {
		c.want(kind)
	}
}

// Config returns a copy of a cluster's client configuration, if it has a usable one.
func (f *Fleet) Config(cluster string) (*rest.Config, bool) {
	c := f.cluster(cluster)
	if c == nil {
		return nil, false
	}
	src := c.source.Load()
	if src.err != nil {
		return nil, false
	}
	return src.restConfig(), true
}

// Client returns the HTTP client that the cluster's watches use, for short
// requests with the gateway's own credentials, and where to send them.
func (f *Fleet) Client(cluster string) (*rest.Config, *http.Client, error) {
	if c := f.cluster(cluster); c != nil {
		if conn := c.conn.Load(); conn != nil {
			return rest.CopyConfig(conn.config), conn.client, nil
		}
	}
	return nil, nil, fmt.Errorf("there is no connection to cluster %q", cluster)
}

func (f *Fleet) cluster(name string) *cluster {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.clusters[name]
}
