package kinds

import "github.com/fleetgraph/fleetgraph/cache"

// maxControlDepth bounds a walk along controller references, which may form a loop.
// Real chains are three long: an operator's kind, a Deployment, a ReplicaSet.
const maxControlDepth = 6

// TopWorkload follows controller references up from an object of the given kind.
// It returns the last object reached, which may be the one it started from, and
// that object's controller if the walk ended because find could not return it.
//
// The function controller returns an object's controller if that is a workload.
// The function find returns the object that a controller reference names.
func TopWorkload[T any](
	kind *Kind, object T, controller func(T) *cache.Owner, find func(child T, owner *cache.Owner) (T, bool),
) (top T, missing *cache.Owner) {
	isPod := kind == Pod
	for range maxControlDepth {
		owner := controller(object)
		// A ReplicaSet runs only pods, so the pods of a workload that it controls are not its own.
		if owner == nil || !isPod && owner.GroupKind() == ReplicaSet.GroupKind {
			break
		}
		parent, found := find(object, owner)
		if !found {
			return object, owner
		}
		object, isPod = parent, false
	}
	return object, nil
}
