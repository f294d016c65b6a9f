// Package registered provides the clusters and resource groups of the registry.
package registered

import (
	"context"
	"sync"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

type provider struct {
	registry *registry.Registry

	mu sync.Mutex
	// list was built from state.
	state *registry.State
	list  *source.List
}

// New returns a provider whose list has a change as soon as the registry has acknowledged it.
func New(r *registry.Registry) source.Provider { return &provider{registry: r} }

// Run implements [source.Provider].
func (p *provider) Run(ctx context.Context, changed async.Signal) {
	for {
		next := p.registry.Changed()
		changed.Send()
		select {
		case <-ctx.Done():
			return
		case <-next:
		}
	}
}

// List implements [source.Provider].
func (p *provider) List() *source.List {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.registry.State()
	if state == p.state {
		return p.list
	}
	list := &source.List{Unread: cache.Unread{Groups: state.Unread, Clusters: state.Unread && p.registry.HoldsClusters()}}
	for _, c := range state.Clusters {
		list.Clusters = append(list.Clusters, source.Cluster{
			Name: c.Name, Target: p.registry.Target(c), Labels: c.Labels, SharedCredentials: true,
			Config: cache.ClusterConfig{
				Source: cache.FromRegistry, InstanceID: c.ID, Environment: c.Environment, Provider: c.Provider,
				Description: c.Description, DefaultStorageClass: c.DefaultStorageClass, CreatedAt: c.CreatedAt,
			},
		})
	}
	for _, g := range state.Groups {
		list.Groups = append(list.Groups, &cache.ResourceGroup{
			ID: g.ID, Name: g.Name, Environment: g.Environment, Infrastructure: g.Infrastructure,
			Description: g.Description, CreatedAt: g.CreatedAt, Clusters: g.Clusters,
		})
	}
	p.state, p.list = state, list
	return list
}
