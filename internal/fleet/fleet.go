// Package fleet keeps the cache in step with the clusters. It is the cache's
// only writer.
//
// A provider, the registry and the Secrets of a hub say which clusters exist.
// Each cluster has a session for as long as it answers probes; the session runs
// discovery, one watcher per table and the usage polls. When probes fail the
// session ends and the tables keep their data. The next session lists everything
// again, unless only the credentials were at fault, and the cache logs only the
// difference. Clusters fail alone, and so do the tables of one cluster.
package fleet

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// Fleet fills a store from a changing set of clusters. It is safe for concurrent use.
type Fleet struct {
	store    *cache.Store
	opts     Options
	provider provider
	hub      *hub
	// slots holds one token for each list that is being received.
	slots chan struct{}
	// processors holds one for each change that is being applied.
	processors chan struct{}
	ready      atomic.Bool

	// added tells Run of clusters to start.
	added signal
	// founders names the clusters that the provider gave at the start.
	founders map[string]bool

	mu       sync.RWMutex
	clusters map[string]*cluster
	// configured is what the provider gave last, and enrolled the clusters of registered.
	configured, enrolled []source
	registered           *registry.State
	// hidden names the registered and discovered clusters whose name is reserved.
	hidden map[string]bool
	// discovering is set while the hub's first list may still add clusters.
	discovering bool
}

// New reads the configuration and adds its clusters to the store, without
// contacting any. A file that cannot be used is an error; a context that
// cannot be used is an unreachable cluster.
func New(store *cache.Store, opts Options) (*Fleet, error) {
	opts = opts.withDefaults()
	clientLog.Store(opts.Logger)
	f := &Fleet{store: store, opts: opts, slots: make(chan struct{}, opts.MaxSyncs), added: newSignal(), founders: map[string]bool{}}
	f.processors = make(chan struct{}, runtime.GOMAXPROCS(0))
	err := checkNamespaces(opts.Namespaces)
	if err != nil {
		return nil, err
	}
	if f.provider, err = newProvider(opts); err != nil {
		return nil, err
	}
	if f.configured, err = f.provider.sources(); err != nil {
		return nil, err
	}
	for _, src := range f.configured {
		f.founders[src.name] = true
	}
	if f.hub, err = newHub(f, opts.Hub); err != nil {
		return nil, err
	}
	if opts.Registry != nil {
		opts.Registry.Attach(f)
	}
	f.sync()
	for name := range opts.Labels {
		if f.clusters[name] == nil && !f.hub.mayName(name) {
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
	reload := time.NewTicker(f.opts.ReloadInterval)
	defer reload.Stop()
	for _, s := range f.hub.shelves {
		running.Go(func() { f.hub.follow(ctx, s) })
	}

	var complaint string
	for {
		f.mu.Lock()
		for _, c := range f.clusters {
			if c.stop == nil {
				var clusterCtx context.Context
				clusterCtx, c.stop = context.WithCancel(ctx)
				running.Go(func() { c.run(clusterCtx) })
			}
		}
		f.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil
		case <-f.added:
			continue
		case <-reload.C:
		}
		sources, err := f.provider.sources()
		if err != nil && describe(err) != complaint {
			f.opts.Logger.Warn("a change of configuration cannot be applied in full", "error", err)
		}
		complaint = describe(err)
		f.mu.Lock()
		f.configured = sources
		f.mu.Unlock()
		f.Sync()
	}
}

// reconcile makes the clusters those of sources. The caller holds the lock.
func (f *Fleet) reconcile(sources []source) {
	next := make(map[string]*cluster, len(sources))
	for _, src := range sources {
		// Data from one server says nothing of another, whatever it is called.
		if c := f.clusters[src.name]; c != nil && c.server == src.server && c.source.Load().profile.InstanceID == src.profile.InstanceID {
			c.reconfigure(src)
			next[src.name] = c
		} else {
			next[src.name] = newCluster(f, src)
			f.added.send()
		}
	}
	for name, c := range f.clusters {
		if next[name] != c && c.stop != nil {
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
	if f.discovering {
		return false
	}
	for _, c := range f.clusters {
		if c.held().State == cache.Syncing {
			return false
		}
	}
	f.ready.Store(true)
	return true
}

// Want notes a use of a kind, and starts its watch if need be. On return the
// store's snapshot has a table for it, unless there is no such cluster. Where the
// kind may not be listed cluster-wide, the namespaces get watches of their own.
// Each is dropped after [Options.IdleTimeout] without another call, so a
// stream must repeat it. Want never waits for a cluster.
func (f *Fleet) Want(cluster string, kind cache.Kind, namespaces ...string) {
	c := f.cluster(cluster)
	if c == nil || kind.Kind == "" {
		return
	}
	c.want(cache.Collection{Kind: kind})
	for _, namespace := range namespaces {
		c.want(cache.Collection{Kind: kind, Namespace: namespace})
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
	c := f.cluster(cluster)
	if c == nil {
		return nil, nil, fmt.Errorf("there is no cluster %q", cluster)
	}
	conn, err := c.connection()
	if err != nil {
		return nil, nil, fmt.Errorf("cluster %q: %s", cluster, describe(err))
	}
	return rest.CopyConfig(conn.config), conn.client, nil
}

func (f *Fleet) cluster(name string) *cluster {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.clusters[name]
}
