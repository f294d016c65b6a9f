// Package secrets provides a cluster for each kubeconfig Secret in a hub cluster, as Cluster API writes them.
// Every replica watches the Secrets itself, so their credentials never reach Redis.
package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

const (
	// allNamespaces is the wildcard in [Options.Namespaces].
	allNamespaces = "*"
	// relistInterval is how long a watch lasts before the Secrets are listed again, in case it has gone silent.
	relistInterval = 2 * time.Minute
	maxRetryDelay  = 5 * time.Second
)

// anyRemoteHost excludes what no broad rule allows: the gateway's own machine, and cloud metadata services.
var anyRemoteHost = []string{"*", "0.0.0.0/0", "::/0"}

// Options says where to discover clusters. The zero value discovers none.
type Options struct {
	// Namespaces hold the Secrets; "*" stands for all.
	Namespaces []string
	// Cluster is the hub. It may be left out if only one cluster is configured.
	Cluster string
	// Selector picks the Secrets. Default [ClusterNameLabel].
	Selector string
	// AllowHosts limits where the clusters may be. Default anywhere but on this machine or at a metadata service.
	AllowHosts []string
}

// Provider implements [source.Provider].
type Provider struct {
	// configured provides the hub.
	configured    source.Provider
	hub, selector string
	allow         untrusted.AllowList
	log           *slog.Logger
	stores        []*store

	// mu guards list and the content of the stores.
	mu   sync.Mutex
	list *source.List
}

// New checks the options against the configured clusters. It contacts nothing.
func New(configured source.Provider, opts Options, log *slog.Logger) (*Provider, error) {
	p := &Provider{configured: configured, hub: opts.Cluster, selector: cmp.Or(opts.Selector, ClusterNameLabel), log: log}
	switch candidates := configured.List(); {
	case len(opts.Namespaces) == 0 && (opts.Cluster+opts.Selector != "" || len(opts.AllowHosts) > 0):
		return nil, errors.New("--discover-cluster, --discover-selector and --discover-allow-host need --discover-namespace")
	case len(opts.Namespaces) == 0:
		return p, nil
	case len(candidates.Clusters) == 0:
		return nil, errors.New("--discover-namespace needs a cluster from a kubeconfig, or the one that the gateway runs in, to hold the Secrets")
	case p.hub == "" && len(candidates.Clusters) == 1:
		p.hub = candidates.Clusters[0].Name
	case p.hub == "":
		return nil, errors.New("--discover-namespace needs --discover-cluster, to say which cluster holds the Secrets")
	case candidates.Find(p.hub) == nil:
		return nil, fmt.Errorf("--discover-cluster: no kubeconfig has a cluster %q", p.hub)
	}
	if _, err := labels.Parse(p.selector); err != nil {
		return nil, fmt.Errorf("--discover-selector: %w", err)
	}
	if len(opts.AllowHosts) == 0 {
		opts.AllowHosts = anyRemoteHost
	}
	allow, err := untrusted.ParseAllowList(opts.AllowHosts)
	if err != nil {
		return nil, fmt.Errorf("--discover-allow-host %w", err)
	}
	p.allow, p.allow.Flag = allow, "--discover-allow-host"

	namespaces := slices.DeleteFunc(slices.Sorted(slices.Values(opts.Namespaces)), func(name string) bool { return name == allNamespaces })
	if err := connection.CheckNamespaces(namespaces...); err != nil {
		return nil, fmt.Errorf("--discover-namespace %w", err)
	}
	if slices.Contains(opts.Namespaces, allNamespaces) {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range slices.Compact(namespaces) {
		p.stores = append(p.stores, &store{provider: p, namespace: namespace})
	}
	return p, nil
}

// List implements [source.Provider].
func (p *Provider) List() *source.List {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.list == nil {
		p.list = &source.List{}
		for _, s := range p.stores {
			p.list.Clusters = append(p.list.Clusters, s.clusters.sorted()...)
			p.list.Unread.Secrets = p.list.Unread.Secrets || s.clusters == nil
			p.list.Pending = p.list.Pending || !s.tried
		}
	}
	return p.list
}

// Permissions returns what discovery needs of a cluster, which is nothing unless that is the hub.
func (p *Provider) Permissions(cluster string) (needed []connection.Permission) {
	for _, s := range p.stores {
		if cluster == p.hub {
			needed = append(needed,
				connection.Permission{Verb: "list", Resource: "secrets", Namespace: s.namespace},
				connection.Permission{Verb: "watch", Resource: "secrets", Namespace: s.namespace})
		}
	}
	return needed
}

// ListOnce lists the Secrets for a provider that does not run. It returns an error for each namespace that fails.
func (p *Provider) ListOnce(ctx context.Context) (errs []error) {
	for _, s := range p.stores {
		conn, err := p.connect(nil)
		if err == nil {
			err = s.listOnce(ctx, conn)
			conn.CloseSockets()
		}
		if err != nil {
			errs = append(errs, safeerr.Errorf("%w", err))
		}
	}
	return errs
}

// Run implements [source.Provider].
func (p *Provider) Run(ctx context.Context, changed async.Signal) {
	var running sync.WaitGroup
	for _, s := range p.stores {
		s.changed = changed
		running.Go(func() { p.follow(ctx, s) })
	}
	<-ctx.Done()
	running.Wait()
}

// follow runs one reflector after another, so that each uses the hub's current credentials and starts with a list.
func (p *Provider) follow(ctx context.Context, s *store) {
	log := p.log.With("cluster", p.hub, "namespace", cmp.Or(s.namespace, allNamespaces))
	backoff, failing := async.NewBackoff(maxRetryDelay), false
	watching := func() {
		if failing {
			log.Info("kubeconfig Secrets are watched again")
		}
		backoff, failing = async.NewBackoff(maxRetryDelay), false
	}
	var conn *connection.Conn
	for ctx.Err() == nil {
		var err error
		conn, err = p.connect(conn)
		if err == nil {
			err = s.reflect(ctx, conn, watching)
			conn.CloseSockets()
		}
		if err != nil && ctx.Err() == nil && !failing {
			failing = true
			log.Warn("kubeconfig Secrets cannot be watched; the clusters found so far stay", "cause", safeerr.Text(err))
			s.edit(func() { s.tried = true })
		}
		async.Sleep(ctx, backoff.Step())
	}
}

// connect returns the last connection, unless the hub's configuration has changed since.
func (p *Provider) connect(last *connection.Conn) (*connection.Conn, error) {
	hub := p.configured.List().Find(p.hub)
	if hub == nil {
		return nil, safeerr.Errorf("the hub is no longer configured")
	}
	if last != nil && last.Target.Fingerprint == hub.Target.Fingerprint {
		return last, nil
	}
	return connection.Open(hub.Target)
}

// reflect runs one list and one watch, for at most relistInterval. It calls watching once the watch has begun.
//
// Left alone, a reflector retries or swallows most failures of a watch, and resumes from a resourceVersion
// that a restored hub may not have. So the first failure, or the end of the watch, stops it.
func (s *store) reflect(ctx context.Context, conn *connection.Conn, watching func()) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(relistInterval, func() { stop(context.DeadlineExceeded) }).Stop()
	var watched bool
	lw := listThenWatch{&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) { return s.list(ctx, conn) },
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			if watched {
				stop(nil)
				return nil, ctx.Err()
			}
			events, err := conn.Watch(ctx, s.endpoint(), opts)
			if err != nil {
				stop(err)
				return nil, err
			}
			watched = true
			watching()
			return stopOnError(ctx, events, stop), nil
		},
	}}
	stop(toolscache.NewReflectorWithOptions(lw, &corev1.Secret{}, s, toolscache.ReflectorOptions{Name: "secrets"}).ListAndWatchWithContext(ctx))
	err := context.Cause(ctx)
	if watched && !connection.IsAPIStatus(err) {
		return nil // The watch has ended without an error event.
	}
	return err
}

// stopOnError passes the error of a watch's error event to stop.
func stopOnError(ctx context.Context, events watch.Interface, stop func(error)) watch.Interface {
	filtered := watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
		if event.Type == watch.Error {
			stop(apierrors.FromObject(event.Object))
		}
		return event, true
	})
	// The filter's goroutine ends only if its last event is received.
	context.AfterFunc(ctx, func() {
		for range filtered.ResultChan() { //nolint:revive // It only drains.
		}
	})
	return filtered
}

// listThenWatch turns off streaming lists, for which a reflector would hold every Secret until the list is complete.
type listThenWatch struct{ *toolscache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }
