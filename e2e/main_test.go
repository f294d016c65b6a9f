// Package e2e_test tests the fleetgraph binary against real API servers. Expected values come from the
// API server or kubectl wherever they have an answer.
package e2e_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
	"github.com/fleetgraph/fleetgraph/lab/demo"
)

func TestMain(m *testing.M) { h.Main(m) }

var (
	// bare has no controllers. Tests write to it, each in a namespace and on nodes of its own.
	bare = h.Shared(lab.Options{Name: "bare"}, nil)
	// shop is the demo's most varied site, with all its controllers. Tests only read it; it changes by itself.
	shop = h.Shared(lab.Options{Name: "shop", Level: lab.Full}, populateShop)
)

func populateShop(ctx context.Context, c *lab.Cluster) error {
	if err := demo.Sites[1].Populate(ctx, c); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"create", "job", "by-hand", "--namespace=batch", "--from=cronjob/sales-report"},
		{"wait", "--for=condition=Complete", "--namespace=batch", "job/by-hand", "--timeout=90s"},
		{"rollout", "status", "--namespace=data", "statefulset/postgres", "--timeout=90s"},
	} {
		if _, err := c.Kubectl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

const (
	nodesPath       = "/api/v1/nodes"
	podMetricsPath  = "/apis/metrics.k8s.io/v1beta1/pods"
	nodeMetricsPath = "/apis/metrics.k8s.io/v1beta1/nodes"

	// headline is the query that the README leads with.
	headline = `{ pods(order: {by: MEMORY_USED, descending: true}, first: 20) {
		coverage { complete }
		items {
			name namespaceName cluster { name } usage { memory { used } }
			workload { kind name }
			node { name usage { memory { used percent } } }
		} } }`
)

func podsPath(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods" }

func appsPath(namespace, resource string) string {
	return "/apis/apps/v1/namespaces/" + namespace + "/" + resource
}

// plainPod creates a pod that nothing runs. Its labels are the inside of a YAML map.
func plainPod(t *testing.T, c *lab.Cluster, namespace, name, labels string) gjson.Result {
	t.Helper()
	return h.Create(t, c, podsPath(namespace),
		fmt.Sprintf(`{metadata: {name: %s, labels: {%s}}, spec: {containers: [{name: app, image: app}]}}`, name, labels))
}

// one returns the selected fields of the only object of a name in a root list. A cluster-scoped one has no namespace.
func one(t h.T, g *h.Gateway, list, namespace, name, fields string) gjson.Result {
	filter := h.Vars{"names": []string{name}}
	if namespace != "" {
		filter["namespaces"] = []string{namespace}
	}
	query := fmt.Sprintf(`query($filter: Filter) { list: %s(filter: $filter) { items { %s } } }`, list, fields)
	items := g.Query(t, query, h.Vars{"filter": filter}).Get("list.items").Array()
	require.Len(t, items, 1, "%s called %s", list, name)
	return items[0]
}

// keyOf names an object of the API server's.
func keyOf(object gjson.Result) string {
	return object.Get("metadata.namespace").Str + "/" + object.Get("metadata.name").Str
}

// itemKey names an object of the gateway's as keyOf does.
func itemKey(item gjson.Result) string {
	return item.Get("namespaceName").Str + "/" + item.Get("name").Str
}
