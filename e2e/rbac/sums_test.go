package rbac_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func addRequestingPod(t *testing.T, c *lab.Cluster, namespace, name string) {
	t.Helper()
	h.Create(t, c, podsPath(namespace),
		fmt.Sprintf(`{metadata: {name: %s}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 250m}}}]}}`, name))
}

func TestSumsOfOneNamespaceHaveOnlyTheirOwnGaps(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	addRequestingPod(t, c, ns, "a")
	addRequestingPod(t, c, ns, "b")
	addRequestingPod(t, c, h.Namespace(t, c), "hidden")
	caller := newAccount(t, c, ns)
	allow(t, c, subjectOf(caller), ns, rule(read, "*"))
	g := as(serve(t, c, nil), caller)

	query := fmt.Sprintf(`{
		namespace(cluster: "home", name: %[1]q) { usage { ...Sums } pods { usage { ...Sums } } }
		named: pods(filter: {namespaces: [%[1]q]}) { usage { ...Sums } }
		all: pods { usage { coverage { complete } } groupBy(by: NAMESPACE) { usage { ...Sums } } }
	} fragment Sums on Usage { cpu { requests allocatable } coverage { complete } room: coverage(of: ALLOCATABLE) { gaps { reason } } }`, ns)
	const exact = `{"cpu": {"requests": 0.5, "allocatable": null}, "coverage": {"complete": true}, "room": {"gaps": [{"reason": "FORBIDDEN"}]}}`
	h.Eventually(t, func(t h.T) {
		data := g.Query(t, query, nil)
		for _, path := range []string{"namespace.usage", "namespace.pods.usage", "named.usage", "all.groupBy.0.usage"} {
			assert.JSONEq(t, exact, data.Get(path).Raw, path)
		}
		assert.Equal(t, "false", data.Get("all.usage.coverage.complete").Raw, "the sum over all namespaces does lack something")
	})
}

func TestContextsOfOneServerShowTheUnionOfTheCallersRights(t *testing.T) {
	t.Parallel()
	c := home(t)
	user := newAccount(t, c, h.Namespace(t, c))
	plain, prefixed, both := h.Namespace(t, c), h.Namespace(t, c), h.Namespace(t, c)
	for name, namespace := range map[string]string{"plain": plain, "prefixed": prefixed, "both": both} {
		addPod(t, c, namespace, name)
		if namespace != prefixed {
			allow(t, c, subjectOf(user), namespace, rule(read, "pods"))
		}
		if namespace != plain {
			allow(t, c, subjectOf(lab.User{Name: "union:" + user.Name}), namespace, rule(read, "pods"))
		}
	}
	config := h.File(t, "config.yaml", `clusters: {second: {user-prefix: "union:", group-prefix: "union:"}}`)
	g := as(serve(t, c, []lab.Endpoint{c, lab.Context{Name: "second", Config: c.Config}}, "--config", config), user)
	g.Await(t, fmt.Sprintf(`{ pods(filter: {namespaces: [%q, %q, %q]}, order: {by: NAME}) { items { name cluster { name } } coverage { complete } } }`,
		plain, prefixed, both), `{"pods": {"coverage": {"complete": true}, "items": [
		{"name": "both", "cluster": {"name": "home"}}, {"name": "plain", "cluster": {"name": "home"}}, {"name": "prefixed", "cluster": {"name": "second"}}]}}`)
}
