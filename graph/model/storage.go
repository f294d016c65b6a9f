package model

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// Size returns what the claim asks for.
func (m *PersistentVolumeClaim) Size() *Quantity {
	return quantityOf(m.src().Spec.Resources.Requests, corev1.ResourceStorage)
}

// StorageClassName names the claim's class.
func (m *PersistentVolumeClaim) StorageClassName() *string {
	return optional(kinds.StorageClassOf(m.src(), *orZero(m.src().Spec.StorageClassName)))
}

// Size returns the volume's size.
func (m *PersistentVolume) Size() *Quantity {
	return quantityOf(m.src().Spec.Capacity, corev1.ResourceStorage)
}

// StorageClassName names the volume's class.
func (m *PersistentVolume) StorageClassName() *string {
	return optional(kinds.StorageClassOf(m.src(), m.src().Spec.StorageClassName))
}

// Type names the volume's source.
func (m *PersistentVolume) Type() *string { return chosenSource(m.src().Spec.PersistentVolumeSource) }

// IsDefault reports whether either of Kubernetes' annotations marks the class as a default.
func (m *StorageClass) IsDefault() bool {
	annotations := m.src().Annotations
	return annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

// DefaultStorageClass returns the registered class. Without one it chooses as the
// API server does: the newest default, and of those the first by name.
func (m *Cluster) DefaultStorageClass() (*StorageClass, error) {
	if name := m.obj.Cluster.Config().DefaultStorageClass; name != "" {
		return m.StorageClass(name)
	}
	classes, err := listing.New(m.obj.View(), listing.Request{Scope: scopes.All(kinds.StorageClass).In(m.obj)})
	if err != nil {
		return nil, err
	}
	var chosen *StorageClass
	for o := range classes.All() {
		class := NewStorageClass(o)
		if class.IsDefault() && (chosen == nil || cmp.Or(cmp.Compare(chosen.obj.Created, o.Created), cmp.Compare(o.Name, chosen.obj.Name)) < 0) {
			chosen = class
		}
	}
	if gaps := classes.Coverage().Gaps; chosen == nil && len(gaps) > 0 {
		return nil, gaps[0].Err()
	}
	return chosen, nil
}
