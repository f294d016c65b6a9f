package view

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
)

// groupKind marks the ID of a resource group, which has no cluster.
var groupKind = cache.Kind{Kind: "ResourceGroup"}

// ResourceGroup is one resource group as a view sees it. Reading one records no
// topic: a change to any group wakes every stream.
type ResourceGroup struct {
	v *View
	*cache.ResourceGroup
}

// View returns the view that the group was read through.
func (g ResourceGroup) View() *View { return g.v }

// GroupsUnread fails while the resource groups are not known.
func (v *View) GroupsUnread() error {
	if v.snapshot.Groups.Unread.Groups {
		return code.Errorf(code.Unavailable, "%s, so its resource groups are not known", registryUnread)
	}
	return nil
}

// GroupsDigest returns a hash that changes whenever a resource group does.
func (v *View) GroupsDigest() []byte { return v.snapshot.Groups.Digest[:] }

// ResourceGroups returns every group, in order of name.
func (v *View) ResourceGroups() []ResourceGroup {
	return v.groupsWhere(func(*cache.ResourceGroup) bool { return true })
}

// ResourceGroups returns the groups that hold the cluster, in order of name.
func (c Cluster) ResourceGroups() []ResourceGroup {
	return c.v.groupsWhere(func(g *cache.ResourceGroup) bool { return sorted.Has(g.Clusters, c.Name()) })
}

func (v *View) groupsWhere(keep func(*cache.ResourceGroup) bool) (groups []ResourceGroup) {
	for _, g := range v.snapshot.Groups.Items {
		if v.Spend(1) && keep(g) && v.Spend(CostItem) {
			groups = append(groups, ResourceGroup{v, g})
		}
	}
	return groups
}

// ResourceGroup returns the group with this name, if there is one.
func (v *View) ResourceGroup(name string) (ResourceGroup, bool) {
	g := v.snapshot.Groups.Named(name)
	return ResourceGroup{v, g}, g != nil
}

// ResourceGroupID returns the opaque ID of the group that the registry knows by uid. It survives a rename.
func ResourceGroupID(uid string) string { return Ref{Kind: groupKind, Key: cache.Key{Name: uid}}.ID() }

// LookupResourceGroup reports whether an ID is a group's, and returns the group unless it is gone.
func (v *View) LookupResourceGroup(id string) (_ *ResourceGroup, isGroup bool) {
	ref, err := ParseID(id)
	if err != nil || ResourceGroupID(ref.Name) != id {
		return nil, false
	}
	if found := v.groupsWhere(func(g *cache.ResourceGroup) bool { return g.ID == ref.Name }); found != nil {
		return &found[0], true
	}
	return nil, true
}
