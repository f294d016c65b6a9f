package kinds

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
)

// RoleBinding has no type of its own in the schema, but is indexed by its
// subjects: they suggest in which namespaces a caller has rights.
var RoleBinding = cache.Kind{Group: rbacv1.GroupName, Kind: "RoleBinding"}

// UserTerm finds the role bindings that name a user or a service account.
func UserTerm(name string) string { return "u:" + name }

// GroupTerm finds the role bindings that name a group.
func GroupTerm(name string) string { return "g:" + name }

func subjectTerms(u *unstructured.Unstructured) (terms []string) {
	var binding rbacv1.RoleBinding
	if u.GroupVersionKind().GroupKind() != RoleBinding || runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &binding) != nil {
		return nil
	}
	for _, subject := range binding.Subjects {
		switch subject.Kind {
		case rbacv1.UserKind:
			terms = append(terms, UserTerm(subject.Name))
		case rbacv1.GroupKind:
			terms = append(terms, GroupTerm(subject.Name))
		case rbacv1.ServiceAccountKind:
			terms = append(terms, UserTerm("system:serviceaccount:"+cmp.Or(subject.Namespace, binding.Namespace)+":"+subject.Name))
		}
	}
	return terms
}
