package view

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// This file picks the kinds for a question about objects of any kind. The
// choice follows from the question and the cluster, and never from which kinds
// happen to be watched, so that no answer depends on an earlier one.

const (
	// maxOmittedNames is the most kinds that the message of a gap names.
	maxOmittedNames = 25
	// kindsPerUnit is how many of a catalog's kinds cost as much to look at as one record.
	kindsPerUnit = 4
)

func (f *Filter) namesKinds() bool { return f != nil && f.Kinds != nil }

// kindsFor returns the kinds that a filter, which may be nil, names, or else the default kinds.
func (c Cluster) kindsFor(filter *Filter) ([]*kinds.Kind, []Gap) {
	if filter.namesKinds() {
		return c.namedKinds(filter.Kinds)
	}
	return c.defaultKinds(everywhere), nil
}

// defaultKinds returns the built-in kinds and the custom workloads of some namespaces. It leaves
// out other custom kinds, so that no question starts a watch for each of hundreds.
func (c Cluster) defaultKinds(namespaces []string) []*kinds.Kind {
	found := slices.Clip(kinds.BuiltIn())
	for _, kind := range c.customWorkloads(namespaces) {
		found = append(found, kinds.Of(kind))
	}
	return found
}

// namedKinds returns the kinds of these names, with a gap where discovery cannot tell whether there are more.
func (c Cluster) namedKinds(names []string) (found []*kinds.Kind, gaps []Gap) {
	for _, kind := range kinds.BuiltIn() {
		if anyNamesKind(names, kind.GroupKind) {
			found = append(found, kind)
		}
	}
	// A built-in kind takes a name that has no group, as it does in kubectl.
	others := slices.DeleteFunc(slices.Clone(names), namesBuiltIn)
	if len(others) == 0 {
		return found, nil
	}
	catalog := c.status().Catalog
	if catalog == nil {
		return found, []Gap{*c.undiscovered()}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(catalog.Kinds), kinds.Compare) {
		if anyNamesKind(others, kind) {
			found = append(found, kinds.Of(kind))
		}
	}
	for group := range catalog.FailedGroups {
		if slices.ContainsFunc(others, func(name string) bool { return mayBeInGroup(name, group) }) {
			gaps = append(gaps, *c.failedGroup(group))
		}
	}
	return found, gaps
}

func anyNamesKind(names []string, kind cache.Kind) bool {
	return slices.ContainsFunc(names, func(name string) bool { return namesKind(name, kind) })
}

func namesBuiltIn(name string) bool {
	return slices.ContainsFunc(kinds.BuiltIn(), func(k *kinds.Kind) bool { return namesKind(name, k.GroupKind) })
}

// mayBeInGroup reports whether a kind's name can mean one of a group whose kinds are not known.
func mayBeInGroup(name, group string) bool {
	if _, named, qualified := strings.Cut(name, "."); qualified {
		return strings.EqualFold(named, group)
	}
	return !isMetricsGroup(group)
}

// checkKinds refuses the name of a kind that is known to exist in no cluster.
func (v *View) checkKinds(argument string, names []string) error {
	for _, name := range names {
		if !namesBuiltIn(name) && v.ClustersUnread() == nil && !slices.ContainsFunc(v.clusters(), func(data *cache.Cluster) bool {
			return Cluster{v, data}.mayServe(name)
		}) {
			return BadInput("%s: no cluster serves a kind %.100q; write it as Deployment or Widget.example.com", argument, name)
		}
	}
	return nil
}

func (c Cluster) mayServe(name string) bool {
	catalog := c.status().Catalog
	if catalog == nil {
		return true
	}
	for group := range catalog.FailedGroups {
		if mayBeInGroup(name, group) {
			return true
		}
	}
	for kind := range catalog.Kinds {
		if namesKind(name, kind) {
			return true
		}
	}
	return false
}

// isMetricsGroup reports whether a group serves measurements, which are not objects.
func isMetricsGroup(group string) bool { return strings.HasSuffix("."+group, ".metrics.k8s.io") }

func isCustomGroup(group string) bool {
	return !kinds.IsKubernetesGroup(group) && !isMetricsGroup(group)
}

// omission describes a question about objects of any kind that did not look in all custom kinds.
type omission struct {
	clusters []Cluster
	// namespaces are those that the question named.
	namespaces []string
	// namespaced says that cluster-scoped objects could not have been in the answer.
	namespaced bool
	// named are the kinds that it looked in besides the default ones.
	named []string
	// argument is where the caller can name kinds.
	argument string
}

// gaps returns the one gap that names the custom kinds left out, or none if there are none.
// It has no cluster if it is about several.
func (o omission) gaps() []Gap {
	omitted, gap := map[cache.Kind]bool{}, Gap{Reason: GapOmitted}
	for _, c := range o.clusters {
		for kind := range o.kindsIn(c) {
			if len(omitted) == 0 {
				gap.Cluster = c.Name()
			} else if gap.Cluster != c.Name() {
				gap.Cluster = ""
			}
			omitted[kind] = true
		}
	}
	if len(omitted) == 0 {
		return nil
	}
	names := make([]string, 0, len(omitted))
	for kind := range omitted {
		names = append(names, kind.String())
	}
	slices.Sort(names)
	if rest := len(names) - maxOmittedNames; rest > 0 {
		names = append(names[:maxOmittedNames], fmt.Sprintf("and %d more", rest))
	}
	gap.Message = fmt.Sprintf("these custom kinds are left out unless %s names them: %s", o.argument, strings.Join(names, ", "))
	return []Gap{gap}
}

// kindsIn yields the kinds left out in a cluster. The kind "*" stands for those of a group whose discovery failed.
func (o omission) kindsIn(c Cluster) iter.Seq[cache.Kind] {
	return func(yield func(cache.Kind) bool) {
		catalog := c.status().Catalog
		if catalog == nil || !c.v.spend(len(catalog.Kinds)/kindsPerUnit) {
			return
		}
		workloads := c.customWorkloads(o.namespaces)
		for kind, served := range catalog.Kinds {
			couldMatch := isCustomGroup(kind.Group) && (served.Namespaced || !o.namespaced)
			if couldMatch && !slices.Contains(workloads, kind) && !anyNamesKind(o.named, kind) && !yield(kind) {
				return
			}
		}
		for group := range catalog.FailedGroups {
			if isCustomGroup(group) && !yield(cache.Kind{Group: group, Kind: "*"}) {
				return
			}
		}
	}
}

// omitted returns the gap of the custom kinds that the list does not look in, if there are any.
// Those kinds have no usage, so it is in no sum's coverage.
func (l *List) omitted() []Gap {
	if !l.scope.anyKind || l.matcher.filter.namesKinds() {
		return nil
	}
	namespaces := l.namedNamespaces()
	return omission{clusters: l.clusters, namespaces: namespaces, namespaced: namespaces != nil, argument: "filter.kinds"}.gaps()
}
