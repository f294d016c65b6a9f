package queries_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// usageCase is pods on a node of their own, both named after the case, and what the gateway must say of them.
type usageCase struct {
	name string
	// node is its allocatable cpu and memory, and nodeUse what its metrics say; without that it has none.
	node, nodeUse [2]string
	pods          []usagePod
	// ofPod and ofNode are a selection of Usage and its answer, as YAML. ofPod is about the first pod.
	ofPod, ofNode [2]string
}

// usagePod holds the insides of YAML maps and lists.
type usagePod struct{ spec, status, use string }

const (
	sidecar100m = `{name: sidecar, image: i, restartPolicy: Always, resources: {requests: {cpu: 100m}}}`
	init500m    = `{name: init, image: i, resources: {requests: {cpu: 500m}}}`
)

func using(container, cpu, memory string) string {
	return fmt.Sprintf(`{name: %s, usage: {cpu: %q, memory: %q}},`, container, cpu, memory)
}

var usageCases = []usageCase{{
	name: "quantities", node: [2]string{"4", "16Gi"},
	pods: []usagePod{
		{spec: fixture.Requesting("memory: 1.5Gi"), use: using("app", "750u", "250e6")},
		{spec: fixture.Requesting("memory: 1G")},
		{spec: fixture.Requesting(`memory: "250e6"`)},
	},
	ofPod:  [2]string{`cpu { used } memory { used requests allocatable }`, `{cpu: {used: 0.00075}, memory: {used: 250000000, requests: 1610612736, allocatable: 17179869184}}`},
	ofNode: [2]string{`memory { requests allocatable }`, `{memory: {requests: 2860612736, allocatable: 17179869184}}`},
}, {
	name: "sum-then-round", node: [2]string{"4", "16Gi"},
	pods:  []usagePod{{spec: `containers: [{name: a, image: i}, {name: b, image: i}]`, use: using("a", "750u", "1") + using("b", "750u", "1")}},
	ofPod: [2]string{`cpu { used }`, `{cpu: {used: 0.0015}}`},
}, {
	name: "sidecar-first", node: [2]string{"4", "16Gi"},
	pods:  []usagePod{{spec: `initContainers: [` + sidecar100m + `,` + init500m + `], ` + fixture.Requesting("cpu: 200m")}},
	ofPod: [2]string{`cpu { requests }`, `{cpu: {requests: 0.6}}`},
}, {
	name: "sidecar-last", node: [2]string{"4", "16Gi"},
	pods:  []usagePod{{spec: `initContainers: [` + init500m + `,` + sidecar100m + `], ` + fixture.Requesting("cpu: 200m")}},
	ofPod: [2]string{`cpu { requests }`, `{cpu: {requests: 0.5}}`},
}, {
	name: "finished", node: [2]string{"4", "16Gi"},
	pods: []usagePod{
		{spec: fixture.Requesting("cpu: 500m")},
		{spec: fixture.Requesting("cpu: 500m"), status: "phase: Succeeded"},
		{spec: fixture.Requesting("cpu: 500m"), status: "phase: Failed"},
	},
	ofNode: [2]string{`cpu { requests }`, `{cpu: {requests: 0.5}}`},
}, {
	name: "one-limit", node: [2]string{"4", "16Gi"},
	pods: []usagePod{{
		spec: `containers: [{name: a, image: i, resources: {limits: {memory: 100Mi}}}, {name: b, image: i}]`,
		use:  using("a", "1m", "80Mi") + using("b", "1m", "80Mi"),
	}},
	ofPod: [2]string{`memory { used limits unbounded percent(of: LIMITS) }`, `{memory: {used: 167772160, limits: 104857600, unbounded: true, percent: null}}`},
}, {
	name: "overfull", node: [2]string{"4", "4Gi"}, nodeUse: [2]string{"1", "5Gi"},
	pods:   []usagePod{{spec: fixture.Requesting(""), use: using("app", "1m", "2Gi")}},
	ofNode: [2]string{`metrics memory { used percent }`, `{metrics: AVAILABLE, memory: {used: 5368709120, percent: 125}}`},
}, {
	name: "separate-figures", node: [2]string{"2", "7.799Gi"}, nodeUse: [2]string{"222m", "1Gi"},
	pods:   []usagePod{{spec: fixture.Requesting(""), use: using("app", "50m", "64Mi")}, {spec: fixture.Requesting("memory: 410M")}},
	ofPod:  [2]string{`cpu { used requests percent(of: REQUESTS) }`, `{cpu: {used: 0.05, requests: 0, percent: null}}`},
	ofNode: [2]string{`cpu { used requests } memory { used requests }`, `{cpu: {used: 0.222, requests: 0}, memory: {used: 1073741824, requests: 410000000}}`},
}, {
	name: "no-sample", node: [2]string{"4", "16Gi"},
	pods:   []usagePod{{spec: fixture.Requesting("cpu: 300m")}},
	ofPod:  [2]string{`metrics sampledAt cpu { used requests percent }`, `{metrics: NOT_YET_AVAILABLE, sampledAt: null, cpu: {used: null, requests: 0.3, percent: null}}`},
	ofNode: [2]string{`metrics cpu { used requests }`, `{metrics: NOT_YET_AVAILABLE, cpu: {used: null, requests: 0.3}}`},
}, {
	name: "pod-level", node: [2]string{"4", "16Gi"},
	pods:   []usagePod{{spec: `resources: {requests: {cpu: 700m}, limits: {cpu: 2}}, ` + fixture.Requesting("cpu: 100m")}},
	ofNode: [2]string{`cpu { requests limits unbounded }`, `{cpu: {requests: 0.7, limits: 2, unbounded: false}}`},
}, {
	// The scheduler goes on reserving what a shrinking container still holds.
	name: "resize", node: [2]string{"4", "16Gi"},
	pods: []usagePod{{
		spec:   fixture.Requesting("cpu: 200m"),
		status: `phase: Running, containerStatuses: [{name: app, allocatedResources: {cpu: 900m}, resources: {requests: {cpu: 900m}}}]`,
	}},
	ofNode: [2]string{`cpu { requests }`, `{cpu: {requests: 0.9}}`},
}}

// TestUsageCases uses a real API server, and samples of its own so that the figures are exact.
func TestUsageCases(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{})
	front := h.NewFront(t, c)
	createUsageCases(t, c, front)
	g := h.Serve(t, front)
	h.Eventually(t, func(t h.T) {
		number(t, fixture.One(t, g, "pods", "default", "overfull-0", "usage { cpu { used } }").Get("usage.cpu.used"))
		number(t, fixture.One(t, g, "clusterNodes", "", "overfull", "usage { cpu { used } }").Get("usage.cpu.used"))
	})
	for _, test := range usageCases {
		t.Run(test.name, func(t *testing.T) {
			if fields := test.ofPod[0]; fields != "" {
				assert.JSONEq(t, fixture.AsJSON(t, test.ofPod[1]), fixture.One(t, g, "pods", "default", test.name+"-0", "usage {"+fields+"}").Get("usage").Raw)
			}
			if fields := test.ofNode[0]; fields != "" {
				assert.JSONEq(t, fixture.AsJSON(t, test.ofNode[1]), fixture.One(t, g, "clusterNodes", "", test.name, "usage {"+fields+"}").Get("usage").Raw)
			}
		})
	}
	t.Run("usage and requests each have a percentage", func(t *testing.T) {
		node := fixture.One(t, g, "clusterNodes", "", "separate-figures", `usage { cpu { percent } memory { percent(value: REQUESTS) } }`)
		assert.InDelta(t, 11.1, number(t, node.Get("usage.cpu.percent")), 1e-9)
		assert.InDelta(t, 4.896, number(t, node.Get("usage.memory.percent")), 1e-3)
	})
	t.Run("a container has its own limit", func(t *testing.T) {
		pod := fixture.One(t, g, "pods", "default", "one-limit-0", `containers { usage { memory { percent(of: LIMITS) } } }`)
		assert.JSONEq(t, `[80, null]`, pod.Get("containers.#.usage.memory.percent").Raw)
	})
	t.Run("totals with a missing sample are partial", func(t *testing.T) {
		data := g.Query(t, `{ clusters { usage { metrics cpu { used } } } pods { usage { metrics } } }`, nil)
		assert.JSONEq(t, fixture.AsJSON(t, `{clusters: {usage: {metrics: PARTIAL, cpu: {used: 1.222}}}, pods: {usage: {metrics: PARTIAL}}}`), data.Raw)
	})
	t.Run("a pod does not inherit the sample of an earlier one of its name", func(t *testing.T) {
		time.Sleep(time.Second) // Timestamps count whole seconds.
		h.Delete(t, c, fixture.PodsPath("default")+"/overfull-0")
		pod := h.Create(t, c, fixture.PodsPath("default"), `{metadata: {name: overfull-0}, spec: {nodeName: overfull, `+fixture.Requesting("")+`}, status: {phase: Running}}`)
		g.Await(t, `{ pods(filter: {names: ["overfull-0"]}) { items { uid phase usage { memory { used } } } } }`,
			fixture.AsJSON(t, `{pods: {items: [{uid: `+pod.Get("metadata.uid").Raw+`, phase: Running, usage: {memory: {used: null}}}]}}`))
	})
	for _, status := range []int{http.StatusNotFound, http.StatusServiceUnavailable} {
		t.Run(fmt.Sprint("the metrics API answers ", status), func(t *testing.T) { testWithoutMetrics(t, c, status) })
	}
}

func createUsageCases(t *testing.T, c *lab.Cluster, front *h.Front) {
	var podSamples, nodeSamples strings.Builder
	for _, test := range usageCases {
		fixture.CreateNode(t, c, test.name, test.node[0], test.node[1])
		if test.nodeUse[0] != "" {
			fmt.Fprintf(&nodeSamples, `{metadata: {name: %s}, timestamp: $NOW, usage: {cpu: %q, memory: %q}},`, test.name, test.nodeUse[0], test.nodeUse[1])
		}
		for i, pod := range test.pods {
			name := fmt.Sprintf("%s-%d", test.name, i)
			if pod.status == "" {
				pod.status = "phase: Running"
			}
			h.Create(t, c, fixture.PodsPath("default"), fmt.Sprintf(`{metadata: {name: %s}, spec: {nodeName: %s, %s}, status: {%s}}`, name, test.name, pod.spec, pod.status))
			if pod.use != "" {
				fmt.Fprintf(&podSamples, `{metadata: {name: %s, namespace: default}, timestamp: $NOW, containers: [%s]},`, name, pod.use)
			}
		}
	}
	list := func(kind, items string) string {
		items = strings.ReplaceAll(items, "$NOW", time.Now().UTC().Format(`"`+time.RFC3339+`"`))
		return fixture.AsJSON(t, `{apiVersion: metrics.k8s.io/v1beta1, kind: `+kind+`, items: [`+items+`]}`)
	}
	front.Answer(fixture.PodMetricsPath, http.StatusOK, list("PodMetricsList", podSamples.String()))
	front.Answer(fixture.NodeMetricsPath, http.StatusOK, list("NodeMetricsList", nodeSamples.String()))
}

// testWithoutMetrics gets both answers from the API server itself: it has no metrics API, and then one with no server behind it.
func testWithoutMetrics(t *testing.T, c *lab.Cluster, status int) {
	if status == http.StatusServiceUnavailable {
		h.Create(t, c, "/apis/apiregistration.k8s.io/v1/apiservices", `{metadata: {name: v1beta1.metrics.k8s.io}, spec: {
  group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, service: {name: none, namespace: default}}}`)
	}
	h.Eventually(t, func(t h.T) {
		var got int
		c.Client.RESTClient().Get().AbsPath(fixture.PodMetricsPath).MaxRetries(0).Do(context.Background()).StatusCode(&got)
		require.Equal(t, status, got)
	})
	g := h.Serve(t, c)
	h.Eventually(t, func(t h.T) {
		for list, name := range map[string]string{"pods": "finished-0", "clusterNodes": "finished"} {
			usage := fixture.One(t, g, list, "", name, `usage { metrics message cpu { used requests } }`).Get("usage")
			assert.JSONEq(t, `{"used": null, "requests": 0.5}`, usage.Get("cpu").Raw)
			assert.Equal(t, "UNAVAILABLE", usage.Get("metrics").Str)
			assert.Contains(t, usage.Get("message").Str, "metrics.k8s.io")
		}
		assert.JSONEq(t, `{"clusters": {"items": [{"state": "READY"}]}}`, g.Query(t, `{ clusters { items { state } } }`, nil).Raw)
	})
}
