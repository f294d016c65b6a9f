package kinds

import (
	"cmp"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// EndpointSlice is the built-in kind of the discovery.k8s.io group.
var EndpointSlice = builtIn(Kind{
	GroupKind: cache.Kind{Group: discoveryv1.GroupName, Kind: "EndpointSlice"},
	Version:   "v1", Resource: "endpointslices", Namespaced: true,
	Traits:   Standard | DerivedNames | CrossNamespaceRefs,
	RefersTo: []cache.Kind{Pod.GroupKind, Service.GroupKind},
}, Rules[*discoveryv1.EndpointSlice]{Refs: endpointSliceRefs})

func endpointSliceRefs(slice *discoveryv1.EndpointSlice, refs *RefList) {
	refs.Add(Backs, Service, slice.Labels[discoveryv1.LabelServiceName])
	for _, endpoint := range slice.Endpoints {
		if target := endpoint.TargetRef; target != nil && target.GroupVersionKind().GroupKind() == Pod.GroupKind {
			key := cache.Key{Namespace: cmp.Or(target.Namespace, slice.Namespace), Name: target.Name}
			refs.AddRef(Ref{Relation: RoutesTo, Kind: Pod.GroupKind, Key: key, UID: string(target.UID)})
		}
	}
}
