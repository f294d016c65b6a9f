package view

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Scope says which objects a list is about, before any filter.
type Scope struct {
	// name tells scopes apart in cursors.
	name string
	// cluster, namespace and the resource group confine the scope, if they are set.
	cluster, namespace, group string
	// parts returns the scope's share of one cluster, as parts that do not
	// overlap, and the gaps in what it had to read to find them.
	parts func(Cluster) ([]part, []Gap)
	// partsOfKinds, if not nil, replaces parts under a filter that names kinds.
	partsOfKinds func(Cluster, *Filter) ([]part, []Gap)
	// filtered, if not nil, returns the scope that replaces this one under a filter.
	filtered func(*Filter) Scope
	// asked is a kind that the caller named, and so may have misspelt.
	asked *kinds.Kind
	// anyKind says that it is about objects of any kind, though it looks in few custom ones unless the filter names them.
	anyKind bool
	// findsWorkloads says that its kinds include the custom workloads.
	findsWorkloads bool
	// judgesPods says that it picks workloads by their pods.
	judgesPods bool
	// nested scopes mix kinds that can hold each other, such as nodes and pods.
	nested bool
	// order applies where the caller gives none.
	order Order
}

func (s Scope) partsUnder(c Cluster, filter *Filter) ([]part, []Gap) {
	if s.partsOfKinds != nil && filter.Kinds != nil {
		return s.partsOfKinds(c, filter)
	}
	return s.parts(c)
}

// part is some of the objects of one kind in one cluster.
type part struct {
	kind *kinds.Kind
	in   cache.Range
	// keys, if not nil, names the only objects to consider.
	keys []cache.Key
	// keep, if not nil, narrows the part further.
	keep func(Object) bool
	// optional parts are of a kind that the caller did not name. They are no
	// gap where it is not served, or is one that the operator has not opted in to.
	optional bool
}

func fixedParts(parts ...part) func(Cluster) ([]part, []Gap) {
	return func(Cluster) ([]part, []Gap) { return parts, nil }
}

// All is every object of a kind. Events go by when they were last seen, latest first.
func All(kind *kinds.Kind) Scope {
	return Scope{name: kind.String(), parts: fixedParts(part{kind: kind}), order: defaultOrder(kind)}
}

// Resources is every object of a kind that the caller names.
func Resources(group, kind string) Scope {
	k := kinds.Of(cache.Kind{Group: group, Kind: kind})
	s := All(k)
	s.asked = k
	return s
}

// Clusters is every cluster.
func Clusters() Scope { return All(ClusterKind) }

// In returns the scope's share of a cluster or a namespace.
func (s Scope) In(o Object) Scope {
	s.cluster = o.Cluster.Name()
	if o.Kind == kinds.Namespace {
		s.namespace = o.Name
	}
	return s
}

// edge returns the scope of the objects at the far end of one of o's edges.
func (o Object) edge(name string, parts func(Cluster) ([]part, []Gap)) Scope {
	return Scope{name: name + "/" + o.UID, cluster: o.Cluster.Name(), parts: parts}
}

// Pods is the pods of a cluster, namespace, node or workload, or those that
// the object's selector matches.
func (o Object) Pods() Scope {
	switch {
	case o.Kind == ClusterKind || o.Kind == kinds.Namespace:
		return All(kinds.Pod).In(o)
	case o.Kind == kinds.Node:
		return o.edge("pods", fixedParts(part{kind: kinds.Pod, in: cache.Range{Term: cache.NodeTerm(o.Name)}}))
	case o.Kind.SelectsPods:
		return o.edge("pods", o.selectedPods)
	default:
		return o.edge("pods", o.controlledPods)
	}
}

func (o Object) selectedPods(Cluster) ([]part, []Gap) {
	selector, ok := o.Kind.PodSelector(o.Decode())
	if !ok {
		return nil, nil
	}
	p := part{kind: kinds.Pod, in: cache.Range{Namespace: o.Namespace}}
	p.keep = func(pod Object) bool { return selector.Matches(pod.SharedFields) }
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if terms := labelTerms(requirement); len(terms) == 1 {
			p.in.Term = terms[0]
			break
		}
	}
	return []part{p}, nil
}
