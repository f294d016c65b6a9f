package queries_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func controlledBy(owner gjson.Result) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}`,
		owner.Get("apiVersion").Raw, owner.Get("kind").Raw, owner.Get("metadata.name").Raw, owner.Get("metadata.uid").Raw)
}

// edges is a set of "FROM -> TO", by UID.
type edges map[string]bool

func (e edges) add(from, to gjson.Result) {
	if from.Str != "" && to.Str != "" {
		e[from.Str+" -> "+to.Str] = true
	}
}

func TestEdgesBothWays(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	h.Eventually(t, func(t h.T) {
		want := kubectlEdges(t, c)
		data := g.Query(t, `{
			pods(first: 1000) { items { uid node { uid } namespace { uid } workload { uid } } }
			node: clusterNodes { items { uid pods { items { uid } } } }
			namespace: namespaces { items { uid pods { items { uid } } workloads { items { uid } } } }
			workload: workloads { items { uid namespace { uid } pods { items { uid } } } }
			replicaSets { items { uid controller { uid } } }
			jobs { items { uid controller { uid } } }
			deployments { items { uid children: replicaSets { items { uid } } } }
			cronJobs { items { uid children: jobs { items { uid } } } } }`, nil)
		check := func(edge string, children []string, up string, parents []string, down string) {
			upward, downward := edges{}, edges{}
			for _, list := range children {
				for _, child := range data.Get(list + ".items").Array() {
					upward.add(child.Get("uid"), child.Get(up+".uid"))
				}
			}
			for _, list := range parents {
				for _, parent := range data.Get(list + ".items").Array() {
					for _, child := range parent.Get(down + ".items.#.uid").Array() {
						downward.add(child, parent.Get("uid"))
					}
				}
			}
			require.NotEmpty(t, want[edge], edge)
			assert.Equal(t, want[edge], upward, "%s, upward", edge)
			assert.Equal(t, want[edge], downward, "%s, downward", edge)
		}
		for _, parent := range []string{"node", "namespace", "workload"} {
			check("pod to "+parent, []string{"pods"}, parent, []string{parent}, "pods")
		}
		check("workload to namespace", []string{"workload"}, "namespace", []string{"namespace"}, "workloads")
		check("workload to controller", []string{"replicaSets", "jobs"}, "controller", []string{"deployments", "cronJobs"}, "children")
	})
}

// kubectlEdges works the graph out from the API server's objects.
func kubectlEdges(t h.T, c *lab.Cluster) map[string]edges {
	objects := gjson.Get(h.Kubectl(t, c, "get", "-A", "-o=json", "namespaces,nodes,pods,deploy,rs,sts,ds,jobs,cronjobs"), "items").Array()
	uidByName, controllers := map[string]gjson.Result{}, map[string]gjson.Result{}
	for _, object := range objects {
		uidByName[object.Get("kind").Str+fixture.KeyOf(object)] = object.Get("metadata.uid")
		controllers[object.Get("metadata.uid").Str] = object.Get("metadata.ownerReferences.#(controller==true).uid")
	}
	want := map[string]edges{"pod to node": {}, "pod to namespace": {}, "pod to workload": {}, "workload to namespace": {}, "workload to controller": {}}
	for _, object := range objects {
		uid, namespace := object.Get("metadata.uid"), uidByName["Namespace/"+object.Get("metadata.namespace").Str]
		controller := controllers[uid.Str]
		switch {
		case object.Get("kind").Str == "Pod":
			for controllers[controller.Str].Exists() {
				controller = controllers[controller.Str]
			}
			want["pod to workload"].add(uid, controller)
			want["pod to namespace"].add(uid, namespace)
			want["pod to node"].add(uid, uidByName["Node/"+object.Get("spec.nodeName").Str])
		case controller.Exists():
			want["workload to controller"].add(uid, controller)
		default:
			want["workload to namespace"].add(uid, namespace)
		}
	}
	return want
}

func TestWorkloadsWithTheSameLabelsKeepTheirOwnPods(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	const spec = `spec: {selector: {matchLabels: {app: same}}, template: {metadata: {labels: {app: same}}, spec: {containers: [{name: app, image: i}]}}}`
	for _, name := range []string{"blue", "green"} {
		deployment := h.Create(t, c, fixture.AppsPath(ns, "deployments"), fmt.Sprintf(`{metadata: {name: %s}, %s}`, name, spec))
		set := h.Create(t, c, fixture.AppsPath(ns, "replicasets"), fmt.Sprintf(`{metadata: {name: %s-1, ownerReferences: [%s]}, %s}`, name, controlledBy(deployment), spec))
		h.Create(t, c, fixture.PodsPath(ns), fmt.Sprintf(`{metadata: {name: %s-1-a, labels: {app: same}, ownerReferences: [%s]}, spec: {%s}}`, name, controlledBy(set), fixture.Requesting("")))
	}
	fixture.PlainPod(t, c, ns, "stray", "app: same")
	g := h.Serve(t, c)
	got := g.Query(t, `query($filter: Filter) { workloads(filter: $filter) { items { pods { items { name } } } } }`, h.Vars{"filter": h.Vars{"namespaces": []string{ns}}})
	assert.JSONEq(t, `[["blue-1-a"], ["green-1-a"]]`, got.Get("workloads.items.#.pods.items.#.name").Raw)
	assert.JSONEq(t, `{"workload": null, "node": null}`, fixture.One(t, g, "pods", ns, "stray", "workload { name } node { name }").Raw)
}

func TestNodeByID(t *testing.T) {
	t.Parallel()
	other := fixture.Bare(t)
	g, restarted := h.Serve(t, fixture.Shop(t), other), h.Serve(t, other, fixture.Shop(t))
	const identity = `id __typename ... on Resource { uid cluster { name } }`
	const byID = `query($id: ID!) { node(id: $id) { ` + identity + ` } }`

	t.Run("finds every kind again, on another gateway too", func(t *testing.T) {
		for _, list := range []string{"namespaces", "clusterNodes", "pods", "deployments", "replicaSets", "statefulSets", "daemonSets", "jobs", "cronJobs"} {
			item := g.Query(t, `{ list: `+list+`(filter: {clusters: ["shop"]}, last: 1) { items { `+identity+` } } }`, nil).Get("list.items.0")
			assert.JSONEq(t, item.Raw, restarted.Query(t, byID, h.Vars{"id": item.Get("id").Str}).Get("node").Raw, list)
		}
		id := g.Query(t, `{ cluster(name: "shop") { id } }`, nil).Get("cluster.id").Str
		assert.Equal(t, "Cluster", restarted.Query(t, byID, h.Vars{"id": id}).Get("node.__typename").Str)
	})
	t.Run("tells clusters apart", func(t *testing.T) {
		items := g.Query(t, `{ namespaces(filter: {names: ["default"]}) { items { `+identity+` } } }`, nil).Get("namespaces.items")
		require.Equal(t, []string{"bare", "shop"}, h.Strings(items.Get("#.cluster.name")))
		for _, item := range items.Array() {
			assert.JSONEq(t, item.Raw, g.Query(t, byID, h.Vars{"id": item.Get("id").Str}).Get("node").Raw)
		}
	})
	t.Run("is null once the object is gone", func(t *testing.T) {
		ns := h.Namespace(t, other)
		fixture.PlainPod(t, other, ns, "brief", "")
		var id string
		h.Eventually(t, func(t h.T) { id = fixture.One(t, g, "pods", ns, "brief", "id").Get("id").Str })
		h.Delete(t, other, fixture.PodsPath(ns)+"/brief")
		h.Eventually(t, func(t h.T) { h.Null(t, g.Query(t, byID, h.Vars{"id": id}).Get("node")) })
	})
}
