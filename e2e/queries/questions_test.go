package queries_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// kubectlKeys returns the keys of the objects that kubectl gets, and that keep holds for unless it is nil.
func kubectlKeys(t h.T, c *lab.Cluster, keep func(gjson.Result) bool, args ...string) (keys []string) {
	for _, object := range gjson.Get(h.Kubectl(t, c, append([]string{"get", "-A", "-o=json"}, args...)...), "items").Array() {
		if keep == nil || keep(object) {
			keys = append(keys, fixture.KeyOf(object))
		}
	}
	return keys
}

func TestFiltersMatchKubectl(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	has := func(path, part string) func(gjson.Result) bool {
		return func(o gjson.Result) bool { return strings.Contains(o.Get(path).Raw, part) }
	}
	for _, test := range []struct {
		list, kubectl string
		keep          func(gjson.Result) bool
	}{
		{`pods(filter: {nodes: ["prod-us-gpu-4"]})`, "pods --field-selector=spec.nodeName=prod-us-gpu-4", nil},
		{`pods(filter: {fieldSelector: "status.phase!=Running,spec.restartPolicy=Always"})`, "pods --field-selector=status.phase!=Running,spec.restartPolicy=Always", nil},
		{`pods(filter: {fieldSelector: "spec.nodeName="})`, "pods --field-selector=spec.nodeName=", nil},
		{`services(filter: {fieldSelector: "spec.clusterIP=None"})`, "services --field-selector=spec.clusterIP=None", nil},
		{`clusterNodes(filter: {fieldSelector: "spec.unschedulable=false"})`, "nodes --field-selector=spec.unschedulable=false", nil},
		{`jobs(filter: {fieldSelector: "status.successful=0"})`, "jobs --field-selector=status.successful=0", nil},
		{`events(filter: {fieldSelector: "type=Warning,involvedObject.kind=Pod"})`, "events --field-selector=type=Warning,involvedObject.kind=Pod", nil},
		{`pods(filter: {statuses: ["crashloopbackoff"]})`, "pods", has("status.containerStatuses.#.state", "CrashLoopBackOff")},
		{`pods(filter: {images: ["registry.example/data/restore"]})`, "pods", has("spec.initContainers", "data/restore:")},
		{`workloads(filter: {images: ["registry.example/shop/cart:1.4.0"]})`, "deployments", has("spec", "shop/cart:1.4.0")},
		{`workloads(filter: {kinds: ["statefulset", "DaemonSet.apps"]})`, "statefulsets,daemonsets", nil},
		{`deployments(filter: {cel: "object.spec.template.spec.containers.exists(c, !has(c.resources.limits))"})`, "deployments",
			func(o gjson.Result) bool { return !has("spec", `"limits"`)(o) }},
		{`search(text: "CHECKOUT")`, "deployments,replicasets,pods,services,configmaps,poddisruptionbudgets", has("metadata.name", "checkout")},
		{`search(text: "cluster-adm", filter: {kinds: ["ClusterRole"]})`, "clusterroles", has("metadata.name", "cluster-adm")},
		{`resources(group: "metrics.k8s.io", kind: "NodeMetrics")`, "nodes.metrics.k8s.io", nil}, // It cannot be watched.
		{`resources(group: "rbac.authorization.k8s.io", kind: "Role")`, "roles", nil},
	} {
		t.Run(test.list, func(t *testing.T) {
			h.Eventually(t, func(t h.T) {
				want := kubectlKeys(t, c, test.keep, strings.Fields(test.kubectl)...)
				require.NotEmpty(t, want)
				var got []string
				for _, item := range g.Query(t, `{ list: `+test.list+` { items { namespaceName name } } }`, nil).Get("list.items").Array() {
					got = append(got, fixture.ItemKey(item))
				}
				assert.ElementsMatch(t, want, got)
			})
		})
	}
}

func TestGroupsMatchTheAPIServer(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	labels := h.File(t, "config.yaml", "clusters: {shop: {labels: {env: prod}}}")
	g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, c), "--config", labels).Ready(t)
	// Each path is into a row of the pod table.
	for by, path := range map[string]string{
		`CLUSTER`: `!"shop"`, `CLUSTER_LABEL, key: "env"`: `!"prod"`, `KIND`: `!"Pod"`,
		`NAMESPACE`: "object.metadata.namespace", `NODE`: "object.spec.nodeName", `STATUS`: "cells.2",
		`LABEL, key: "app.kubernetes.io/name"`: `object.metadata.labels.app\.kubernetes\.io/name`,
		`IMAGE`:                                "object.spec.[containers.#.image,initContainers.#.image]|@flatten",
	} {
		t.Run(by, func(t *testing.T) {
			h.Eventually(t, func(t h.T) {
				// A count, the memory requested and the memory used.
				want, got := map[string][3]float64{}, map[string][3]float64{}
				used := map[string]float64{}
				for _, sample := range h.Get(t, c, fixture.PodMetricsPath).Get("items").Array() {
					used[fixture.KeyOf(sample)] = fixture.SumQuantities(sample.Get("containers.#.usage.memory"))
				}
				require.NotEmpty(t, used)
				for _, row := range h.Table(t, c, "/api/v1/pods").Get("rows").Array() {
					pod, values := row.Get("object"), h.Strings(row.Get(path))
					if len(values) == 0 {
						values = []string{""}
					}
					for _, value := range values {
						sums := want[value]
						sums[0]++
						if !slices.Contains([]string{"Succeeded", "Failed"}, pod.Get("status.phase").Str) {
							sums[1] += fixture.SumQuantities(pod.Get("spec.containers.#.resources.requests.memory"))
							sums[2] += used[fixture.KeyOf(pod)]
						}
						want[value] = sums
					}
				}
				for _, group := range g.Query(t, `{ pods { groupBy(by: `+by+`) { value totalCount usage { memory { requests used } } } } }`, nil).Get("pods.groupBy").Array() {
					got[group.Get("value").Str] = [3]float64{group.Get("totalCount").Num, group.Get("usage.memory.requests").Num, group.Get("usage.memory.used").Num}
				}
				assert.Equal(t, want, got)
			})
		})
	}
}

func TestProblemsOfARunningFleet(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Shop(t))
	h.Eventually(t, func(t h.T) {
		data := g.Query(t, `{ problems { items { object { kind name } reason pods { totalCount } } }
			pods: problems(filter: {kinds: ["Pod"], namespaces: ["payments"]}) { items { object { kind } reason } }
			workloads(filter: {namespaces: ["payments"]}) { groupBy(by: HEALTH) { value totalCount } }
			onGPU: workloads(filter: {nodes: ["prod-us-gpu-4"]}) { items { name } } }`, nil)
		assert.Equal(t, []string{"HEALTHY 2", "DEGRADED 1"}, fieldLines(data.Get("workloads.groupBy"), "value", "totalCount"))
		assert.Equal(t, []string{"node-exporter", "ranker"}, h.Strings(data.Get("onGPU.items.#.name")))
		assert.Equal(t, []string{"Job reindex Failed 0", "Deployment fraud-check CrashLoopBackOff 2", "Deployment ranker Pending 1", "Deployment reviews ImagePullBackOff 1"},
			fieldLines(data.Get("problems.items"), "object.kind", "object.name", "reason", "pods.totalCount"))
		assert.Equal(t, []string{"Pod CrashLoopBackOff", "Pod CrashLoopBackOff"}, fieldLines(data.Get("pods.items"), "object.kind", "reason"))
	})
}

func TestCompareAcrossClusters(t *testing.T) {
	t.Parallel()
	ns := h.Namespace(t, fixture.Bare(t))
	h.Create(t, fixture.Extended(t), "/api/v1/namespaces", `{metadata: {name: `+ns+`}}`)
	const deployment = `{metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
    spec: {containers: [{name: app, image: %q, env: [{name: SAME, value: x}, %s], resources: {requests: {%s}}}]}}}}`
	h.Create(t, fixture.Bare(t), fixture.AppsPath(ns, "deployments"), fmt.Sprintf(deployment, 2, "web:1", "", "cpu: 1, memory: 1Gi"))
	h.Create(t, fixture.Extended(t), fixture.AppsPath(ns, "deployments"), fmt.Sprintf(deployment, 3, "web:2", "{name: EXTRA, value: z}", `cpu: 500m, memory: "1073741824"`))
	g := h.Serve(t, fixture.Bare(t), fixture.Extended(t), fixture.Shop(t))
	h.Eventually(t, func(t h.T) {
		got := g.Query(t, fmt.Sprintf(`{ compare(namespace: %q, name: "web") { missingFrom differences { container field values { cluster value } } } }`, ns), nil).Get("compare")
		assert.Equal(t, []string{"shop"}, h.Strings(got.Get("missingFrom")))
		assert.Equal(t, []string{"bare", "extended"}, h.Strings(got.Get("differences.0.values.#.cluster")))
		assert.Equal(t, []string{"null replicas 2 3", "app env.EXTRA null z", "app image web:1 web:2", "app resources.requests.cpu 1 500m"},
			fieldLines(got.Get("differences"), "container", "field", "values.0.value", "values.1.value"))
	})
}

func TestNamesForPeople(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	path := "/api/v1/namespaces/" + ns + "/configmaps"
	h.Create(t, c, path, `{metadata: {name: a, annotations: {fleetgraph.dev/display-name: Shop, fleetgraph.dev/description: Ours, kubernetes.io/description: Theirs, fleetgraph.dev/creator: ci}}}`)
	h.Create(t, c, path, `{metadata: {name: b, annotations: {kubernetes.io/description: Theirs}}}`)
	g := h.Serve(t, lab.Context{Name: "a:b:c", Config: c.Config})
	for fullName, want := range map[string]string{
		"a:b:c:ConfigMap:" + ns + ":a":                               `displayName: Shop, description: Ours, creator: ci`,
		"a:b:c:ConfigMap:" + ns + ":b":                               `displayName: b, description: Theirs, creator: null`,
		"a:b:c:Namespace::default":                                   `displayName: default, description: null, creator: null`,
		"a:b:c:ClusterRole.rbac.authorization.k8s.io::system%3Anode": `displayName: "system:node", description: null, creator: null`,
	} {
		g.Await(t, fmt.Sprintf(`{ it: resourceByFullName(fullName: %q) { fullName displayName description creator } }`, fullName),
			fixture.AsJSON(t, fmt.Sprintf(`{it: {fullName: %q, %s}}`, fullName, want)))
	}
}

func TestBadQuestionNamesTheCause(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Bare(t))
	const namespace = `namespace(cluster: "bare", name: "default")`
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	costly := strings.Repeat(ten+".all(x, ", 6) + "true" + strings.Repeat(")", 6)
	for field, want := range map[string]string{
		`resources(group: "apps", kind: "Deploymnet") { totalCount }`:                  "BAD_USER_INPUT.*Deploymnet",
		`resource(cluster: "bare", group: "no.example", kind: "No", name: "a") { id }`: "BAD_USER_INPUT.*no.example",
		`search(text: "a", filter: {kinds: ["Nothing"]}) { totalCount }`:               "BAD_USER_INPUT.*Nothing",
		`problems(filter: {kinds: ["Nothing.example"]}) { totalCount }`:                "BAD_USER_INPUT.*Nothing.example",
		`resourceByFullName(fullName: "bare:Pod") { id }`:                              "BAD_USER_INPUT.*cluster:kind:namespace:name",
		namespace + ` { field(path: "{.spec[") }`:                                      "BAD_USER_INPUT.*JSONPath.*closing brace",
		namespace + ` { related(depth: 11) { truncated } }`:                            "LIMIT_EXCEEDED.*depth",
		`namespaces(filter: {cel: "object.metadata.name =="}) { totalCount }`:          "BAD_USER_INPUT.*Syntax error",
		`namespaces(filter: {cel: "obj.kind == 'a'"}) { totalCount }`:                  "BAD_USER_INPUT.*undeclared reference to 'obj'",
		`namespaces(filter: {cel: "object.metadata.name"}) { totalCount }`:             "BAD_USER_INPUT.*(bool|true or false)",
		`namespaces(filter: {cel: "object.metadata.name > 1"}) { totalCount }`:         "BAD_USER_INPUT.*overload",
		`namespaces(filter: {cel: "` + costly + `"}) { totalCount }`:                   "LIMIT_EXCEEDED.*cost",
		`pods(filter: {fieldSelector: "spec.colour=red"}) { totalCount }`:              "BAD_USER_INPUT.*spec.colour.*spec.nodeName",
		`pods { groupBy(by: LABEL) { value } }`:                                        "BAD_USER_INPUT.*key",
		`namespaces(order: {by: COLUMN, column: "Size"}) { items { name } }`:           "BAD_USER_INPUT.*Size",
	} {
		failure := g.Do(t, "{ "+field+" }", nil).Get("errors.0")
		assert.Regexp(t, "(?s)"+want, failure.Get("extensions.code").Str+" "+failure.Get("message").Str, field)
	}
}
