package edges

import (
	"cmp"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/discovery"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// The limits of [Related].
const (
	maxRelatedDepth   = 10
	maxRelatedObjects = 5000
)

// Topology is the objects within a few edges of one object.
type Topology struct {
	// Objects starts with the object itself, and goes outwards.
	Objects []view.Object
	// Edges holds every edge of the objects that are nearer than the depth,
	// including those whose target is missing or hidden.
	Edges []Reference
	// Truncated says that the walk stopped at the limit on objects.
	Truncated bool
	Coverage  view.Coverage
}

type edgeKey struct {
	from, to view.Ref
	relation kinds.Relation
}

// walk is the state of one call of [Related].
type walk struct {
	Topology
	relations []kinds.Relation
	// kinds are those in which it looks for incoming edges.
	kinds []*kinds.Kind
	// omission describes the kinds that it has not looked in so far.
	omission discovery.Omission
	objects  map[view.Ref]bool
	edges    map[edgeKey]bool
	gaps     []view.Gap
}

// Related walks o's edges both ways, breadth first. It follows the given
// relations, or with nil all but that of events. It finds incoming edges in
// the default kinds, and in the named custom kinds.
func Related(o view.Object, depth int, relations []kinds.Relation, customKinds []string) (*Topology, error) {
	if depth < 0 {
		return nil, view.BadInput("depth is %d, but cannot be negative", depth)
	}
	if depth > maxRelatedDepth {
		return nil, view.OverLimit("depth is %d, but a walk goes at most %d edges deep", depth, maxRelatedDepth)
	}
	if err := discovery.CheckNames(o.View(), "customKinds", customKinds); err != nil {
		return nil, err
	}
	w := &walk{relations: relations, objects: map[view.Ref]bool{}, edges: map[edgeKey]bool{}}
	w.chooseKinds(o, customKinds)
	w.addObject(o)
	for done := 0; depth > 0 && !w.Truncated; depth-- {
		for end := len(w.Objects); done < end && !w.Truncated && !o.View().Stopped(); done++ {
			w.followOutgoing(w.Objects[done])
			w.followIncoming(w.Objects[done])
		}
	}
	slices.SortFunc(w.Edges, func(a, b Reference) int {
		return cmp.Or(a.From.Ref().Compare(b.From.Ref()), cmp.Compare(a.Relation, b.Relation), a.To().Compare(b.To()))
	})
	w.Coverage = view.CoverageOf(w.gaps, w.omission.Gaps())
	return &w.Topology, o.View().Err()
}

func (w *walk) chooseKinds(start view.Object, names []string) {
	c, namespaces := start.Cluster, sorted.Narrow(nil, start.Namespace)
	named, gaps := discovery.NamedKinds(c, names)
	w.gaps = c.WatchForWorkloads(namespaces).AppendTo(gaps)
	w.kinds = discovery.DefaultKinds(c, namespaces)
	for _, kind := range named {
		if !slices.ContainsFunc(w.kinds, func(k *kinds.Kind) bool { return k.GroupKind == kind.GroupKind }) {
			w.kinds = append(w.kinds, kind)
		}
	}
	w.omission = discovery.Omission{Namespaces: namespaces, Namespaced: true, Named: names, Argument: "customKinds"}
}

func (w *walk) follows(relation kinds.Relation) bool {
	if w.relations == nil {
		return relation != kinds.Concerns
	}
	return slices.Contains(w.relations, relation)
}

// addObject adds an object if it is new, and reports whether the walk has it.
func (w *walk) addObject(o view.Object) bool {
	if w.objects[o.Ref()] {
		return true
	}
	if len(w.Objects) >= maxRelatedObjects {
		w.Truncated = true
		return false
	}
	o.View().Spend(view.CostItem)
	w.objects[o.Ref()], w.Objects = true, append(w.Objects, o)
	return true
}

func (w *walk) addEdge(r Reference) {
	if key := (edgeKey{r.From.Ref(), r.To(), r.Relation}); !w.edges[key] {
		w.edges[key], w.Edges = true, append(w.Edges, r)
	}
}

// between returns the edge between two objects that have been read.
func between(from view.Object, relation kinds.Relation, to view.Object) Reference {
	return Reference{From: from, Ref: kinds.Ref{Relation: relation, Kind: to.Kind.GroupKind, Key: *to.Key}, target: &to}
}

// read returns a scope's objects in order, so that a walk always gives the same answer, and records its gaps.
func (w *walk) read(v *view.View, scope scopes.Scope) []view.Object {
	plan := planner.Unfiltered(v, scope)
	w.gaps = view.CoverageOf(w.gaps, plan.Gaps()).Gaps
	return slices.SortedFunc(plan.All(), func(a, b view.Object) int { return a.Ref().Compare(b.Ref()) })
}

// followOutgoing follows the edges that o itself states.
func (w *walk) followOutgoing(o view.Object) {
	references := References(o)
	for _, owner := range o.Owners {
		kind, key := o.OwnerKey(&owner)
		references = append(references, Reference{From: o, Ref: kinds.Ref{Relation: kinds.OwnedBy, Kind: kind.GroupKind, Key: key, UID: owner.UID}})
	}
	if o.Node != "" {
		references = append(references, Reference{From: o, Ref: kinds.Ref{Relation: kinds.RunsOn, Kind: kinds.Node.GroupKind, Key: cache.Key{Name: o.Node}}})
	}
	for _, r := range references {
		if !w.follows(r.Relation) {
			continue
		}
		target, gap := o.Cluster.Find(kinds.Of(r.Kind), r.Key, r.targetUID())
		r.target, w.gaps = target, gap.AppendTo(w.gaps)
		if target == nil || w.addObject(*target) {
			w.addEdge(r)
		}
	}
	if o.Kind.SelectsPods && w.follows(kinds.Selects) {
		for _, pod := range w.read(o.View(), Pods(o)) {
			if w.addObject(pod) {
				w.addEdge(between(o, kinds.Selects, pod))
			}
		}
	}
}

// followIncoming follows the edges to o that other objects state.
func (w *walk) followIncoming(o view.Object) {
	from := func(relation kinds.Relation, scope scopes.Scope) {
		if !w.follows(relation) {
			return
		}
		for _, other := range w.read(o.View(), scope) {
			if w.addObject(other) {
				w.addEdge(between(other, relation, o))
			}
		}
	}
	// A custom object can have o as its owner, or use it in a pod template.
	if w.follows(kinds.OwnedBy) || w.follows(kinds.Uses) && slices.Contains(kinds.Custom(cache.Kind{}).RefersTo, o.Kind.GroupKind) {
		w.omission.Clusters = []view.Cluster{o.Cluster}
		w.omission.Namespaced = w.omission.Namespaced && o.Namespace != ""
	}
	from(kinds.OwnedBy, To(o, "children", childParts(o, w.kinds, false)...))
	if o.Kind == kinds.Node {
		from(kinds.RunsOn, Pods(o))
	}
	for _, kind := range w.kinds {
		if kind.SelectsPods && o.Kind == kinds.Pod {
			from(kinds.Selects, selectors(o, kind))
		}
		if (kind.RefersToAny || slices.Contains(kind.RefersTo, o.Kind.GroupKind)) && (kind != kinds.Event || w.follows(kinds.Concerns)) {
			w.followReferrers(o, kind)
		}
	}
}

func (w *walk) followReferrers(o view.Object, kind *kinds.Kind) {
	part := referrers(o, kind)
	part.Optional = true
	for _, referrer := range w.read(o.View(), To(o, "referring", part)) {
		for _, r := range References(referrer) {
			r.target = &o
			if r.leadsTo(o) && w.follows(r.Relation) && w.addObject(referrer) {
				w.addEdge(r)
			}
		}
	}
}
