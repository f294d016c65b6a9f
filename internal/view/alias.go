package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Aliases are clusters of the fleet that are one server under several names,
// as two contexts of a kubeconfig often are. Each has its own credentials, state
// and tables, and the caller may have other rights in each. A list is planned
// for each of them as for any cluster; this file then gives each kind in each
// namespace to one of them, so that no object counts twice.

// server returns the cluster's URL without the differences that do not matter.
func (c Cluster) server() string {
	return strings.TrimSuffix(strings.TrimRight(strings.ToLower(c.status().Profile.Host), "/"), ":443")
}

// isAliasOf reports whether two clusters are known to be one server. The URL alone
// does not tell, since the same one can lead elsewhere through a proxy.
func (c Cluster) isAliasOf(other Cluster) bool {
	return c.server() != "" && c.server() == other.server() && cache.SameIdentity(c.status().Identity, other.status().Identity)
}

// aliasesAmong returns each set of two or more of the clusters that are one server, in order of preference.
func aliasesAmong(clusters []Cluster) (sets [][]Cluster) {
	if len(clusters) < 2 {
		return nil
	}
	counts := make(map[string]int, len(clusters))
	for _, c := range clusters {
		counts[c.server()]++
	}
	// Behind a proxy a whole fleet can have one URL, so only identities are compared in pairs.
	setsAt := map[string][]int{}
	for _, c := range clusters {
		server, identity := c.server(), c.data.Identity
		if server == "" || counts[server] == 1 {
			continue
		}
		differs := func(member Cluster) bool { return !cache.SameIdentity(identity, member.data.Identity) }
		if i := slices.IndexFunc(setsAt[server], func(set int) bool { return !slices.ContainsFunc(sets[set], differs) }); i >= 0 {
			set := setsAt[server][i]
			sets[set] = append(sets[set], c)
		} else {
			setsAt[server], sets = append(setsAt[server], len(sets)), append(sets, []Cluster{c})
		}
	}
	for _, set := range sets {
		slices.SortStableFunc(set, func(a, b Cluster) int { return cmp.Compare(a.aliasRank(), b.aliasRank()) })
	}
	return slices.DeleteFunc(sets, func(set []Cluster) bool { return len(set) == 1 })
}

// aliasRank puts discovered clusters last. Whoever can write a kubeconfig Secret decides
// what such a cluster shows, and must not be able to replace a configured one's objects.
func (c Cluster) aliasRank() int {
	if c.data.Profile.Source == cache.FromSecret {
		return 1
	}
	return 0
}

// share is one alias's part in a list of one kind.
type share struct {
	// shown is where it has objects for the caller, and flawed where it has a gap.
	shown, flawed namespaceSet
	// owned is where the list takes its objects, and unshown where no alias has any to give.
	owned, unshown namespaceSet
}

// divide gives each namespace to the first alias that shows it without a gap, or else to the first that shows it at all.
func divide(aliases []*share) {
	free := allNamespaces
	for _, a := range aliases {
		a.owned = a.shown.minus(a.flawed).intersect(free)
		free = free.minus(a.owned)
	}
	for _, a := range aliases {
		a.owned = a.owned.union(a.shown.intersect(free))
		free = free.minus(a.owned)
	}
	for _, a := range aliases {
		a.unshown = free
	}
}

// mergeAliases takes out of a planned list what another alias of the same server provides, and the gaps that this fills.
func (l *List) mergeAliases() {
	if len(l.sources) == 0 || l.sources[0].kind == ClusterKind {
		return
	}
	l.aliases = aliasesAmong(l.clusters)
	if len(l.aliases) == 0 {
		return
	}
	shares := l.shares()
	var sources []source
	for _, s := range l.sources {
		if share := shares[s.cluster.Name()][s.kind.GroupKind]; share != nil {
			sources = append(sources, s.within(share.owned)...)
		} else {
			sources = append(sources, s)
		}
	}
	var gaps []listGap
	for _, g := range l.listGaps {
		if byKind := shares[g.Cluster]; byKind != nil && g.kind != nil {
			share := byKind[g.kind.GroupKind]
			g.namespaces = g.namespaces.intersect(share.owned.union(share.unshown))
		}
		if !g.namespaces.empty() {
			gaps = append(gaps, g)
		}
	}
	l.sources, l.listGaps = sources, gaps
}

// shares divides the list among its aliases, and returns their shares by name and kind.
func (l *List) shares() map[string]map[cache.Kind]*share {
	shares := map[string]map[cache.Kind]*share{}
	for _, c := range slices.Concat(l.aliases...) {
		shares[c.Name()] = map[cache.Kind]*share{}
	}
	listed := map[cache.Kind]bool{}
	shareOf := func(cluster string, kind cache.Kind) *share {
		listed[kind] = true
		if shares[cluster][kind] == nil {
			shares[cluster][kind] = &share{}
		}
		return shares[cluster][kind]
	}
	for _, s := range l.sources {
		if shares[s.cluster.Name()] != nil {
			share := shareOf(s.cluster.Name(), s.kind.GroupKind)
			share.shown = share.shown.union(setOf(s.in.Namespace))
		}
	}
	for _, g := range l.listGaps {
		if shares[g.Cluster] != nil && g.kind != nil {
			share := shareOf(g.Cluster, g.kind.GroupKind)
			share.flawed = share.flawed.union(g.namespaces)
		}
	}
	for kind := range listed {
		for _, set := range l.aliases {
			rivals := make([]*share, len(set))
			for i, c := range set {
				rivals[i] = shareOf(c.Name(), kind)
			}
			divide(rivals)
		}
	}
	return shares
}

// within returns the sources that hold what s does in some namespaces.
func (s source) within(namespaces namespaceSet) (parts []source) {
	switch {
	case s.in.Namespace != "":
		if namespaces.has(s.in.Namespace) {
			parts = append(parts, s)
		}
	case namespaces.inverted:
		s.except = namespaces.names
		parts = append(parts, s)
	default:
		for _, s.in.Namespace = range namespaces.names {
			parts = append(parts, s)
		}
	}
	return parts
}

// sameServer reports whether two of the list's clusters are one, or aliases of each other.
func (l *List) sameServer(a, b string) bool {
	return a == b || slices.ContainsFunc(l.aliases, func(set []Cluster) bool {
		has := func(name string) bool {
			return slices.ContainsFunc(set, func(c Cluster) bool { return c.Name() == name })
		}
		return has(a) && has(b)
	})
}
