package view

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Children is the objects that o owns, of the kinds that the filter, which may
// be nil, names. Otherwise they are of the default kinds, except events.
func (o Object) Children(filter *Filter) Scope {
	s := o.edge("children", func(c Cluster) ([]part, []Gap) {
		found, gaps := c.kindsFor(filter)
		return o.childParts(found, filter.namesKinds()), gaps
	})
	// A namespaced object can own only objects of its own namespace.
	s.namespace = o.Namespace
	s.nested, s.anyKind, s.findsWorkloads = true, true, !filter.namesKinds()
	return s
}

// childParts returns where o's children of these kinds are. Named says that the caller chose the kinds.
func (o Object) childParts(among []*kinds.Kind, named bool) (parts []part) {
	controlled := o.controlledRange()
	owned := cache.Range{Term: cache.OwnerTerm(o.UID), Namespace: o.Namespace}
	// An object may list one owner twice, and is still one child.
	uncontrolled := func(child Object) bool { return !controlled.Holds(child.Record) }
	for _, kind := range among {
		if named || kind != kinds.Event {
			parts = append(parts,
				part{kind: kind, in: controlled, optional: !named},
				part{kind: kind, in: owned, keep: uncontrolled, optional: !named})
		}
	}
	return parts
}
