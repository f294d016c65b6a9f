package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fleetgraph/fleetgraph/internal/registry"
)

const (
	// everyNamespace stands for all of them in [HubOptions.Namespaces].
	everyNamespace = "*"
	// hubWatchLifetime is how long a watch of Secrets lasts before they are listed again, in case it has gone silent.
	hubWatchLifetime = 2 * time.Minute
)

// anyRemoteHost leaves out what no wide rule allows: the gateway's own machine, and clouds' metadata services.
var anyRemoteHost = []string{"*", "0.0.0.0/0", "::/0"}

// HubOptions says where to discover clusters from kubeconfig Secrets. The zero value discovers none.
type HubOptions struct {
	// Namespaces hold the Secrets; "*" stands for all.
	Namespaces []string
	// Cluster is the hub. It may be left out if only one cluster is configured.
	Cluster string
	// Selector picks the Secrets. Default [ClusterNameLabel].
	Selector string
	// AllowHosts bounds where the clusters may be. Default anywhere but on this machine or at a metadata service.
	AllowHosts []string
}

// hub provides the clusters of the kubeconfig Secrets in one configured cluster.
// Every replica watches them for itself, so their credentials never reach Redis.
type hub struct {
	fleet          *Fleet
	name, selector string
	allow          registry.AllowList
	shelves        []*shelf

	// mu guards the shelves' contents. It is taken after the fleet's.
	mu sync.Mutex
}

// shelf is the Secrets of one namespace, or of all.
type shelf struct {
	namespace string
	// clusters is nil until the first list, and outlasts any failure.
	clusters found
	// tried is set once a first list has come or failed.
	tried bool
}

// hubState is what the hub knows at one moment.
type hubState struct {
	sources []source
	// unread means that some Secrets have never been listed, and pending that their first try is under way.
	unread, pending bool
}

// newHub checks the options against the configured clusters. It contacts nothing.
func newHub(f *Fleet, opts HubOptions) (h *hub, err error) {
	h = &hub{fleet: f, name: opts.Cluster, selector: cmp.Or(opts.Selector, ClusterNameLabel)}
	if len(opts.Namespaces) == 0 {
		if opts.Cluster+opts.Selector != "" || len(opts.AllowHosts) > 0 {
			return nil, errors.New("--discover-cluster, --discover-selector and --discover-allow-host need --discover-namespace")
		}
		return h, nil
	}
	switch {
	case len(f.configured) == 0:
		return nil, errors.New("--discover-namespace needs a cluster from a kubeconfig, or the one that the gateway runs in, to hold the Secrets")
	case h.name == "" && len(f.configured) == 1:
		h.name = f.configured[0].name
	case h.name == "":
		return nil, errors.New("--discover-namespace needs --discover-cluster, to say which cluster holds the Secrets")
	case !f.founders[h.name]:
		return nil, fmt.Errorf("--discover-cluster: no kubeconfig has a cluster %q", h.name)
	}
	if _, err := labels.Parse(h.selector); err != nil {
		return nil, fmt.Errorf("--discover-selector: %w", err)
	}
	if len(opts.AllowHosts) == 0 {
		opts.AllowHosts = anyRemoteHost
	}
	if h.allow, err = registry.ParseAllowList(opts.AllowHosts); err != nil {
		return nil, fmt.Errorf("--discover-allow-host %w", err)
	}
	h.allow.Flag = "--discover-allow-host"
	h.shelves, err = newShelves(opts.Namespaces)
	return h, err
}

func newShelves(namespaces []string) (shelves []*shelf, err error) {
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 && namespace != everyNamespace {
			return nil, fmt.Errorf("--discover-namespace %q: %s", namespace, strings.Join(faults, "; "))
		}
		shelves = append(shelves, &shelf{namespace: namespace})
	}
	if slices.Contains(namespaces, everyNamespace) {
		return []*shelf{{namespace: metav1.NamespaceAll}}, nil
	}
	return shelves, nil
}

// mayName reports whether a discovered cluster could have this name.
func (h *hub) mayName(name string) bool { return len(h.shelves) > 0 && strings.Contains(name, "/") }

func (h *hub) state() (state hubState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.shelves {
		state.sources = append(state.sources, s.clusters.sources()...)
		state.unread, state.pending = state.unread || s.clusters == nil, state.pending || !s.tried
	}
	return state
}

// edit changes a shelf, and returns once the fleet shows that.
func (h *hub) edit(change func()) {
	h.mu.Lock()
	change()
	h.mu.Unlock()
	h.fleet.Sync()
}

// follow keeps a shelf current until ctx ends.
func (h *hub) follow(ctx context.Context, s *shelf) {
	log := h.fleet.opts.Logger.With("cluster", h.name, "namespace", cmp.Or(s.namespace, everyNamespace))
	var conn *connection
	var err error
	for failures := 0; ; {
		if conn, err = h.connect(conn); err == nil {
			err = h.listAndWatch(ctx, conn, s, func() {
				if failures > 0 {
					log.Info("kubeconfig Secrets are followed again")
				}
				failures = 0
			})
			conn.hangUp()
		}
		if err != nil && ctx.Err() == nil {
			if failures++; failures == 1 {
				log.Warn("kubeconfig Secrets cannot be followed; the clusters found so far stay", "cause", describe(err))
			}
			h.edit(func() { s.tried = true })
		}
		if !sleep(ctx, pause(failures, h.fleet.opts.ProbeInterval)) {
			return
		}
	}
}

// connect returns the last connection, unless the hub's configuration has changed since.
func (h *hub) connect(last *connection) (*connection, error) {
	c := h.fleet.cluster(h.name)
	if c == nil {
		return nil, errors.New("the hub is no longer configured")
	}
	if src := c.source.Load(); last == nil || last.fingerprint != src.fingerprint {
		return connect(src)
	}
	return last, nil
}

func (h *hub) endpoint(s *shelf) endpoint {
	return endpoint{version: "v1", resource: "secrets", namespace: s.namespace, selector: h.selector, typed: true}
}

// list fills a shelf, and returns the version from which to watch.
func (h *hub) list(ctx context.Context, conn *connection, s *shelf) (string, error) {
	listed := found{}
	version, err := conn.list(ctx, h.endpoint(s), func(o runtime.Object) error {
		secret, ok := o.(*corev1.Secret)
		if !ok {
			return fmt.Errorf("the list of Secrets holds a %T", o)
		}
		listed.put(secret, h.allow)
		return nil
	})
	if err == nil {
		h.edit(func() { s.clusters, s.tried = listed, true })
	}
	return version, err
}

// listAndWatch returns nil if the watch ends as watches do. It calls watching once that has begun.
func (h *hub) listAndWatch(ctx context.Context, conn *connection, s *shelf, watching func()) error {
	ctx, cancel := context.WithTimeout(ctx, hubWatchLifetime)
	defer cancel()
	version, err := h.list(ctx, conn, s)
	if err != nil {
		return err
	}
	events, err := conn.request(h.endpoint(s), metav1.ListOptions{Watch: true, ResourceVersion: version}).Watch(ctx)
	if err != nil {
		return err
	}
	defer events.Stop()
	watching()
	for event := range events.ResultChan() {
		switch secret, ok := event.Object.(*corev1.Secret); {
		case !ok && ctx.Err() == nil:
			return apierrors.FromObject(event.Object)
		case !ok, !strings.HasSuffix(secret.Name, secretSuffix):
		case event.Type == watch.Deleted:
			h.edit(func() { s.clusters.remove(secret) })
		default:
			h.edit(func() { s.clusters.put(secret, h.allow) })
		}
	}
	return nil
}
