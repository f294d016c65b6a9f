// Package check is `fleetgraph check`: it works out which permissions a
// configuration needs, has each cluster rule on them, and reports.
package check

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Features are the settings that bear on what the gateway asks of one cluster.
type Features struct {
	Auth access.Mode
	// ReviewsTokens is set for the auth cluster.
	ReviewsTokens                            bool
	WatchSecrets, Writes, SecretValues, Logs bool
	// Discovery holds what a hub must allow.
	Discovery []fleet.Permission
	// CustomKinds are the further kinds that callers will query.
	CustomKinds []schema.GroupResource
}

// Need is a permission, and what the gateway uses it for.
type Need struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	// Namespace is empty for a right across the cluster.
	Namespace string `json:"namespace,omitempty"`
	For       string `json:"for"`
}

func (n Need) permission() fleet.Permission {
	return fleet.Permission{Verb: n.Verb, Group: n.Group, Resource: n.Resource, Subresource: n.Subresource, Namespace: n.Namespace}
}

const authenticationGroup = "authentication.k8s.io"

// serviceAccountExtras are the extra attributes that an API server gives service accounts' tokens.
var serviceAccountExtras = []string{"credential-id", "node-name", "node-uid", "pod-name", "pod-uid"}

type needs []Need

func (n *needs) add(purpose, group, resource, subresource string, verbs ...string) {
	for _, verb := range verbs {
		*n = append(*n, Need{Verb: verb, Group: group, Resource: resource, Subresource: subresource, For: purpose})
	}
}

func (f Features) needs() (n needs) {
	for _, kind := range kinds.BuiltIn() {
		if kind.Watch != kinds.OptIn {
			n.add("objects", kind.Group, kind.Resource, "", "list", "watch")
		} else if f.WatchSecrets {
			n.add("--watch-secrets", kind.Group, kind.Resource, "", "list", "watch")
		}
	}
	for _, kind := range f.CustomKinds {
		n.add("--custom-kind", kind.Group, kind.Resource, "", "list", "watch")
	}
	n.add("usage", "metrics.k8s.io", "pods", "", "list")
	n.add("usage", "metrics.k8s.io", "nodes", "", "list")
	for _, p := range f.Discovery {
		n = append(n, Need{Verb: p.Verb, Group: p.Group, Resource: p.Resource, Namespace: p.Namespace, For: "--discover-namespace"})
	}
	if f.Auth == access.ModeNone {
		f.addOwnActions(&n)
	} else {
		f.addReviews(&n)
		f.addImpersonation(&n)
	}
	return n
}

// addOwnActions covers the mutations that are for one kind. Apply and delete take any, so no list could be whole.
func (f Features) addOwnActions(n *needs) {
	n.add("logs", "", "pods", "log", "get")
	if f.SecretValues {
		n.add("--enable-secret-values", "", "secrets", "", "get")
	}
	if !f.Writes {
		return
	}
	const purpose = "--enable-writes"
	for _, resource := range []string{"daemonsets", "deployments", "statefulsets"} {
		n.add(purpose, "apps", resource, "", "get", "patch")
	}
	for _, resource := range []string{"deployments", "replicasets", "statefulsets"} {
		n.add(purpose, "apps", resource, "scale", "patch")
	}
	n.add(purpose, "batch", "cronjobs", "", "patch")
	n.add(purpose, "", "nodes", "", "patch")
	n.add(purpose, "", "pods", "", "delete")
	n.add(purpose, "", "namespaces", "", "create")
}

func (f Features) addReviews(n *needs) {
	purpose := "--auth " + string(f.Auth)
	if f.ReviewsTokens {
		n.add(purpose, authenticationGroup, "tokenreviews", "", "create")
	}
	n.add(purpose, "authorization.k8s.io", "subjectaccessreviews", "", "create")
	for _, resource := range []string{"clusterrolebindings", "clusterroles", "rolebindings", "roles"} {
		n.add(purpose, kinds.RoleBinding.Group, resource, "", "list", "watch")
	}
	n.add(purpose, "apiregistration.k8s.io", "apiservices", "", "list")
}

func (f Features) addImpersonation(n *needs) {
	var purpose string
	switch {
	case f.Writes:
		purpose = "--enable-writes"
	case f.SecretValues:
		purpose = "--enable-secret-values"
	case f.Logs:
		purpose = "--enable-logs"
	default:
		return
	}
	n.add(purpose, "", "users", "", "impersonate")
	n.add(purpose, "", "groups", "", "impersonate")
	// A service account's name and a UID count only where the token was reviewed, and extras everywhere.
	if f.ReviewsTokens {
		n.add(purpose, "", "serviceaccounts", "", "impersonate")
		n.add(purpose, authenticationGroup, "uids", "", "impersonate")
	}
	if f.Auth == access.ModeKubernetes {
		for _, extra := range serviceAccountExtras {
			n.add(purpose, authenticationGroup, "userextras", "authentication.kubernetes.io/"+extra, "impersonate")
		}
	}
}
