// Package edges leads from one object to others: its owners and what it owns, what it
// refers to or selects, and the reverse. An edge to many objects is a [scopes.Scope].
package edges

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// To returns the scope of some parts of o's cluster, as the far end of one of o's edges.
func To(o view.Object, name string, parts ...scopes.Part) scopes.Scope {
	return lazy(o, name, scopes.Fixed(parts...))
}

// lazy is [To] for parts that take work to find, which is left until the scope is planned.
func lazy(o view.Object, name string, parts func(view.Cluster) ([]scopes.Part, []view.Gap)) scopes.Scope {
	return scopes.Scope{Name: name + "/" + o.UID, Cluster: o.Cluster.Name(), Parts: parts}
}

// Namespace returns the object's namespace, or nil if it has none.
func Namespace(o view.Object) (*view.Object, error) {
	if o.Namespace == "" {
		return nil, nil
	}
	return o.Cluster.Follow(kinds.Namespace, cache.Key{Name: o.Namespace}, "")
}

// Node returns the node that a pod is bound to, or nil.
func Node(pod view.Object) (*view.Object, error) {
	if pod.Node == "" {
		return nil, nil
	}
	return pod.Cluster.Follow(kinds.Node, cache.Key{Name: pod.Node}, "")
}

// Owner returns one of the object's owners, or nil if it is gone or owner is nil.
func Owner(o view.Object, owner *cache.Owner) (*view.Object, error) {
	if owner == nil {
		return nil, nil
	}
	kind, key := o.OwnerKey(owner)
	return o.Cluster.Follow(kind, key, owner.UID)
}

// Controlled is the objects of a kind that o controls directly, such as a Deployment's ReplicaSets.
func Controlled(o view.Object, kind *kinds.Kind) scopes.Scope {
	return To(o, "controlled "+kind.Kind, scopes.Part{Kind: kind, In: o.ControlledRange()})
}

// Children is the objects of any kind that o owns. Events are left out unless the filter names them.
func Children(o view.Object) scopes.Scope {
	s := To(o, "children")
	// A namespaced object can own only objects of its own namespace.
	s.Namespace = o.Namespace
	return scopes.AnyKind(s, func(among []*kinds.Kind, named bool) []scopes.Part { return childParts(o, among, named) })
}

// childParts returns where o's children of these kinds are. Named says that the caller chose the kinds.
func childParts(o view.Object, among []*kinds.Kind, named bool) (parts []scopes.Part) {
	controlled := o.ControlledRange()
	owned := cache.Range{Term: cache.OwnerTerm(o.UID), Namespace: o.Namespace}
	// An object may list one owner twice, and is still one child.
	uncontrolled := func(child view.Object) bool { return !controlled.Holds(child.Record) }
	for _, kind := range among {
		if named || kind != kinds.Event {
			parts = append(parts,
				scopes.Part{Kind: kind, In: controlled, Optional: !named},
				scopes.Part{Kind: kind, In: owned, Where: view.Func(uncontrolled), Optional: !named})
		}
	}
	return parts
}
