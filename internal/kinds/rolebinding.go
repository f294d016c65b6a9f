package kinds

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// RoleBinding is the built-in kind of the rbac.authorization.k8s.io group. It is indexed
// by its subjects, which suggest the namespaces in which a caller has rights.
var RoleBinding = builtIn(Kind{
	GroupKind: cache.Kind{Group: rbacv1.GroupName, Kind: "RoleBinding"},
	Version:   "v1", Resource: "rolebindings", Namespaced: true,
	Traits: RBAC,
}, Rules[*rbacv1.RoleBinding]{HotFields: indexSubjects})

// UserTerm finds the role bindings that name a user or a service account.
func UserTerm(name string) string { return "u:" + name }

// GroupTerm finds the role bindings that name a group.
func GroupTerm(name string) string { return "g:" + name }

func indexSubjects(binding *rbacv1.RoleBinding, r *cache.Record) {
	for _, subject := range binding.Subjects {
		switch subject.Kind {
		case rbacv1.UserKind:
			r.Terms = append(r.Terms, UserTerm(subject.Name))
		case rbacv1.GroupKind:
			r.Terms = append(r.Terms, GroupTerm(subject.Name))
		case rbacv1.ServiceAccountKind:
			r.Terms = append(r.Terms, UserTerm("system:serviceaccount:"+cmp.Or(subject.Namespace, binding.Namespace)+":"+subject.Name))
		}
	}
}
