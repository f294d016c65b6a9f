package model

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
)

// Quantity is an amount as Kubernetes writes it, and as a number.
type Quantity struct{ q apiresource.Quantity }

func newQuantity(_ *resource, q *apiresource.Quantity) *Quantity {
	if q == nil {
		return nil
	}
	return &Quantity{*q}
}

// Text returns the canonical form. It works on a copy, as a quantity caches its text.
func (m Quantity) Text() string { return m.q.String() }

// Value returns the nearest number that JSON can hold. It goes through decimal
// text, since the library's own conversion makes 0.7000000000000001 of 700m.
func (m Quantity) Value() float64 {
	digits, exponent := m.q.AsCanonicalBytes(nil)
	// The text is well formed, and one out of range comes back as an infinity.
	value, _ := strconv.ParseFloat(string(digits)+"e"+strconv.Itoa(int(exponent)), 64)
	return finite(value)
}

// ResourceAmount is the amount of one resource.
type ResourceAmount struct {
	Name string
	Quantity
}

// ResourceList is the amounts of several resources.
type ResourceList struct{ list corev1.ResourceList }

func newResourceList(_ *resource, list corev1.ResourceList) *ResourceList {
	return &ResourceList{list}
}

// CPU returns the cores, if they are stated.
func (m *ResourceList) CPU() *float64 { return amount(m.list, corev1.ResourceCPU) }

// Memory returns the bytes of memory, if they are stated.
func (m *ResourceList) Memory() *float64 { return amount(m.list, corev1.ResourceMemory) }

// EphemeralStorage returns the bytes of scratch space, if they are stated.
func (m *ResourceList) EphemeralStorage() *float64 {
	return amount(m.list, corev1.ResourceEphemeralStorage)
}

// Storage returns the bytes of a volume, if they are stated.
func (m *ResourceList) Storage() *float64 { return amount(m.list, corev1.ResourceStorage) }

// Pods returns the number of pods, if it is stated.
func (m *ResourceList) Pods() *float64 { return amount(m.list, corev1.ResourcePods) }

// Value returns the amount of any resource, if it is stated.
func (m *ResourceList) Value(name string) *float64 { return amount(m.list, corev1.ResourceName(name)) }

// Items returns every stated resource, by name.
func (m *ResourceList) Items() []*ResourceAmount {
	return eachEntry(m.list, func(name corev1.ResourceName, q apiresource.Quantity) *ResourceAmount {
		return &ResourceAmount{string(name), Quantity{q}}
	})
}

func quantityOf(list corev1.ResourceList, name corev1.ResourceName) *Quantity {
	if q, ok := list[name]; ok {
		return &Quantity{q}
	}
	return nil
}

func amount(list corev1.ResourceList, name corev1.ResourceName) *float64 {
	if q := quantityOf(list, name); q != nil {
		return new(q.Value())
	}
	return nil
}
