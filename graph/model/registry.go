package model

import (
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/lists"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// Source says where the cluster was configured.
func (m *Cluster) Source() cache.Source { return m.obj.Cluster.Config().Source }

// InstanceID returns what tells a registered cluster from an earlier one of its name.
func (m *Cluster) InstanceID() *string { return optional(m.obj.Cluster.Config().InstanceID) }

// Host returns the API server's URL to an admin.
func (m *Cluster) Host() *string { return optional(m.obj.Cluster.Config().Host) }

// Environment returns the registered environment.
func (m *Cluster) Environment() *string { return optional(m.obj.Cluster.Config().Environment) }

// Provider returns the registered provider.
func (m *Cluster) Provider() *string { return optional(m.obj.Cluster.Config().Provider) }

// Description returns the registered description.
func (m *Cluster) Description() *string { return optional(m.obj.Cluster.Config().Description) }

// CreatedAt returns when the cluster was registered.
func (m *Cluster) CreatedAt() *time.Time { return timestamp(m.obj.Cluster.Config().CreatedAt) }

// RegisteredStorageClass returns the name that was registered as the default storage class.
func (m *Cluster) RegisteredStorageClass() *string {
	return optional(m.obj.Cluster.Config().DefaultStorageClass)
}

// AuthMode says which credentials the gateway shows the cluster.
func (m *Cluster) AuthMode() *cache.AuthMode {
	if mode := m.obj.Cluster.Config().AuthMode; mode != "" {
		return &mode
	}
	return nil
}

// ResourceGroups returns the groups that hold the cluster.
func (m *Cluster) ResourceGroups() ([]*ResourceGroup, error) {
	return NewResourceGroups(m.obj.Cluster.ResourceGroups()), m.obj.View().GroupsUnread()
}

// ResourceGroup is a named set of clusters.
type ResourceGroup struct{ group view.ResourceGroup }

// NewResourceGroup returns the model of a group.
func NewResourceGroup(g view.ResourceGroup) *ResourceGroup { return &ResourceGroup{g} }

// NewResourceGroups returns the models of groups.
func NewResourceGroups(groups []view.ResourceGroup) []*ResourceGroup {
	models := make([]*ResourceGroup, len(groups))
	for i, g := range groups {
		models[i] = NewResourceGroup(g)
	}
	return models
}

// ID returns the group's opaque ID.
func (m *ResourceGroup) ID() string { return view.ResourceGroupID(m.group.ID) }

// Name returns the group's unique name.
func (m *ResourceGroup) Name() string { return m.group.Name }

// Environment returns the group's environment.
func (m *ResourceGroup) Environment() *string { return optional(m.group.Environment) }

// Infrastructure returns what the group runs on.
func (m *ResourceGroup) Infrastructure() *string { return optional(m.group.Infrastructure) }

// Description returns the group's description.
func (m *ResourceGroup) Description() *string { return optional(m.group.Description) }

// CreatedAt returns when the group was created.
func (m *ResourceGroup) CreatedAt() time.Time { return m.group.CreatedAt }

// ClusterNames returns the members' names, whether they are in the fleet or not.
func (m *ResourceGroup) ClusterNames() []string { return m.group.Clusters }

// Clusters lists the members.
func (m *ResourceGroup) Clusters(selector *string, filter *filters.Filter, order *paging.Order, first *int, after *string, last *int, before *string) (*ClusterConnection, error) {
	filter, err := lists.ClusterFilter(selector, nil, filter)
	if err != nil {
		return nil, err
	}
	args := paging.Args{First: first, After: after, Last: last, Before: before}
	return lists.New(m.group.View(), scopes.Members(m.group), filter, order, args, NewCluster)
}

// Usage adds up the members.
func (m *ResourceGroup) Usage() *usage.Usage {
	return usage.OfPlan(planner.Unfiltered(m.group.View(), scopes.Members(m.group)))
}
