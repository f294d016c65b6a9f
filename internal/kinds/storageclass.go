package kinds

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// StorageClass is the built-in kind of the storage.k8s.io group.
var StorageClass = builtIn(Kind{
	GroupKind: cache.Kind{Group: storagev1.GroupName, Kind: "StorageClass"},
	Version:   "v1", Resource: "storageclasses",
	Traits: Standard,
}, Rules[*storagev1.StorageClass]{})

// StorageClassOf returns the class of a claim or volume. Kubernetes still lets
// the beta annotation override the field.
func StorageClassOf(o Object, field string) string {
	if class, ok := o.GetAnnotations()[corev1.BetaStorageClassAnnotation]; ok {
		return class
	}
	return field
}
