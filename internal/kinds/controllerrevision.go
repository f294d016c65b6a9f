package kinds

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// ControllerRevision is the built-in kind of the apps group: one revision of a StatefulSet or DaemonSet.
var ControllerRevision = builtIn(Kind{
	GroupKind: cache.Kind{Group: appsv1.GroupName, Kind: "ControllerRevision"},
	Version:   "v1", Resource: "controllerrevisions", Namespaced: true,
	Traits: Standard | DerivedNames,
}, Rules[*appsv1.ControllerRevision]{})
