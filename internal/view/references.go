package view

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Reference is an edge as the object that it starts from states it. Its target need not exist.
type Reference struct {
	From Object
	kinds.Ref
	// target is set where the target has been listed already.
	target *Object
}

// To identifies the target.
func (r Reference) To() Ref { return Ref{r.From.Cluster.Name(), r.Kind, r.Key} }

// Object returns the target. It returns nil if there is none, and an error if that cannot be known.
func (r Reference) Object() (*Object, error) {
	if r.target != nil {
		return r.target, nil
	}
	return r.From.Cluster.follow(kinds.Of(r.Kind), r.Key, r.targetUID())
}

// Missing reports whether the target does not exist, or is nil if that cannot be known.
func (r Reference) Missing() *bool {
	target, err := r.Object()
	if err != nil {
		return nil
	}
	missing := target == nil
	return &missing
}

// References returns what the object's spec refers to by name.
func (o Object) References() []Reference {
	if !o.Kind.RefersToAny && len(o.Kind.RefersTo) == 0 || !o.View().spend(costItem) {
		return nil
	}
	refs := o.Kind.Refs(o.Decode())
	references := make([]Reference, len(refs))
	for i, ref := range refs {
		references[i] = Reference{From: o, Ref: ref}
	}
	return references
}

// Follow returns the first object that o refers to, of a kind or with nil of any. It returns nil if there is none.
func (o Object) Follow(kind *kinds.Kind) (*Object, error) {
	for _, r := range o.References() {
		if kind == nil || r.Kind == kind.GroupKind {
			return r.Object()
		}
	}
	return nil, nil
}

// Linked is the objects of a kind at the far end of o's edges to that kind,
// whichever of the two states them.
func (o Object) Linked(kind *kinds.Kind) Scope {
	switch {
	case o.Kind == kinds.Namespace:
		return All(kind).In(o)
	case kind == kinds.Pod && (o.Kind.SelectsPods || o.hasUsage()):
		return o.Pods()
	case kind.SelectsPods && (o.Kind == kinds.Pod || o.IsWorkload()):
		return o.Selectors(kind)
	case slices.Contains(o.Kind.RefersTo, kind.GroupKind):
		return o.Referenced(kind)
	default:
		return o.Referrers(kind)
	}
}

// LinkedWorkloads is [Object.Linked] for the top-level workloads of every kind.
func (o Object) LinkedWorkloads() Scope {
	switch {
	case o.Kind == kinds.Namespace:
		return Workloads().In(o)
	case o.Kind.SelectsPods:
		return o.SelectedWorkloads()
	default:
		return o.ReferringWorkloads()
	}
}

// Referenced is the objects of a kind that o refers to, as far as they exist.
func (o Object) Referenced(kind *kinds.Kind) Scope {
	return o.edge("referenced "+kind.Kind, func(Cluster) (parts []part, _ []Gap) {
		references := slices.DeleteFunc(o.References(), func(r Reference) bool { return r.Kind != kind.GroupKind })
		keep := func(target Object) bool {
			return slices.ContainsFunc(references, func(r Reference) bool { return leadsTo(r.Ref, target) })
		}
		for _, r := range references {
			i := slices.IndexFunc(parts, func(p part) bool { return p.in.Namespace == r.Namespace })
			if i < 0 {
				i, parts = len(parts), append(parts, part{kind: kind, in: cache.Range{Namespace: r.Namespace}, keep: keep})
			}
			parts[i].keys = append(parts[i].keys, r.Key)
		}
		return parts, nil
	})
}

func leadsTo(ref kinds.Ref, target Object) bool {
	return ref.Kind == target.Kind.GroupKind && ref.Key == *target.Key && (ref.UID == "" || ref.UID == target.UID || target.mirrors(ref))
}

func (o Object) refersTo(target Object) bool {
	return slices.ContainsFunc(o.References(), func(r Reference) bool { return leadsTo(r.Ref, target) })
}

// Referrers is the objects of a kind that refer to o.
func (o Object) Referrers(kind *kinds.Kind) Scope {
	s := o.edge("referring "+kind.Kind, func(Cluster) ([]part, []Gap) { return []part{o.referrers(kind)}, nil })
	s.order = defaultOrder(kind)
	return s
}

func (o Object) referrers(kind *kinds.Kind) part {
	p := part{kind: kind, in: cache.Range{Term: kinds.RefTerm(o.Kind.GroupKind, *o.Key), Namespace: o.Namespace}}
	if kind == kinds.Event || kind == kinds.EndpointSlice {
		// These state a UID, and so may mean an earlier holder of the name.
		p.keep = func(referrer Object) bool { return referrer.refersTo(o) }
		// They alone may also refer across namespaces.
		if o.Cluster.perNamespace(kind) == nil && o.Cluster.mayList(kind, "") {
			p.in.Namespace = ""
		}
	}
	return p
}

// workloadsEdge is [Object.edge] for one that leads to workloads of any kind, in o's namespace if it has one.
func (o Object) workloadsEdge(name string, parts func(Cluster) ([]part, []Gap)) Scope {
	s := o.edge(name, parts)
	s.namespace, s.findsWorkloads = o.Namespace, true
	return s
}

// ReferringWorkloads is the top-level workloads whose pod template refers to o.
func (o Object) ReferringWorkloads() Scope {
	return o.workloadsEdge("referring workloads", func(c Cluster) ([]part, []Gap) {
		parts, gaps := Workloads().parts(c)
		for i, p := range parts {
			parts[i].in = o.referrers(p.kind).in
			parts[i].keep = func(w Object) bool { return w.workloadController() == nil }
		}
		return parts, gaps
	})
}

// SelectedWorkloads is the top-level workloads whose pods o's selector would match.
func (o Object) SelectedWorkloads() Scope {
	return o.workloadsEdge("selected workloads", func(c Cluster) ([]part, []Gap) {
		selector, ok := o.Kind.PodSelector(o.Decode())
		if !ok {
			return nil, nil
		}
		parts, gaps := Workloads().parts(c)
		for i := range parts {
			parts[i].in.Namespace = o.Namespace
			parts[i].keep = both(parts[i].keep, func(w Object) bool {
				podLabels, ok := w.podLabels()
				return ok && selector.Matches(podLabels)
			})
		}
		return parts, gaps
	})
}

// Selectors is the objects of a kind whose selector matches o, a pod, or would match the pods of o, a workload.
func (o Object) Selectors(kind *kinds.Kind) Scope {
	return o.edge("selecting "+kind.Kind, func(Cluster) ([]part, []Gap) { return o.selectors(kind), nil })
}

func (o Object) selectors(kind *kinds.Kind) []part {
	podLabels, ok := o.podLabels()
	if !ok {
		return nil
	}
	p := part{kind: kind, in: cache.Range{Term: kinds.AnySelector, Namespace: o.Namespace}}
	p.keep = func(candidate Object) bool {
		selector, ok := kind.PodSelector(candidate.Decode())
		return ok && selector.Matches(podLabels)
	}
	parts := []part{p}
	for key, value := range podLabels {
		p.in.Term = kinds.SelectorTerm(key, value)
		parts = append(parts, p)
	}
	return parts
}

// podLabels returns the labels of a pod, or of a workload's template.
func (o Object) podLabels() (labels.Set, bool) {
	if o.Kind == kinds.Pod {
		return maps.Collect(o.Labels()), true
	}
	if template := o.Kind.PodTemplate(o.Decode()); template != nil {
		return template.Labels, true
	}
	return nil, false
}
