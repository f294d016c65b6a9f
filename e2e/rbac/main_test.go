// Package rbac_test tests that each caller of the fleetgraph binary sees what their own token would, and no more.
//
// It has clusters of its own, since its changes to roles and bindings reset other callers' cursors.
package rbac_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestMain(m *testing.M) { h.Main(m) }

// home has no controllers, and reviews the tokens. Each test has its own namespaces and callers in it.
var home = h.Shared(lab.Options{Name: "home"}, nil)

var (
	//go:embed testdata/cluster.yaml
	clusterObjects string
	//go:embed testdata/tenant.yaml
	tenantObjects string
)

// addTenant makes a namespace with one object of nearly every kind, all called web and all linked.
func addTenant(t *testing.T, c *lab.Cluster, namespace string) {
	t.Helper()
	require.NoError(t, c.Apply(t.Context(), strings.ReplaceAll(tenantObjects, "NAMESPACE", namespace)))
}

func addClusterObjects(t *testing.T, c *lab.Cluster) {
	t.Helper()
	require.NoError(t, c.Apply(t.Context(), clusterObjects))
	h.Kubectl(t, c, "wait", "--for=condition=Established", "--timeout=90s", "crd", "--all")
}

// serve returns a gateway over the endpoints, or else over c alone. It has c review tokens, and is called as its admin.
func serve(t *testing.T, c *lab.Cluster, endpoints []lab.Endpoint, flags ...string) *h.Gateway {
	t.Helper()
	if endpoints == nil {
		endpoints = []lab.Endpoint{c}
	}
	flags = append(flags, "--kubeconfig", h.Kubeconfig(t, endpoints...), "--watch-secrets",
		"--auth", "kubernetes", "--auth-cluster", c.Name, "--admin-group", "system:masters", "--max-rate", "100000")
	return as(h.Start(t, []string{"FLEETGRAPH_ENABLE_LOGS=true"}, flags...).Ready(t), lab.User{Token: c.Config.BearerToken})
}

// as returns the same gateway, called with a user's token.
func as(g *h.Gateway, user lab.User) *h.Gateway { return g.Bearing(user.Token) }

// newAccount makes a service account, which has no rights.
func newAccount(t *testing.T, c *lab.Cluster, namespace string) lab.User {
	t.Helper()
	accounts := c.Client.CoreV1().ServiceAccounts(namespace)
	account, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "caller-"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	request, err := accounts.CreateToken(t.Context(), account.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	return lab.User{Name: "system:serviceaccount:" + namespace + ":" + account.Name, Token: request.Status.Token}
}

func subjectOf(user lab.User) rbacv1.Subject {
	if account, ok := strings.CutPrefix(user.Name, "system:serviceaccount:"); ok {
		namespace, name, _ := strings.Cut(account, ":")
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	}
	return rbacv1.Subject{Kind: rbacv1.UserKind, Name: user.Name}
}

func group(name string) rbacv1.Subject { return rbacv1.Subject{Kind: rbacv1.GroupKind, Name: name} }

const read = "get list watch"

// rule allows verbs on resources of any group. Both are lists of words.
func rule(verbs, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"*"}, Verbs: strings.Fields(verbs), Resources: strings.Fields(resources), ResourceNames: names}
}

// grant holds the paths of a role and its binding.
type grant struct{ role, binding string }

// allow binds a new role in a namespace, or with the empty one cluster-wide.
func allow(t *testing.T, c *lab.Cluster, who rbacv1.Subject, namespace string, rules ...rbacv1.PolicyRule) grant {
	t.Helper()
	kind, collection := "Role", rbacPath(namespace, "roles")
	if namespace == "" {
		kind = "ClusterRole"
	}
	name := create(t, c, collection, h.Vars{"rules": rules})
	return grant{collection + "/" + name, bind(t, c, who, namespace, kind, name)}
}

// bind returns the path of a new binding.
func bind(t *testing.T, c *lab.Cluster, who rbacv1.Subject, namespace, kind, role string) string {
	t.Helper()
	collection := rbacPath(namespace, "rolebindings")
	return collection + "/" + create(t, c, collection, h.Vars{"subjects": []rbacv1.Subject{who}, "roleRef": rbacv1.RoleRef{Kind: kind, Name: role}})
}

func rbacPath(namespace, resource string) string {
	if namespace == "" {
		return "/apis/rbac.authorization.k8s.io/v1/cluster" + resource
	}
	return "/apis/rbac.authorization.k8s.io/v1/namespaces/" + namespace + "/" + resource
}

// create posts an object under a new name, and returns that.
func create(t *testing.T, c *lab.Cluster, collection string, object h.Vars) string {
	t.Helper()
	object["metadata"] = h.Vars{"generateName": "test-"}
	return h.Create(t, c, collection, toJSON(t, object)).Get("metadata.name").Str
}

func toJSON(t h.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func podsPath(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods" }

func addPod(t *testing.T, c *lab.Cluster, namespace, name string) {
	t.Helper()
	h.Create(t, c, podsPath(namespace), fmt.Sprintf(`{metadata: {name: %s}, spec: {containers: [{name: app, image: app}]}}`, name))
}

const podsQuery = `{ pods { items { name } coverage { gaps { cluster reason message } } } }`

func podNames(t h.T, g *h.Gateway) []string {
	return h.Strings(g.Query(t, podsQuery, nil).Get("pods.items.#.name"))
}

// awaitPods waits until the caller lists exactly these pods.
func awaitPods(t *testing.T, g *h.Gateway, names ...string) {
	t.Helper()
	h.Eventually(t, func(t h.T) { require.ElementsMatch(t, names, podNames(t, g)) })
}

// each visits every object in a JSON value.
func each(value gjson.Result, visit func(gjson.Result)) {
	if value.IsObject() {
		visit(value)
	}
	if value.IsObject() || value.IsArray() {
		value.ForEach(func(_, inner gjson.Result) bool { each(inner, visit); return true })
	}
}

var background = context.Background()
