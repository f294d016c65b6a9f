package kinds

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Role is the built-in kind of the rbac.authorization.k8s.io group.
var Role = builtIn(Kind{
	GroupKind: cache.Kind{Group: rbacv1.GroupName, Kind: "Role"},
	Version:   "v1", Resource: "roles", Namespaced: true,
	Traits: RBAC,
}, Rules[*rbacv1.Role]{})
