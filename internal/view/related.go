package view

import (
	"cmp"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// The limits of a walk.
const (
	MaxRelatedDepth   = 10
	MaxRelatedObjects = 5000
)

// Topology is what lies within a few edges of an object.
type Topology struct {
	// Objects starts with the object itself, and goes outwards.
	Objects []Object
	// Edges holds every edge of the objects that are nearer than the depth,
	// those whose target is missing or hidden too.
	Edges []Reference
	// Truncated says that the walk stopped at [MaxRelatedObjects].
	Truncated bool
	Coverage  Coverage
}

type edgeKey struct {
	from, to Ref
	relation kinds.Relation
}

type walk struct {
	Topology
	relations []kinds.Relation
	// kinds are those in which it looks for the objects that state an edge to one that it has reached.
	kinds []*kinds.Kind
	// omission is what it has not looked in so far.
	omission omission
	objects  map[Ref]bool
	edges    map[edgeKey]bool
	gaps     []Gap
}

// Related walks o's edges both ways, breadth first. It follows these
// relations, or with nil all but that of events. It finds incoming edges in
// the default kinds, and in the custom kinds of these names.
func (o Object) Related(depth int, relations []kinds.Relation, customKinds []string) (*Topology, error) {
	if depth < 0 {
		return nil, BadInput("depth is %d, but cannot be negative", depth)
	}
	if depth > MaxRelatedDepth {
		return nil, OverLimit("depth is %d, but a walk goes at most %d edges deep", depth, MaxRelatedDepth)
	}
	if err := o.View().checkKinds("customKinds", customKinds); err != nil {
		return nil, err
	}
	w := &walk{relations: relations, objects: map[Ref]bool{}, edges: map[edgeKey]bool{}}
	w.pickKinds(o, customKinds)
	w.reach(o)
	for done := 0; depth > 0 && !w.Truncated; depth-- {
		for end := len(w.Objects); done < end && !w.Truncated && o.View().Err() == nil; done++ {
			w.outwards(w.Objects[done])
			w.inwards(w.Objects[done])
		}
	}
	slices.SortFunc(w.Edges, func(a, b Reference) int {
		return cmp.Or(a.From.Ref().Compare(b.From.Ref()), cmp.Compare(a.Relation, b.Relation), a.To().Compare(b.To()))
	})
	w.Coverage = CoverageOf(w.gaps, w.omission.gaps())
	return &w.Topology, o.View().Err()
}

func (w *walk) pickKinds(start Object, names []string) {
	c := start.Cluster
	named, gaps := c.namedKinds(names)
	namespaces := confine(nil, start.Namespace)
	gap := c.watchControlled(namespaces)
	if gap != nil {
		gaps = append(gaps, *gap)
	}
	w.kinds, w.gaps = c.defaultKinds(namespaces), gaps
	for _, kind := range named {
		if !slices.ContainsFunc(w.kinds, func(k *kinds.Kind) bool { return k.GroupKind == kind.GroupKind }) {
			w.kinds = append(w.kinds, kind)
		}
	}
	w.omission = omission{namespaces: namespaces, namespaced: true, named: names, argument: "customKinds"}
}

func (w *walk) follows(relation kinds.Relation) bool {
	if w.relations == nil {
		return relation != kinds.Concerns
	}
	return slices.Contains(w.relations, relation)
}

// reach adds an object, and reports whether the walk has it.
func (w *walk) reach(o Object) bool {
	if w.objects[o.Ref()] {
		return true
	}
	if len(w.Objects) >= MaxRelatedObjects {
		w.Truncated = true
		return false
	}
	o.View().spend(costItem)
	w.objects[o.Ref()], w.Objects = true, append(w.Objects, o)
	return true
}

func (w *walk) link(r Reference) {
	if key := (edgeKey{r.From.Ref(), r.To(), r.Relation}); !w.edges[key] {
		w.edges[key], w.Edges = true, append(w.Edges, r)
	}
}

// between is the edge between two objects that are at hand.
func between(from Object, relation kinds.Relation, to Object) Reference {
	return Reference{From: from, Ref: kinds.Ref{Relation: relation, Kind: to.Kind.GroupKind, Key: *to.Key}, target: &to}
}

// each visits a scope's objects in order, so that a walk always gives the same answer.
func (w *walk) each(l *List, visit func(Object)) {
	w.gaps = CoverageOf(w.gaps, l.gaps()).Gaps
	for _, o := range slices.SortedFunc(l.All(), func(a, b Object) int { return a.Ref().Compare(b.Ref()) }) {
		visit(o)
	}
}

// outwards follows the edges that o itself states.
func (w *walk) outwards(o Object) {
	references := o.References()
	for _, owner := range o.Owners {
		kind := kinds.Of(owner.GroupKind())
		references = append(references, Reference{From: o, Ref: kinds.Ref{
			Relation: kinds.OwnedBy, Kind: kind.GroupKind, Key: o.ownerKey(kind, owner), UID: owner.UID,
		}})
	}
	if o.Node != "" {
		references = append(references, Reference{From: o, Ref: kinds.Ref{
			Relation: kinds.RunsOn, Kind: kinds.Node.GroupKind, Key: cache.Key{Name: o.Node},
		}})
	}
	for _, r := range references {
		if !w.follows(r.Relation) {
			continue
		}
		target, gap := o.Cluster.get(kinds.Of(r.Kind), r.Key, r.targetUID())
		if gap != nil {
			w.gaps = append(w.gaps, *gap)
		}
		if r.target = target; target == nil || w.reach(*target) {
			w.link(r)
		}
	}
	if o.Kind.SelectsPods && w.follows(kinds.Selects) {
		w.each(o.list(o.Pods()), func(pod Object) {
			if w.reach(pod) {
				w.link(between(o, kinds.Selects, pod))
			}
		})
	}
}

// inwards follows the edges that other objects state.
func (w *walk) inwards(o Object) {
	from := func(relation kinds.Relation, scope Scope) {
		if w.follows(relation) {
			w.each(o.list(scope), func(other Object) {
				if w.reach(other) {
					w.link(between(other, relation, o))
				}
			})
		}
	}
	// A custom object can have o as its owner, or use it in a pod template.
	if w.follows(kinds.OwnedBy) || w.follows(kinds.Uses) && slices.Contains(kinds.Custom(cache.Kind{}).RefersTo, o.Kind.GroupKind) {
		w.omission.clusters = []Cluster{o.Cluster}
		w.omission.namespaced = w.omission.namespaced && o.Namespace != ""
	}
	from(kinds.OwnedBy, o.edge("children", fixedParts(o.childParts(w.kinds, false)...)))
	if o.Kind == kinds.Node {
		from(kinds.RunsOn, o.Pods())
	}
	for _, kind := range w.kinds {
		if kind.SelectsPods && o.Kind == kinds.Pod {
			from(kinds.Selects, o.Selectors(kind))
		}
		if (kind.RefersToAny || slices.Contains(kind.RefersTo, o.Kind.GroupKind)) && (kind != kinds.Event || w.follows(kinds.Concerns)) {
			w.referrers(o, kind)
		}
	}
}

func (w *walk) referrers(o Object, kind *kinds.Kind) {
	p := o.referrers(kind)
	p.optional = true
	w.each(o.list(o.edge("referring", fixedParts(p))), func(referrer Object) {
		for _, r := range referrer.References() {
			if r.target = &o; leadsTo(r.Ref, o) && w.follows(r.Relation) && w.reach(referrer) {
				w.link(r)
			}
		}
	})
}
