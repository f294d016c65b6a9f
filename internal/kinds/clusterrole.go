package kinds

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// ClusterRole is the built-in kind of the rbac.authorization.k8s.io group.
var ClusterRole = builtIn(Kind{
	GroupKind: cache.Kind{Group: rbacv1.GroupName, Kind: "ClusterRole"},
	Version:   "v1", Resource: "clusterroles",
	Traits: RBAC,
}, Rules[*rbacv1.ClusterRole]{})
