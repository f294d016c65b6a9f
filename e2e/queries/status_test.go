package queries_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestPodStatusCases(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	h.Create(t, c, fixture.PodsPath(ns), `
metadata: {name: ready}
spec:
  initContainers: [{name: sidecar, image: i, restartPolicy: Always}]
  containers: [{name: app, image: i}]
status:
  phase: Running
  conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "True"}]
  initContainerStatuses: [{name: sidecar, started: true, ready: true, state: {running: {}}}]
  containerStatuses: [{name: app, started: true, ready: true, state: {running: {}}}]`)
	h.Create(t, c, fixture.PodsPath(ns), `
metadata: {name: crashing}
spec:
  initContainers: [{name: init, image: i}, {name: sidecar, image: i, restartPolicy: Always}]
  containers: [{name: app, image: i}]
status:
  phase: Running
  conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "False"}]
  initContainerStatuses:
    - {name: init, restartCount: 4, state: {terminated: {exitCode: 0, reason: Completed}}}
    - {name: sidecar, restartCount: 1, started: true, ready: true, state: {running: {}}}
  containerStatuses: [{name: app, restartCount: 6, state: {waiting: {reason: CrashLoopBackOff}}}]`)

	g := h.Serve(t, c)
	const fields = "statusText readyText restarts health"
	assert.JSONEq(t, fixture.AsJSON(t, `{statusText: Running, readyText: 2/2, restarts: 0, health: HEALTHY}`), fixture.One(t, g, "pods", ns, "ready", fields).Raw)
	assert.JSONEq(t, fixture.AsJSON(t, `{statusText: CrashLoopBackOff, readyText: 1/2, restarts: 7, health: DEGRADED}`), fixture.One(t, g, "pods", ns, "crashing", fields).Raw)
}

func TestOnDeleteStatefulSetOnAnOldRevision(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	set := h.Create(t, c, fixture.AppsPath(ns, "statefulsets"), `
metadata: {name: db}
spec:
  replicas: 3
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: i}]}}
status: {observedGeneration: 1, replicas: 3, readyReplicas: 3, availableReplicas: 3, currentReplicas: 3, currentRevision: old, updateRevision: new}`)
	for i := range 3 {
		h.Create(t, c, fixture.PodsPath(ns), fmt.Sprintf(`
metadata: {name: db-%d, labels: {app: db}, ownerReferences: [%s]}
spec: {containers: [{name: app, image: i}]}
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
  containerStatuses: [{name: app, ready: true, state: {running: {}}}]`, i, controlledBy(set)))
	}
	g := h.Serve(t, c)
	assert.JSONEq(t, `{"health": "HEALTHY", "healthMessage": null}`, fixture.One(t, g, "workloads", ns, "db", "health healthMessage").Raw)

	for i := range 3 {
		h.Patch(t, c, fmt.Sprintf("%s/db-%d/status", fixture.PodsPath(ns), i), `status: {conditions: [{type: Ready, status: "False"}],
  containerStatuses: [{name: app, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}}]}`)
	}
	h.Patch(t, c, fixture.AppsPath(ns, "statefulsets")+"/db/status", `status: {readyReplicas: 0, availableReplicas: 0}`)
	h.Eventually(t, func(t h.T) {
		got := fixture.One(t, g, "workloads", ns, "db", "health healthMessage")
		assert.Equal(t, "DEGRADED", got.Get("health").Str)
		assert.NotEmpty(t, got.Get("healthMessage").Str)
	})
}

func TestHealthOfARunningFleet(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Shop(t))
	h.Eventually(t, func(t h.T) {
		for name, health := range map[string]string{
			"storefront": "HEALTHY", "postgres": "HEALTHY", "node-exporter": "HEALTHY", "legacy-importer": "HEALTHY",
			"migrate-schema": "HEALTHY", "fraud-check": "DEGRADED", "reviews": "DEGRADED", "reindex": "DEGRADED",
		} {
			got := fixture.One(t, g, "workloads", "", name, "health healthMessage")
			assert.Equal(t, health, got.Get("health").Str, name)
			assert.Equal(t, health != "HEALTHY", got.Get("healthMessage").Str != "", "%s: %s", name, got.Raw)
		}
		degraded := g.Query(t, `{ workloads(filter: {namespaces: ["payments"], health: [DEGRADED]}) { items { name } } }`, nil)
		assert.Equal(t, []string{"fraud-check"}, h.Strings(degraded.Get("workloads.items.#.name")))
	})
}
