package model

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Selector returns the service's labels in the form that other kinds' selectors have.
func (m *Service) Selector() *LabelSelector {
	return selectorOfLabels(&m.resource, m.src().Spec.Selector)
}

// ServiceName names the service that the slice belongs to.
func (m *EndpointSlice) ServiceName() *string {
	return optional(m.obj.Get(discoveryv1.LabelServiceName))
}

// LoadBalancerIngress returns the ingress's addresses in the form that a service's have.
func (m *Ingress) LoadBalancerIngress() []*LoadBalancerIngress {
	return each(m.src().Status.LoadBalancer.Ingress, func(at *networkingv1.IngressLoadBalancerIngress) *LoadBalancerIngress {
		return newLoadBalancerIngress(&m.resource, &corev1.LoadBalancerIngress{IP: at.IP, Hostname: at.Hostname})
	})
}

// ServicePort returns the service's port by name or number, and nil for a resource.
func (m *IngressBackend) ServicePort() *intstr.IntOrString {
	switch service := m.src.Service; {
	case service == nil:
		return nil
	case service.Port.Name != "":
		return new(intstr.FromString(service.Port.Name))
	default:
		return new(intstr.FromInt32(service.Port.Number))
	}
}
