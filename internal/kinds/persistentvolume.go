package kinds

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// PersistentVolume is the built-in kind of the core group.
var PersistentVolume = builtIn(Kind{
	GroupKind: cache.Kind{Kind: "PersistentVolume"},
	Version:   "v1", Resource: "persistentvolumes",
	Traits:   Standard,
	RefersTo: []cache.Kind{StorageClass.GroupKind},
}, Rules[*corev1.PersistentVolume]{
	HotFields: func(v *corev1.PersistentVolume, r *cache.Record) {
		r.Status = phaseOrTerminating(v, string(v.Status.Phase))
	},
	Health: volumeHealth,
	Refs: func(v *corev1.PersistentVolume, refs *RefList) {
		refs.Add(ProvisionedBy, StorageClass, StorageClassOf(v, v.Spec.StorageClassName))
	},
})

func volumeHealth(v *corev1.PersistentVolume) HealthStatus {
	switch v.Status.Phase {
	case corev1.VolumeFailed:
		return HealthStatus{"Failed", cache.Degraded, explain("Reclaiming the volume failed", cmp.Or(v.Status.Message, v.Status.Reason))}
	case corev1.VolumeReleased:
		return HealthStatus{"Released", cache.Suspended, "Its claim is gone, and it has not been reclaimed"}
	case corev1.VolumeAvailable, corev1.VolumeBound:
		return HealthStatus{}
	default:
		return inProgress("Not yet available")
	}
}

// phaseOrTerminating is the STATUS column of volumes and claims.
func phaseOrTerminating(o Object, phase string) string {
	if o.GetDeletionTimestamp() != nil {
		return terminating
	}
	return phase
}
