package view

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Search is the objects of many kinds whose name holds text, in any letter
// case. It looks in the kinds that the filter, which may be nil, names.
// Otherwise it looks in the custom kinds being watched, and in the built-in
// ones but for those whose names only repeat another object's.
func Search(text string, filter *Filter) Scope {
	text = strings.ToLower(text)
	keep := func(o Object) bool { return strings.Contains(strings.ToLower(o.Name), text) }
	return Scope{name: "search/" + text, nested: true, parts: func(c Cluster) (parts []part, _ []Gap) {
		found, named := c.kindsFor(filter)
		for _, kind := range found {
			if named || kind != kinds.Event && kind != kinds.EndpointSlice && kind != kinds.ControllerRevision {
				parts = append(parts, part{kind: kind, keep: keep, optional: !named})
			}
		}
		return parts, nil
	}}
}

// incidentalGroups are looked in only if they are named. Roles and bindings are
// watched to judge callers, and the others repeat what a built-in kind holds.
var incidentalGroups = []string{rbacv1.GroupName, "events.k8s.io", "metrics.k8s.io"}

// kindsFor returns the kinds to look in for objects of any kind: those that
// the filter names, or else the built-in ones and the custom ones that are
// being watched. So no question starts a watch for every custom kind there is.
func (c Cluster) kindsFor(filter *Filter) (found []*kinds.Kind, named bool) {
	named = filter != nil && filter.Kinds != nil
	custom := map[cache.Kind]bool{}
	if !named {
		c.v.read(func() cache.Topic { return cache.LoadedKindsTopic(c.Name()) })
		for kind, t := range c.data.Tables() {
			if !slices.Contains(incidentalGroups, kind.Group) && (t.State == cache.TableReady || t.Count(cache.Range{}) > 0) {
				custom[kind] = true
			}
		}
	} else if catalog := c.status().Catalog; catalog != nil {
		for kind := range catalog.Kinds {
			// A built-in kind takes a name that has no group, as it does in kubectl.
			if slices.ContainsFunc(filter.Kinds, func(name string) bool { return namesKind(name, kind) && !namesBuiltIn(name) }) {
				custom[kind] = true
			}
		}
	}
	for _, kind := range kinds.BuiltIn() {
		if delete(custom, kind.GroupKind); filter.allowsKind(kind.GroupKind) {
			found = append(found, kind)
		}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(custom), kinds.Compare) {
		found = append(found, kinds.Custom(kind))
	}
	return found, named
}

func namesBuiltIn(name string) bool {
	return slices.ContainsFunc(kinds.BuiltIn(), func(k *kinds.Kind) bool { return namesKind(name, k.GroupKind) })
}

// checkKinds refuses a filter that names a kind known to exist in no cluster.
func (v *View) checkKinds(names []string) error {
	for _, name := range names {
		if !namesBuiltIn(name) && v.ClustersUnread() == nil && !slices.ContainsFunc(v.snapshot.Clusters, func(data *cache.Cluster) bool {
			return Cluster{v, data}.mayServe(name)
		}) {
			return BadInput("filter: no cluster serves a kind %.100q; write it as Deployment or Widget.example.com", name)
		}
	}
	return nil
}

func (c Cluster) mayServe(name string) bool {
	catalog := c.status().Catalog
	if _, group, _ := strings.Cut(name, "."); catalog == nil || catalog.FailedGroups[group] != "" {
		return true
	}
	for kind := range catalog.Kinds {
		if namesKind(name, kind) {
			return true
		}
	}
	return false
}
