package model

import (
	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
)

// Quota is one cap of a resource quota.
type Quota struct {
	Name       string
	Hard, Used *Quantity
	Percent    *float64
}

// Quotas returns each cap beside what is taken of it, by name.
func (m *ResourceQuota) Quotas() []*Quota {
	hard, used := m.src().Spec.Hard, m.src().Status.Used
	return eachEntry(hard, func(name corev1.ResourceName, limit apiresource.Quantity) *Quota {
		return &Quota{string(name), &Quantity{limit}, quantityOf(used, name), percent(amount(used, name), amount(hard, name))}
	})
}
