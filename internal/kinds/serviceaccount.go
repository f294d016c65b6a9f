package kinds

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// ServiceAccount is the core kind.
var ServiceAccount = define(Kind{
	GroupKind: cache.Kind{Kind: "ServiceAccount"},
	Version:   "v1", Resource: "serviceaccounts", Namespaced: true,
	RefersTo: []cache.Kind{Secret.GroupKind},
}, rules[*corev1.ServiceAccount]{refs: serviceAccountRefs})

func serviceAccountRefs(account *corev1.ServiceAccount, refs *refList) {
	for _, secret := range account.Secrets {
		refs.add(Uses, Secret, secret.Name)
	}
	for _, secret := range account.ImagePullSecrets {
		refs.add(Uses, Secret, secret.Name)
	}
}
