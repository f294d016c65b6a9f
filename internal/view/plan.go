package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// maxKeyLookups is the most names that a filter has looked up one by one, rather than scanned for.
const maxKeyLookups = 1000

// plan works out which index ranges hold a scope's matches, as far as the
// caller may list them. It reads no record.
func (v *View) plan(scope Scope, m *matcher) *List {
	l := &List{v: v, scope: scope, matcher: m}
	l.pickClusters()
	parts := make([][]part, len(l.clusters))
	for i, c := range l.clusters {
		var gaps []Gap
		parts[i], gaps = scope.partsUnder(c, &m.filter)
		for _, gap := range gaps {
			l.note(&gap)
		}
		if scope.findsWorkloads {
			l.note(c.watchControlled(l.namedNamespaces()))
			parts[i] = l.confineWorkloads(c, parts[i])
		}
	}
	l.expect(parts)
	for i, c := range l.clusters {
		for _, p := range parts[i] {
			if v.spend(1) {
				l.addPart(c, p)
			}
		}
	}
	l.mergeAliases()
	return l
}

func (l *List) pickClusters() {
	pick := func(c Cluster) {
		if selector := l.matcher.clusterSelector; selector == nil || selector.Matches(labels.Set(c.Labels())) {
			l.clusters = append(l.clusters, c)
		}
	}
	if l.names = l.clusterNames(); l.names == nil {
		for _, data := range l.v.clusters() {
			pick(Cluster{l.v, data})
		}
		l.note(l.v.unreadGap(""))
	}
	for _, name := range l.names {
		if c, ok := l.v.Cluster(name); ok {
			pick(c)
		} else if gap := l.v.unreadGap(name); gap != nil {
			l.note(gap)
		} else {
			l.note(&Gap{Cluster: name, Reason: GapUnknownCluster, Message: "the gateway knows no cluster of this name"})
		}
	}
}

// namedNamespaces returns the namespaces that the scope and the filter confine the list to, or nil for all.
func (l *List) namedNamespaces() []string {
	return confine(l.matcher.filter.Namespaces, l.scope.namespace)
}

func (l *List) addPart(c Cluster, p part) {
	if !l.matcher.filter.allowsKind(p.kind.GroupKind) {
		return
	}
	if l.matcher.fields != nil || l.matcher.predicate != nil {
		l.kinds = append(l.kinds, p.kind)
	}
	if p.kind == ClusterKind {
		// The cluster's object is made from its status.
		c.read(cache.ClusterStatusChanged, cache.Kind{})
		l.sources = append(l.sources, source{cluster: c, kind: p.kind, keep: l.residue(p, -1)})
		return
	}
	asked, p := l.namespacesOf(c, p)
	if len(asked) == 0 {
		return
	}
	allowed, gap := c.listable(p.kind, asked)
	if gap != nil && gap.Reason == GapNotServed && p.optional {
		return
	}
	l.noteIn(gap, p.kind, asked, allowed)
	if len(allowed) == 0 {
		l.noteIn(c.stateGap(), p.kind, asked, nil)
		return
	}
	watched, gap := c.watched(p.kind, allowed)
	l.noteIn(gap, p.kind, allowed, watched)
	byPods := (l.picksByHealth() || l.matcher.filter.Nodes != nil) && c.isWorkload(p.kind.GroupKind, l.namedNamespaces())
	for _, namespace := range watched {
		l.addNamespace(c, p, namespace, byPods)
	}
}

// addNamespace adds a part's objects in one namespace, or in all given none.
// ByPods says that they are workloads, and picked by what they run.
func (l *List) addNamespace(c Cluster, p part, namespace string, byPods bool) {
	t, gap := c.table(p.kind, namespace)
	if p.optional && gap != nil && (gap.Reason == GapNotServed || gap.Reason == GapForbidden && p.kind.Watch == kinds.OptIn) {
		return
	}
	l.noteIn(gap, p.kind, []string{namespace}, nil)
	if t == nil {
		return
	}
	if byPods {
		l.notePodGaps(c, p.kind, namespace)
		if l.picksByHealth() {
			l.noteControllerGaps(c, p.kind, t, namespace)
		}
	}
	l.addSources(source{cluster: c, kind: p.kind, table: t, in: cache.Range{Term: p.in.Term, Namespace: namespace}}, p)
}

// picksByHealth reports whether a workload's health decides if it is in the list.
func (l *List) picksByHealth() bool { return l.matcher.filter.Health != nil || l.scope.judgesPods }

// notePodGaps notes what is not known of the pods by which workloads of a kind are picked.
func (l *List) notePodGaps(c Cluster, kind *kinds.Kind, namespace string) {
	asked := []string{namespace}
	allowed, gap := c.listable(kinds.Pod, asked)
	l.noteIn(gap, kind, asked, allowed)
	for _, through := range []*kinds.Kind{kinds.Pod, usualChild(kind)} {
		if through != nil {
			_, gap = c.table(through, namespace)
			l.noteIn(gap, kind, asked, nil)
		}
	}
}

// namespacesOf returns the namespaces in which to look for a part, and the
// part itself, narrowed if it is of namespaces.
func (l *List) namespacesOf(c Cluster, p part) ([]string, part) {
	asked := confine(l.namedNamespaces(), p.in.Namespace)
	served, known := c.served(p.kind)
	switch {
	case asked == nil:
		return everywhere, p
	case p.kind == kinds.Namespace:
		keep := p.keep
		p.keep = func(o Object) bool { return inSet(asked, o.Name) && (keep == nil || keep(o)) }
		return everywhere, p
	case known && !served.Namespaced:
		return nil, p
	default:
		// No namespace is called "", which a range would read as all of them.
		return slices.DeleteFunc(slices.Clone(asked), func(namespace string) bool { return namespace == "" }), p
	}
}

// addSources adds the narrowest ranges that hold the part's matches within s.
func (l *List) addSources(s source, p part) {
	if !l.v.spend(costList) {
		return
	}
	choices := l.matcher.choicesFor(p.kind)
	if s.keys = l.keysOf(s, p); s.keys != nil || s.in.Term != "" || len(choices) == 0 {
		s.keep = l.residue(p, -1)
		l.sources = append(l.sources, s)
		return
	}
	best, least := 0, s.table.Count(cache.Range{})
	for i, terms := range choices {
		if !l.v.spend(costList * len(terms)) {
			return
		}
		if len(choices) == 1 {
			break
		}
		size := 0
		for _, term := range terms {
			size += s.countUpTo(cache.Range{Term: term, Namespace: s.in.Namespace}, least)
		}
		if size < least {
			best, least = i, size
		}
	}
	s.keep = l.residue(p, best)
	for _, term := range choices[best] {
		s.in.Term = term
		l.sources = append(l.sources, s)
	}
}

// keysOf returns the only keys that can match in s, in order, or nil if any can.
func (l *List) keysOf(s source, p part) []cache.Key {
	if p.keys != nil {
		keys := slices.Clone(p.keys)
		slices.SortFunc(keys, cache.Key.Compare)
		return slices.Compact(keys)
	}
	names := l.matcher.filter.Names
	if served, _ := s.cluster.served(s.kind); names == nil || len(names) > maxKeyLookups || served.Namespaced && s.in.Namespace == "" {
		return nil
	}
	keys := make([]cache.Key, len(names))
	for i, name := range names {
		keys[i] = cache.Key{Namespace: s.in.Namespace, Name: name}
	}
	return keys
}

// residue returns what remains to check of each record once the index has
// answered one of the choices, or nil if nothing does.
func (l *List) residue(p part, answered int) func(Object) bool {
	var checks []func(Object) bool
	for i, terms := range l.matcher.choicesFor(p.kind) {
		if i != answered {
			checks = append(checks, func(o Object) bool {
				return slices.ContainsFunc(terms, func(term string) bool { return cache.Range{Term: term}.Holds(o.Record) })
			})
		}
	}
	if p.keep != nil {
		checks = append(checks, p.keep)
	}
	if checks = append(checks, l.matcher.checks...); len(checks) == 0 {
		return nil
	}
	return func(o Object) bool {
		for _, holds := range checks {
			if !holds(o) {
				return false
			}
		}
		return true
	}
}
