package kinds

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// LimitRange is the built-in kind of the core group.
var LimitRange = builtIn(Kind{
	GroupKind: cache.Kind{Kind: "LimitRange"},
	Version:   "v1", Resource: "limitranges", Namespaced: true,
	Traits: Standard,
}, Rules[*corev1.LimitRange]{})
