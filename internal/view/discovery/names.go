// Package discovery answers which kinds a cluster serves, and which of them a name
// or a list of any kind means.
//
// The choice of kinds follows from the query and the cluster's catalog, never from which
// kinds happen to be watched, so that no answer depends on an earlier query.
package discovery

import (
	"maps"
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// DefaultKinds returns the standard kinds and the custom workloads of some namespaces. It leaves
// out other custom kinds, so that no query starts a watch for each of hundreds.
func DefaultKinds(c view.Cluster, namespaces []string) []*kinds.Kind {
	found := kinds.With(kinds.Standard)
	for _, kind := range c.CustomWorkloads(namespaces) {
		found = append(found, kinds.Of(kind))
	}
	return found
}

// NamedKinds returns the kinds with these names, and a gap where discovery cannot tell whether there are more.
func NamedKinds(c view.Cluster, names []string) (found []*kinds.Kind, gaps []view.Gap) {
	for _, kind := range kinds.With(kinds.Standard) {
		if IsNamed(kind.GroupKind, names) {
			found = append(found, kind)
		}
	}
	// As in kubectl, a name without a group means the standard kind if there is one.
	others := slices.DeleteFunc(slices.Clone(names), namesStandard)
	if len(others) == 0 {
		return found, nil
	}
	catalog, gap := c.Catalog()
	if gap != nil {
		return found, []view.Gap{*gap}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(catalog.Kinds), kinds.Compare) {
		if IsNamed(kind, others) {
			found = append(found, kinds.Of(kind))
		}
	}
	for group := range catalog.FailedGroups() {
		if slices.ContainsFunc(others, func(name string) bool { return mayBeInGroup(name, group) }) {
			gaps = append(gaps, catalog.FailedGroupGap(group))
		}
	}
	return found, gaps
}

// CheckNames rejects the name of a kind that is known to exist in no cluster. The names are those of an argument.
func CheckNames(v *view.View, argument string, names []string) error {
	for _, name := range names {
		if !namesStandard(name) && v.ClustersUnread() == nil && !mayBeServed(v, name) {
			return view.BadInput("%s: no cluster serves a kind %.100q; write it as Deployment or Widget.example.com", argument, name)
		}
	}
	return nil
}

func mayBeServed(v *view.View, name string) bool {
	for c := range v.Clusters {
		catalog, gap := c.Catalog()
		if gap != nil {
			return true
		}
		for group := range catalog.FailedGroups() {
			if mayBeInGroup(name, group) {
				return true
			}
		}
		for kind := range catalog.Kinds {
			if namesKind(name, kind) {
				return true
			}
		}
	}
	return false
}

// IsNamed reports whether any of the names means the kind.
func IsNamed(kind cache.Kind, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return namesKind(name, kind) })
}

// namesKind matches Kind or Kind.group, in any letter case. A final dot stands for the core group.
func namesKind(name string, kind cache.Kind) bool {
	name, group, qualified := strings.Cut(name, ".")
	return strings.EqualFold(name, kind.Kind) && (!qualified || strings.EqualFold(group, kind.Group))
}

func namesStandard(name string) bool {
	return slices.ContainsFunc(kinds.With(kinds.Standard), func(k *kinds.Kind) bool { return namesKind(name, k.GroupKind) })
}

// mayBeInGroup reports whether a name can mean a kind of a group whose kinds are not known.
func mayBeInGroup(name, group string) bool {
	if _, named, qualified := strings.Cut(name, "."); qualified {
		return strings.EqualFold(named, group)
	}
	return !isMetricsGroup(group)
}

// isMetricsGroup reports whether a group serves measurements, which are not objects.
func isMetricsGroup(group string) bool { return strings.HasSuffix("."+group, ".metrics.k8s.io") }

func isCustomGroup(group string) bool {
	return !kinds.IsKubernetesGroup(group) && !isMetricsGroup(group)
}
