package view

import (
	"cmp"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

// groupKind marks a resource group's ID, which has no cluster.
var groupKind = cache.Kind{Kind: "ResourceGroup"}

// ResourceGroup is one resource group as a view sees it. Reading one notes no
// topic: a change to any group wakes every stream.
type ResourceGroup struct {
	v *View
	*cache.ResourceGroup
}

const unreadMessage = "the registry has not been read from Redis yet"

// GroupsUnread fails while the resource groups are not known.
func (v *View) GroupsUnread() error {
	if v.snapshot.Groups.Unread.Groups {
		return code.Errorf(code.Unavailable, "%s, so its resource groups are not known", unreadMessage)
	}
	return nil
}

// ClustersUnread fails while a cluster that the view lacks may be a registered or a discovered one.
func (v *View) ClustersUnread() error {
	if v.snapshot.Groups.Unread.Clusters {
		return code.Errorf(code.Unavailable, "%s, so its clusters are not known", unreadMessage)
	}
	if v.snapshot.Groups.Unread.Secrets {
		return code.Errorf(code.Unavailable, "the hub's kubeconfig Secrets have not all been listed yet, so their clusters are not known")
	}
	return nil
}

// unreadGap returns the gap of a cluster that may be in an unread registry or Secret, or for no name that of them all.
func (v *View) unreadGap(name string) *Gap {
	if err := v.ClustersUnread(); err != nil {
		return &Gap{Cluster: name, Reason: GapFailed, Message: err.Error()}
	}
	return nil
}

// ResourceGroups returns every group, by name.
func (v *View) ResourceGroups() []ResourceGroup {
	return v.groupsWhere(func(*cache.ResourceGroup) bool { return true })
}

// ResourceGroups returns the groups that hold the cluster, by name.
func (c Cluster) ResourceGroups() []ResourceGroup {
	return c.v.groupsWhere(func(g *cache.ResourceGroup) bool { return inSet(g.Clusters, c.Name()) })
}

func (v *View) groupsWhere(keep func(*cache.ResourceGroup) bool) (groups []ResourceGroup) {
	for _, g := range v.snapshot.Groups.Items {
		if v.spend(1) && keep(g) && v.spend(costItem) {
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

// ResourceGroupID returns the opaque ID of the group that the registry knows by uid. It outlasts a renaming.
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

// View returns the view that the group was read through.
func (g ResourceGroup) View() *View { return g.v }

// Members is the group's clusters.
func (g ResourceGroup) Members() Scope {
	s := Clusters()
	s.group = g.Name
	return s
}

// Usage adds up the group's clusters.
func (g ResourceGroup) Usage() *Usage { return g.v.plan(g.Members(), &matcher{}).Usage() }

// clusterNames returns the only clusters that the list may draw on, or nil for all.
func (l *List) clusterNames() []string {
	names := confine(l.matcher.filter.Clusters, l.scope.cluster)
	if l.scope.group != "" {
		names = l.withinGroups(names, []string{l.scope.group})
	}
	if groups := l.matcher.filter.ResourceGroups; groups != nil {
		names = l.withinGroups(names, groups)
	}
	return names
}

// withinGroups narrows a set of clusters, where nil is all, to the members of any of the groups.
func (l *List) withinGroups(names, groups []string) []string {
	members := []string{}
	for _, name := range groups {
		g := l.v.snapshot.Groups.Named(name)
		if g == nil {
			l.err = cmp.Or(l.v.GroupsUnread(), BadInput("there is no resource group %.100q", name))
			return []string{}
		}
		l.v.spend(len(g.Clusters))
		members = append(members, g.Clusters...)
	}
	return slices.DeleteFunc(asSet(members), func(name string) bool { return names != nil && !inSet(names, name) })
}

// Profile returns how the cluster is configured. Only admins are told its host.
func (c Cluster) Profile() cache.Profile {
	profile := c.status().Profile
	if !c.v.Caller().Admin {
		profile.Host = ""
	}
	return profile
}

// RequireAdmin fails unless the caller is an admin.
func (v *View) RequireAdmin() error {
	if !v.Caller().Admin {
		return code.Errorf(code.Forbidden, "only members of the gateway's admin groups may manage clusters and resource groups")
	}
	return v.Err()
}
