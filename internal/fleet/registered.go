package fleet

import (
	"crypto/sha256"
	"maps"
	"net/url"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// Reserves reports whether a name is a configured cluster's, or was at the
// start. The cluster that reviews tokens is one of those, so no registered one
// can take its place, even if its context is deleted.
func (f *Fleet) Reserves(name string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.reserves(name)
}

func (f *Fleet) reserves(name string) bool {
	return f.founders[name] || slices.ContainsFunc(f.configured, func(src source) bool { return src.name == name })
}

// Serves reports whether a cluster of this name is in the fleet.
func (f *Fleet) Serves(name string) bool { return f.cluster(name) != nil }

// Sync returns once the store shows the configured clusters, the registry and the hub's Secrets as they are now.
func (f *Fleet) Sync() {
	// Latch readiness before a new cluster can take it back.
	f.Ready()
	f.sync()
}

func (f *Fleet) sync() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r := f.opts.Registry; r != nil && r.State() != f.registered {
		f.registered = r.State()
		switch {
		case f.registered.Unread:
			f.store.SetRegistryUnread(r.HoldsClusters())
		case f.store.Snapshot().Groups.Unread.Groups:
			// Last, since this also says that no cluster is missing.
			defer f.store.SetResourceGroups(groupsOf(f.registered))
		default:
			f.store.SetResourceGroups(groupsOf(f.registered))
		}
		f.enrolled = nil
		for _, c := range f.registered.Clusters {
			f.enrolled = append(f.enrolled, registeredSource(r, c))
		}
	}
	hub := f.hub.state()
	sources, hidden := slices.Clone(f.configured), map[string]bool{}
	// These two never clash: only a discovered cluster's name has a slash.
	for _, src := range slices.Concat(f.enrolled, hub.sources) {
		if !f.reserves(src.name) {
			sources = append(sources, src)
		} else if hidden[src.name] = true; !f.hidden[src.name] {
			f.opts.Logger.Warn("a registered or discovered cluster is not served, as a kubeconfig has its name", "cluster", src.name)
		}
	}
	f.hidden = hidden
	f.reconcile(sources)
	f.discovering = hub.pending
	f.store.SetSecretsUnread(hub.unread)
}

func registeredSource(r *registry.Registry, c *registry.Cluster) source {
	return source{
		name: c.Name, server: c.Host, namespace: c.Namespace, config: r.Config(c), labels: c.Labels,
		fingerprint: sha256.Sum256(append([]byte(c.Namespace+"/"), c.Sealed...)),
		profile: cache.Profile{
			Source: cache.FromRegistry, InstanceID: c.ID, Environment: c.Environment, Provider: c.Provider,
			Description: c.Description, DefaultStorageClass: c.DefaultStorageClass, CreatedAt: c.CreatedAt,
		},
	}
}

func groupsOf(state *registry.State) (groups []*cache.ResourceGroup) {
	for _, g := range state.Groups {
		groups = append(groups, &cache.ResourceGroup{
			ID: g.ID, Name: g.Name, Environment: g.Environment, Infrastructure: g.Infrastructure,
			Description: g.Description, CreatedAt: g.CreatedAt, Clusters: g.Clusters,
		})
	}
	return groups
}

// describeTo puts what queries may know of a source into a status. The operator's labels win.
func (s *source) describeTo(status *cache.ClusterStatus, operators map[string]string) {
	status.Labels = maps.Clone(operators)
	if len(s.labels) > 0 {
		status.Labels = maps.Clone(s.labels)
		maps.Copy(status.Labels, operators)
	}
	status.Profile = s.profile
	if u, err := url.Parse(s.server); err == nil && u.Host != "" {
		u.User = nil
		status.Profile.Host = u.String()
	}
	if s.config != nil {
		status.Profile.AuthMode = authMode(s.config)
	}
}

// authMode names a certificate first, since the API server tries that first.
func authMode(config *rest.Config) cache.AuthMode {
	switch {
	case len(config.CertData) > 0 || config.CertFile != "":
		return cache.AuthClientCertificate
	case config.BearerToken != "" || config.BearerTokenFile != "":
		return cache.AuthToken
	case config.Username != "":
		return cache.AuthBasic
	case config.ExecProvider != nil || config.AuthProvider != nil:
		return cache.AuthPlugin
	default:
		return cache.AuthNone
	}
}
