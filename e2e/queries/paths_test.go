package queries_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

const (
	zonePath = `node.labels['topology.kubernetes.io/zone']`
	gpus     = `resources.requests.nvidia\.com/gpu`
)

// listed returns the objects of a cluster-wide list, in the gateway's default order.
func listed(t h.T, c *lab.Cluster, path string) []gjson.Result {
	objects := h.Get(t, c, path).Get("items").Array()
	slices.SortFunc(objects, func(a, b gjson.Result) int {
		return cmp.Or(cmp.Compare(namespaceOfObject(a), namespaceOfObject(b)), cmp.Compare(fixture.KeyOf(a), fixture.KeyOf(b)))
	})
	return objects
}

func namespaceOfObject(o gjson.Result) string { return o.Get("metadata.namespace").Str }

func keysWhere(objects []gjson.Result, keep func(gjson.Result) bool) (keys []string) {
	for _, o := range objects {
		if keep(o) {
			keys = append(keys, fixture.KeyOf(o))
		}
	}
	return keys
}

func listedKeys(t h.T, g *h.Gateway, list string) (keys []string) {
	answer := g.Query(t, `{ list: `+list+` { items { namespaceName name } coverage { complete } } }`, nil).Get("list")
	require.True(t, answer.Get("coverage.complete").Bool())
	for _, item := range answer.Get("items").Array() {
		keys = append(keys, fixture.ItemKey(item))
	}
	return keys
}

func unfinished(pod gjson.Result) bool {
	return !slices.Contains([]string{"Succeeded", "Failed"}, pod.Get("status.phase").Str)
}

func TestPathFiltersMatchTheAPIServer(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	pods := func(t h.T) []gjson.Result { return listed(t, c, "/api/v1/pods") }
	// Each question gives the list to ask for, and the keys that it must have.
	for name, question := range map[string]func(h.T) (string, []string){
		"the pod with an address": func(t h.T) (string, []string) {
			address := h.Get(t, c, fixture.PodsPath("data")+"/postgres-0").Get("status.podIP").Str
			return fmt.Sprintf(`pods(filter: {where: {path: "podIP", eq: %q}})`, address), kubectlKeys(t, c, nil, "pods", "--field-selector=status.podIP="+address)
		},
		"pods in a zone": func(t h.T) (_ string, want []string) {
			for _, node := range kubectlKeys(t, c, nil, "nodes", "--selector=topology.kubernetes.io/zone=us-east-a") {
				want = append(want, kubectlKeys(t, c, nil, "pods", "--field-selector=spec.nodeName="+node[1:])...)
			}
			return `pods(filter: {where: {path: "` + zonePath + `", eq: "us-east-a"}})`, want
		},
		"workloads without a disruption budget": func(t h.T) (string, []string) {
			budgets := listed(t, c, "/apis/policy/v1/poddisruptionbudgets")
			require.NotEmpty(t, budgets)
			return `workloads(filter: {kinds: ["Deployment", "StatefulSet"], where: {path: "podDisruptionBudgets.totalCount", eq: 0}})`,
				kubectlKeys(t, c, func(workload gjson.Result) bool {
					return !slices.ContainsFunc(budgets, func(budget gjson.Result) bool {
						const app = `.app\.kubernetes\.io/name`
						return namespaceOfObject(budget) == namespaceOfObject(workload) &&
							budget.Get("spec.selector.matchLabels"+app).Str == workload.Get("spec.template.metadata.labels"+app).Str
					})
				}, "deployments,statefulsets")
		},
		"services without a ready endpoint": func(t h.T) (string, []string) {
			served := map[string]bool{}
			for _, slice := range listed(t, c, "/apis/discovery.k8s.io/v1/endpointslices") {
				if slice.Get("endpoints.#(conditions.ready==true)").Exists() {
					served[namespaceOfObject(slice)+"/"+slice.Get(`metadata.labels.kubernetes\.io/service-name`).Str] = true
				}
			}
			return `services(filter: {not: {where: {path: "endpointSlices", some: {path: "endpoints", some: {path: "ready", eq: true}}}}})`,
				kubectlKeys(t, c, func(service gjson.Result) bool { return !served[fixture.KeyOf(service)] }, "services")
		},
		"unused ConfigMaps": func(t h.T) (string, []string) {
			used := map[string]bool{}
			for _, pod := range pods(t) {
				for _, name := range slices.Concat(h.Strings(pod.Get("spec|@dig:configMap|#.name")), h.Strings(pod.Get("spec|@dig:configMapRef|#.name"))) {
					used[namespaceOfObject(pod)+"/"+name] = true
				}
			}
			require.NotEmpty(t, used)
			return `configMaps(filter: {where: {path: "pods.totalCount", eq: 0}})`,
				kubectlKeys(t, c, func(configMap gjson.Result) bool { return !used[fixture.KeyOf(configMap)] }, "configmaps")
		},
		"events of the last hour": func(t h.T) (string, []string) {
			return `events(filter: {namespaces: ["data"], where: {path: "lastSeenAt", gt: "-1h"}}, first: 10000)`,
				keysWhere(listed(t, c, "/api/v1/namespaces/data/events"), func(event gjson.Result) bool {
					seen := cmp.Or(event.Get("series.lastObservedTime").Str, event.Get("lastTimestamp").Str, event.Get("eventTime").Str)
					at, err := time.Parse(time.RFC3339, seen)
					require.NoError(t, err)
					return time.Since(at) < time.Hour
				})
		},
		"a quantity": func(t h.T) (string, []string) {
			return `pods(filter: {where: {path: "containers", some: {path: "resources.requests.memory", gte: "1Gi"}}})`,
				keysWhere(pods(t), func(pod gjson.Result) bool {
					return slices.ContainsFunc(h.Strings(pod.Get("spec.containers.#.resources.requests.memory")), func(text string) bool { return fixture.Quantity(text) >= 1<<30 })
				})
		},
		"or, not and json": func(t h.T) (string, []string) {
			return `pods(filter: {or: [{namespaces: ["data"]}, {where: {path: "json.spec.restartPolicy", eq: "Never"}}], not: {fieldSelector: "status.phase=Running"}})`,
				keysWhere(pods(t), func(pod gjson.Result) bool {
					return (namespaceOfObject(pod) == "data" || pod.Get("spec.restartPolicy").Str == "Never") && pod.Get("status.phase").Str != "Running"
				})
		},
	} {
		t.Run(name, func(t *testing.T) {
			h.Eventually(t, func(t h.T) {
				list, want := question(t)
				require.NotEmpty(t, want)
				assert.ElementsMatch(t, want, listedKeys(t, g, list))
			})
		})
	}
}

func TestPathOrdersMatchTheAPIServer(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	all := func(gjson.Result) bool { return true }
	h.Eventually(t, func(t h.T) {
		pods, nodes := listed(t, c, "/api/v1/pods"), listed(t, c, fixture.NodesPath)
		slices.SortStableFunc(pods, func(a, b gjson.Result) int {
			return cmp.Or(cmp.Compare(b.Get("status.qosClass").Str, a.Get("status.qosClass").Str), cmp.Compare(a.Get("metadata.name").Str, b.Get("metadata.name").Str))
		})
		assert.Equal(t, keysWhere(pods, all), listedKeys(t, g, `pods(order: {by: PATH, path: "qosClass", descending: true, then: {by: NAME}})`))

		requested := map[string]float64{}
		for _, pod := range pods {
			if unfinished(pod) {
				requested[pod.Get("spec.nodeName").Str] += fixture.SumQuantities(pod.Get("spec.containers.#.resources.requests.memory"))
			}
		}
		share := func(node gjson.Result) float64 {
			return requested[node.Get("metadata.name").Str] / fixture.Quantity(node.Get("status.allocatable.memory").Str)
		}
		slices.SortStableFunc(nodes, func(a, b gjson.Result) int { return cmp.Compare(share(b), share(a)) })
		assert.Equal(t, keysWhere(nodes, all), listedKeys(t, g, `clusterNodes(order: {by: PATH, path: "usage.memory.percent(value: REQUESTS)", descending: true})`))
	})
}

func TestPathGroupsAndStatsMatchTheAPIServer(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	h.Eventually(t, func(t h.T) {
		// The name of the controller of each ReplicaSet and Job, by its own UID.
		controllers := map[string]gjson.Result{}
		for _, owner := range slices.Concat(listed(t, c, "/apis/apps/v1/replicasets"), listed(t, c, "/apis/batch/v1/jobs")) {
			controllers[owner.Get("metadata.uid").Str] = owner.Get("metadata.ownerReferences.#(controller==true).name")
		}
		want := map[string]map[string]float64{"qos": {}, "workloads": {}, "kubelets": {}, "gpus": {}}
		var requests []float64
		for _, pod := range listed(t, c, "/api/v1/pods") {
			controller := pod.Get("metadata.ownerReferences.#(controller==true)")
			want["workloads"][cmp.Or(controllers[controller.Get("uid").Str].Str, controller.Get("name").Str)]++
			want["qos"][pod.Get("status.qosClass").Str]++
			want["gpus"][namespaceOfObject(pod)] += fixture.SumQuantities(pod.Get("spec.containers.#." + gpus))
			if request := pod.Get("spec.containers.0.resources.requests.memory"); request.Exists() {
				requests = append(requests, fixture.Quantity(request.Str))
			}
		}
		for _, node := range listed(t, c, fixture.NodesPath) {
			want["kubelets"][node.Get("status.nodeInfo.kubeletVersion").Str]++
		}
		require.Positive(t, want["gpus"]["shop"])

		data := g.Query(t, `{
			pods {
				qos: groupBy(by: PATH, key: "qosClass") { value n: totalCount }
				workloads: groupBy(by: PATH, key: "workload.name") { value n: totalCount }
				gpus: groupBy(by: NAMESPACE) { value usage { resource(name: "nvidia.com/gpu") { n: requests } } }
				stats(path: "containers[0].resources.requests.memory") { count min max median: percentile(p: 50) }
			}
			clusterNodes { kubelets: groupBy(by: PATH, key: "nodeInfo.kubeletVersion") { value n: totalCount } }
		}`, nil)
		for name, groups := range want {
			got := map[string]float64{}
			for _, group := range data.Get("@dig:" + name + "|0").Array() {
				got[group.Get("value").Str] = group.Get("@dig:n|0").Num
			}
			assert.Equal(t, groups, got, name)
		}
		slices.Sort(requests)
		n := len(requests)
		assert.JSONEq(t, fmt.Sprintf(`{"count": %d, "min": %f, "max": %f, "median": %f}`, n, requests[0], requests[n-1], requests[(n-1)/2]), data.Get("pods.stats").Raw)
	})
}

func TestValuesSortByWhatTheyMean(t *testing.T) {
	t.Parallel()
	c := fixture.Extended(t)
	ns := h.Namespace(t, c)
	kind := fixture.CustomKind{Group: "meaning.example", Kind: "Disk", Version: "v1",
		Columns: `{name: Size, type: string, jsonPath: .spec.size}, {name: Checked, type: string, jsonPath: .spec.checked}`}
	kind.Install(t, c)
	// As text, both would sort the other way round.
	kind.Create(t, c, ns, "c", `spec: {size: 900Mi, checked: "2026-01-01T12:00:00+09:00"}`)
	kind.Create(t, c, ns, "b", `spec: {size: 2Gi, checked: "2026-01-01T06:00:00Z"}`)
	kind.Create(t, c, ns, "a", `spec: {size: 10Gi, checked: "2026-01-01T01:00:00-08:00"}`)
	kind.Create(t, c, ns, "absent", `spec: {}`)
	g := h.Serve(t, c)
	bySize := strings.Fields(h.Kubectl(t, c, "get", "disks.meaning.example", "--namespace", ns, "--field-selector=metadata.name!=absent",
		"--sort-by=.spec.size", "-o=jsonpath={.items[*].metadata.name}"))
	require.Equal(t, []string{"c", "b", "a"}, bySize)
	for _, order := range []string{`COLUMN, column: "Size"`, `COLUMN, column: "Checked"`, `PATH, path: "json.spec.size"`, `PATH, path: "json.spec.checked"`} {
		h.Eventually(t, func(t h.T) {
			data := g.Query(t, fmt.Sprintf(`{ resources(%s, order: {by: %s}) { items { name } } }`, kind.Arguments(), order), nil)
			assert.Equal(t, slices.Concat(bySize, []string{"absent"}), h.Strings(data.Get("resources.items.#.name")), order)
		})
	}
}

func TestBadPathNamesTheCause(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Bare(t))
	// No pod is in this namespace, so each mistake is found without reading one.
	where := func(predicate string) string {
		return `pods(filter: {namespaces: ["nowhere"], where: {` + predicate + `}}) { totalCount }`
	}
	for field, want := range map[string]string{
		where(`path: "restart", gt: 1`):                                                                      "BAD_USER_INPUT.*restart.*restarts",
		where(`path: "node.lables['a']", exists: true`):                                                      "BAD_USER_INPUT.*lables.*labels",
		where(`path: "json.spec.hostPid", eq: true`):                                                         "BAD_USER_INPUT.*hostPid",
		where(`path: "labels['app", exists: true`):                                                           "BAD_USER_INPUT.*labels",
		where(`path: "restarts", contains: "1"`):                                                             "BAD_USER_INPUT.*restarts",
		where(`path: "restarts", gt: "many"`):                                                                "BAD_USER_INPUT.*many",
		where(`path: "createdAt", gt: "yesterday"`):                                                          "BAD_USER_INPUT.*yesterday",
		where(`path: "health", eq: "BROKEN"`):                                                                "BAD_USER_INPUT.*BROKEN",
		where(`path: "containers.image", eq: "a"`):                                                           "BAD_USER_INPUT.*some",
		where(`path: "name", some: {eq: "a"}`):                                                               "BAD_USER_INPUT.*name",
		where(`path: "name", matches: "("`):                                                                  "BAD_USER_INPUT.*matches",
		where(`path: "can(verb: 'get')", eq: true`):                                                          "BAD_USER_INPUT.*can",
		where(`path: "logs.text", contains: "a"`):                                                            "BAD_USER_INPUT.*logs",
		where(`path: "name", matches: "` + strings.Repeat("a", 9999) + `"`):                                  "LIMIT_EXCEEDED",
		where(`path: "labels['` + strings.Repeat("a", 9999) + `']", eq: "a"`):                                "LIMIT_EXCEEDED",
		`pods(filter: ` + strings.Repeat("{not: ", 11) + "{}" + strings.Repeat("}", 11) + `) { totalCount }`: "LIMIT_EXCEEDED.*nested",
		`pods(order: {by: PATH}) { totalCount }`:                                                             "BAD_USER_INPUT.*path",
		`pods(order: {by: PATH, path: "containers"}) { totalCount }`:                                         "BAD_USER_INPUT.*containers",
		`pods { groupBy(by: PATH, key: "node") { value } }`:                                                  "BAD_USER_INPUT.*node",
		`pods { stats(path: "hostNetwork") { count } }`:                                                      "BAD_USER_INPUT.*hostNetwork",
		`pods { stats(path: "restarts") { percentile(p: 101) } }`:                                            "BAD_USER_INPUT.*100",
	} {
		failure := g.Do(t, "{ "+field+" }", nil).Get("errors.0")
		assert.Regexp(t, "(?s)"+want, failure.Get("extensions.code").Str+" "+failure.Get("message").Str, "%.200s", field)
	}
}
