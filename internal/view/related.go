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
	objects   map[Ref]bool
	edges     map[edgeKey]bool
	gaps      []Gap
}

// Related walks o's edges both ways, breadth first. It follows these
// relations, or with nil all but that of events.
func (o Object) Related(depth int, relations []kinds.Relation) (*Topology, error) {
	if depth < 0 {
		return nil, BadInput("depth is %d, but cannot be negative", depth)
	}
	if depth > MaxRelatedDepth {
		return nil, OverLimit("depth is %d, but a walk goes at most %d edges deep", depth, MaxRelatedDepth)
	}
	w := &walk{relations: relations, objects: map[Ref]bool{}, edges: map[edgeKey]bool{}}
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
	w.Coverage = CoverageOf(w.gaps)
	return &w.Topology, o.View().Err()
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
	w.gaps = CoverageOf(w.gaps, l.gaps).Gaps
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
		target, gap := o.Cluster.get(kinds.Of(r.Kind), r.Key, r.UID)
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
	from(kinds.OwnedBy, o.Children(nil))
	if o.Kind == kinds.Node {
		from(kinds.RunsOn, o.Pods())
	}
	candidates, _ := o.Cluster.kindsFor(nil)
	for _, kind := range candidates {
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
