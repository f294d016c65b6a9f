package queries_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestAnyResourceIsCountedAsKubectlDescribes(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{})
	h.Create(t, c, fixture.NodesPath, `{metadata: {name: worker}, status: {allocatable: &all
  {cpu: 8, memory: 32Gi, pods: 110, ephemeral-storage: 100Gi, hugepages-2Mi: 1Gi, example.com/gpu: 16}, capacity: *all}}`)
	pod := func(name, team, spec, phase string) {
		h.Create(t, c, fixture.PodsPath("default"), fmt.Sprintf(`{metadata: {name: %s, labels: {team: %s}}, spec: {%s}, status: {phase: %s}}`, name, team, spec, phase))
	}
	const twoGPUs = `containers: [{name: app, image: i, resources: {limits: {example.com/gpu: 2}}}]`
	pod("train", "ml", `nodeName: worker, initContainers: [
  {name: sidecar, image: i, restartPolicy: Always, resources: {limits: {example.com/gpu: 1}}},
  {name: init, image: i, resources: {limits: {example.com/gpu: 4}}}], `+twoGPUs, "Running")
	pod("serve", "web", `nodeName: worker, containers: [{name: app, image: i, resources: {
  requests: {cpu: 250m, ephemeral-storage: 1Gi}, limits: {memory: 1Gi, ephemeral-storage: 3Gi, hugepages-2Mi: 64Mi, example.com/gpu: 1}}}]`, "Running")
	pod("done", "ml", "nodeName: worker, "+twoGPUs, "Succeeded")
	pod("waiting", "queued", twoGPUs, "Pending")
	g := h.Serve(t, c)

	described := h.Kubectl(t, c, "describe", "node", "worker")
	_, allocated, _ := strings.Cut(described, "Allocated resources:")
	offered := h.Get(t, c, fixture.NodesPath+"/worker").Get("status.allocatable").Map()
	for _, name := range []string{"cpu", "memory", "ephemeral-storage", "hugepages-2Mi", "example.com/gpu"} {
		// The line reads: NAME REQUESTS [(PERCENT)] LIMITS [(PERCENT)].
		_, line, found := strings.Cut(allocated, "\n  "+name+" ")
		require.True(t, found, name)
		words := strings.Fields(line)
		requests, limits, room := fixture.Quantity(words[0]), words[1], fixture.Quantity(offered[name].Str)
		if strings.HasPrefix(limits, "(") {
			limits = words[2]
		}
		data := g.Query(t, `query($name: String!) {
  clusterNodes { usage { ...U } items { usage { ...U } } }
  clusters { usage { ...U } items { usage { ...U } } }
  pods(filter: {labelSelector: "team!=queued"}) { usage { ...U } }
}
fragment U on Usage { resource(name: $name) { requests limits allocatable percent(value: REQUESTS) } }`, h.Vars{"name": name})
		for _, path := range []string{"clusterNodes", "clusterNodes.items.0", "clusters", "clusters.items.0", "pods"} {
			assert.JSONEq(t, fmt.Sprintf(`{"requests": %v, "limits": %v, "allocatable": %v, "percent": %v}`, requests, fixture.Quantity(limits), room, 100*requests/room),
				data.Get(path+".usage.resource").Raw, "%s of %s", name, path)
		}
	}

	t.Run("a node's pods", func(t *testing.T) {
		node := fixture.One(t, g, "clusterNodes", "", "worker", `podSlots { used } usage { resource(name: "pods") { requests allocatable } }`)
		assert.Contains(t, described, fmt.Sprintf("(%s in total)", node.Get("usage.resource.requests").Raw))
		assert.Equal(t, node.Get("usage.resource.requests").Raw, node.Get("podSlots.used").Raw)
		assert.Equal(t, offered["pods"].Str, node.Get("usage.resource.allocatable").Raw)
	})
	t.Run("a pod and its containers", func(t *testing.T) {
		train := fixture.One(t, g, "pods", "default", "train", `
  usage { gpu: resource(name: "example.com/gpu") { used requests unbounded } disk: resource(name: "ephemeral-storage") { limits unbounded } }
  containers { usage { gpu: resource(name: "example.com/gpu") { requests } pods: resource(name: "pods") { requests } } }`)
		assert.JSONEq(t, fixture.AsJSON(t, `{usage: {gpu: {used: null, requests: 5, unbounded: false}, disk: {limits: 0, unbounded: true}},
  containers: [{usage: {gpu: {requests: 2}, pods: {requests: 0}}}]}`), train.Raw)
		assert.Equal(t, "false", fixture.One(t, g, "pods", "default", "serve", `usage { resource(name: "ephemeral-storage") { unbounded } }`).Get("usage.resource.unbounded").Raw)
	})
	t.Run("groups and namespaces count unscheduled pods too", func(t *testing.T) {
		const gpus = `usage { resource(name: "example.com/gpu") { requests } }`
		teams := g.Query(t, `{ pods { groupBy(by: LABEL, key: "team") { value `+gpus+` } } }`, nil).Get("pods.groupBy")
		assert.JSONEq(t, `["ml", "queued", "web"]`, teams.Get("#.value").Raw)
		assert.JSONEq(t, `[5, 2, 1]`, teams.Get("#.usage.resource.requests").Raw)
		assert.Equal(t, "8", fixture.One(t, g, "namespaces", "", "default", gpus).Get("usage.resource.requests").Raw)
	})
	t.Run("a name that no pod can ask for", func(t *testing.T) {
		for _, name := range []string{"", "gpu", "CPU", "hugepages-big", "example.com/", "a/b/c"} {
			failure := g.Do(t, `query($name: String!) { pods { usage { resource(name: $name) { requests } } } }`, h.Vars{"name": name}).Get("errors.0")
			assert.Equal(t, "BAD_USER_INPUT", failure.Get("extensions.code").Str, name)
			assert.Contains(t, failure.Get("message").Str, "is not a resource name")
		}
	})
}

func TestSecurityContextsAreAsWritten(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	spec := h.Create(t, c, fixture.PodsPath(ns), `{metadata: {name: p}, spec: {
  securityContext: {runAsUser: 0, supplementalGroups: [7], seccompProfile: {type: RuntimeDefault}},
  containers: [{name: a, image: i, securityContext: {privileged: false, capabilities: {add: [NET_ADMIN], drop: [ALL]}}}, {name: b, image: i}]}}`).Get("spec")
	pod := fixture.One(t, h.Serve(t, c), "pods", ns, "p", `
  podSecurityContext { runAsUser supplementalGroups seccompProfile { type } }
  containers { securityContext { privileged capabilities { add drop } } unset: securityContext { runAsNonRoot runAsUser } }`)
	assert.JSONEq(t, spec.Get("securityContext").Raw, pod.Get("podSecurityContext").Raw)
	assert.JSONEq(t, spec.Get("containers.0.securityContext").Raw, pod.Get("containers.0.securityContext").Raw)
	assert.JSONEq(t, `[{"runAsNonRoot": null, "runAsUser": null}, null]`, pod.Get("containers.#.unset").Raw)
}
