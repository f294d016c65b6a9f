package kinds

import "k8s.io/client-go/kubernetes/scheme"

// IsKubernetesGroup reports whether an API group comes with Kubernetes. A suffix
// cannot tell: gateway.networking.k8s.io is installed like any other.
func IsKubernetesGroup(group string) bool {
	return kubernetesGroups[group]
}

var kubernetesGroups = func() map[string]bool {
	// client-go has no types for these two.
	groups := map[string]bool{"apiextensions.k8s.io": true, "apiregistration.k8s.io": true}
	for _, version := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		groups[version.Group] = true
	}
	return groups
}()
