package clusters_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// twelvePods returns a cluster of its own, since the sums are over all of it. It has a node, and four pods in each of
// shop, pay and ml. Its first user may read shop, and its second pay.
func twelvePods(t *testing.T) *lab.Cluster {
	t.Helper()
	c := lab.New(t, lab.Options{})
	fixture.CreateNode(t, c, "worker", "8", "8Gi")
	for i, ns := range []string{"shop", "pay", "ml"} {
		h.Kubectl(t, c, "create", "namespace", ns)
		for n := range 4 {
			h.Create(t, c, fixture.PodsPath(ns), fmt.Sprintf(`{metadata: {name: web-%d}, spec: {nodeName: worker, %s}}`, n, fixture.Requesting("cpu: 250m")))
		}
		if ns != "ml" {
			h.Kubectl(t, c, "create", "rolebinding", "owner", "-n", ns, "--clusterrole=cluster-admin", "--user", c.Users[i].Name)
		}
	}
	return c
}

// podsAndRequests returns the number of pods that the API server has, and the cores that they request.
func podsAndRequests(t h.T, c *lab.Cluster) (count int64, cores float64) {
	for _, pod := range h.Get(t, c, "/api/v1/pods").Get("items").Array() {
		request := resource.MustParse(pod.Get("spec.containers.0.resources.requests.cpu").Str)
		count, cores = count+1, cores+request.AsApproximateFloat64()
	}
	return count, cores
}

func TestTwoContextsForOneServer(t *testing.T) {
	t.Parallel()
	c := twelvePods(t)
	t.Run("count once", func(t *testing.T) { contextsCountOnce(t, c) })
	t.Run("with different rights", func(t *testing.T) { contextsWithDifferentRights(t, c) })
	t.Run("in streams", func(t *testing.T) { contextsInStreams(t, c) })
}

func contextsCountOnce(t *testing.T, c *lab.Cluster) {
	h.Create(t, c, fixture.AppsPath("shop", "deployments"), `{metadata: {name: web}, spec: {selector: {matchLabels: &l {app: web}},
		template: {metadata: {labels: *l}, spec: {containers: [{name: app, image: app}]}}},
		status: {observedGeneration: 1, conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}}`)
	flags, _ := fixture.RegistryFlags(t, c)
	kubeconfig := h.Kubeconfig(t, lab.Context{Name: "a", Config: c.Config}, lab.Context{Name: "b", Config: c.Config})
	g := h.Start(t, nil, append(flags, "--kubeconfig", kubeconfig)...).Ready(t)
	g.Query(t, `mutation { resourceGroupCreate(name: "both", input: {addClusters: ["a", "b"]}) { errors { code } } }`, nil)

	count, cores := podsAndRequests(t, c)
	g.Await(t, `{
		pods { totalCount coverage { complete } groupBy(by: CLUSTER) { value totalCount } usage { ...Sums } }
		second: pods(filter: {clusters: ["b"]}) { groupBy(by: CLUSTER) { value totalCount } }
		clusterNodes { totalCount usage { ...Sums } }
		namespaces { usage { ...Sums } }
		clusters { usage { ...Sums } items { name pods { totalCount } usage { ...Sums } } }
		resourceGroup(name: "both") { usage { ...Sums } }
		search(text: "web") { totalCount }
		problems { items { object { fullName } } }
		compare(namespace: "shop", name: "web") { missingFrom workloads { fullName } }
		pod(cluster: "b", namespace: "shop", name: "web-0") { fullName }
	} fragment Sums on Usage { cpu { requests allocatable } }`, fixture.AsJSON(t, fmt.Sprintf(`{
		pods: {totalCount: %[1]d, coverage: {complete: true}, groupBy: [{value: a, totalCount: %[1]d}], usage: &sums {cpu: {requests: %[2]g, allocatable: 8}}},
		second: {groupBy: [{value: b, totalCount: %[1]d}]},
		clusterNodes: {totalCount: 1, usage: *sums},
		namespaces: {usage: *sums},
		clusters: {usage: *sums, items: [{name: a, pods: {totalCount: %[1]d}, usage: *sums}, {name: b, pods: {totalCount: %[1]d}, usage: *sums}]},
		resourceGroup: {usage: *sums},
		search: {totalCount: %[3]d},
		problems: {items: [{object: {fullName: "a:Node::worker"}}, {object: {fullName: "a:Deployment:shop:web"}}]},
		compare: {missingFrom: [], workloads: [{fullName: "a:Deployment:shop:web"}]},
		pod: {fullName: "b:Pod:shop:web-0"}}`, count, cores, count+1)))
}

func contextsWithDifferentRights(t *testing.T, c *lab.Cluster) {
	g := h.Serve(t,
		lab.Context{Name: "a-shop", Config: c.ConfigFor(c.Users[0]), Namespace: "shop"},
		lab.Context{Name: "b-pay", Config: c.ConfigFor(c.Users[1]), Namespace: "pay"},
		lab.Context{Name: "c-admin", Config: c.Config})
	expect := func(filter, groups, gaps string) {
		t.Helper()
		g.Await(t, `{ pods(filter: `+filter+`) { groupBy(by: CLUSTER) { value totalCount } coverage { gaps { cluster reason } } } }`,
			fixture.AsJSON(t, `{pods: {groupBy: [`+groups+`], coverage: {gaps: [`+gaps+`]}}}`))
	}
	const limited = `{value: a-shop, totalCount: 4}, {value: b-pay, totalCount: 4}`
	expect(`{}`, limited+`, {value: c-admin, totalCount: 4}`, ``)
	expect(`{clusters: ["a-shop", "b-pay"], namespaces: ["shop", "pay"]}`, limited, ``)
	expect(`{clusters: ["a-shop", "b-pay"]}`, limited, `{cluster: a-shop, reason: FORBIDDEN}, {cluster: b-pay, reason: FORBIDDEN}`)

	_, cores := podsAndRequests(t, c)
	g.Await(t, `{ clusters { usage { cpu { requests allocatable } coverage { complete } } } }`,
		fmt.Sprintf(`{"clusters": {"usage": {"cpu": {"requests": %g, "allocatable": 8}, "coverage": {"complete": true}}}}`, cores))
}

func contextsInStreams(t *testing.T, c *lab.Cluster) {
	proxy, config := h.Proxy(t, c)
	first, second := lab.Context{Name: "a", Config: config}, lab.Context{Name: "b", Config: config}
	kubeconfig := h.Kubeconfig(t, first, second)
	g := h.Start(t, nil, "--kubeconfig", kubeconfig).Ready(t)
	pods := new(fixture.Subscriber).Follow(g.Stream(t, h.Socket, `subscription { pods { reset cursor changes { type id object { fullName } } } }`, nil))
	live := new(fixture.Subscriber).Follow(g.Stream(t, h.SSE, `query @live { pods { totalCount coverage { gaps { cluster reason } } } }`, nil))
	expect := func(cluster, gaps string) {
		t.Helper()
		var names []string
		for _, pod := range h.Get(t, c, "/api/v1/pods").Get("items.#.metadata").Array() {
			names = append(names, cluster+":Pod:"+pod.Get("namespace").Str+":"+pod.Get("name").Str)
		}
		pods.Await(t, "fullName", names...)
		want := fixture.AsJSON(t, fmt.Sprintf(`{pods: {totalCount: %d, coverage: {gaps: [%s]}}}`, len(names), gaps))
		h.Eventually(t, func(t h.T) { live.Check(t, func() { assert.JSONEq(t, want, live.Answer) }) })
	}
	expect("a", "")
	fixture.PlainPod(t, c, "ml", "late", "")
	expect("a", "")
	proxy.Cut()
	expect("a", "{cluster: a, reason: STALE}")
	proxy.Restore()
	expect("a", "")
	require.NoError(t, lab.WriteKubeconfig(kubeconfig, second))
	expect("b", "")
}
