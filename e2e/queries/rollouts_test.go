package queries_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestRevisionsMatchRolloutHistory(t *testing.T) {
	t.Parallel()
	c := fixture.Workshop(t)
	ns := h.Namespace(t, c)
	g := h.Serve(t, c)
	for _, list := range []string{"deployments", "statefulSets", "daemonSets"} {
		t.Run(list, func(t *testing.T) {
			name := strings.ToLower(list)
			path := fixture.AppsPath(ns, name) + "/" + name
			kubectl := func(t h.T, verb string) string { return h.Kubectl(t, c, "rollout", verb, "-n", ns, name+"/"+name) }
			rolledOut := func(image string) {
				h.Eventually(t, func(t h.T) {
					got := fixture.One(t, g, list, ns, name, "rolloutProgress { complete percent } revisions { images }")
					assert.JSONEq(t, `[{"complete": true, "percent": 100}, ["`+image+`"]]`, got.Get("[rolloutProgress,revisions.0.images]").Raw)
				})
			}
			h.Create(t, c, fixture.AppsPath(ns, name), fmt.Sprintf(`{metadata: {name: %s}, spec: {%s}}`, name, fixture.RunningTemplate(name)))
			rolledOut("app:1")
			for _, image := range []string{"app:2", "app:3"} {
				h.Patch(t, c, path, fmt.Sprintf(`{metadata: {annotations: {kubernetes.io/change-cause: %q}}, spec: {template: {spec: {containers: [{name: app, image: %[1]q}]}}}}`, image))
				rolledOut(image)
			}
			kubectl(t, "undo")
			rolledOut("app:2")

			h.Eventually(t, func(t h.T) {
				history := strings.Fields(kubectl(t, "history"))
				history = history[slices.Index(history, "CHANGE-CAUSE")+1:]
				got := fixture.One(t, g, list, ns, name, "pods { totalCount } revisions { number changeCause current images pods { totalCount } }")
				assert.Equal(t, strings.ReplaceAll(strings.Join(history, " "), "<none>", "null"), strings.Join(fieldLines(got.Get("revisions|@reverse"), "number", "changeCause"), " "))
				assert.Equal(t, []string{"4 true app:2 " + got.Get("pods.totalCount").Raw, "3 false app:3 0", "1 false app:1 0"},
					fieldLines(got.Get("revisions"), "number", "current", "images.0", "pods.totalCount"))
			})
		})
	}
}

func TestStuckRolloutShowsItsProgress(t *testing.T) {
	t.Parallel()
	c := fixture.Workshop(t)
	ns := h.Namespace(t, c)
	h.Create(t, c, fixture.AppsPath(ns, "deployments"), `{metadata: {name: web}, spec: {replicas: 4, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, `+fixture.RunningTemplate("web")+`}}`)
	h.Kubectl(t, c, "rollout", "status", "-n", ns, "deployment/web", "--timeout=90s")
	h.Patch(t, c, fixture.AppsPath(ns, "deployments")+"/web", `{spec: {template: {metadata: {annotations: {fleetgraph.lab/behavior: bad-image}}}}}`)
	h.Serve(t, c).Await(t, fmt.Sprintf(`{ deployment(cluster: "workshop", namespace: %q, name: "web") {
		rolloutProgress { desiredReplicas updatedReplicas percent complete } revisions { pods { totalCount } } }
		problems(filter: {namespaces: [%[1]q]}) { items { workload { name } reason pods { totalCount } } } }`, ns),
		fixture.AsJSON(t, `{deployment: {rolloutProgress: {desiredReplicas: 4, updatedReplicas: 1, percent: 25, complete: false}, revisions: [{pods: {totalCount: 1}}, {pods: {totalCount: 4}}]},
    problems: {items: [{workload: {name: web}, reason: ImagePullBackOff, pods: {totalCount: 1}}]}}`))
}

func TestCronJobRuns(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	h.Eventually(t, func(t h.T) {
		want := strings.Fields(h.Kubectl(t, c, "get", "jobs", "-n=batch", "--sort-by=.metadata.creationTimestamp",
			`-o=jsonpath={.items[?(@.metadata.ownerReferences[0].name=="sales-report")].metadata.name}`))
		require.NotEmpty(t, want)
		assert.Equal(t, want, h.Strings(fixture.One(t, g, "cronJobs", "batch", "sales-report", "jobs(order: {by: CREATED_AT}) { items { name } }").Get("jobs.items.#.name")))
	})
}

func TestCustomWorkloadHasPodsAndUsage(t *testing.T) {
	t.Parallel()
	c := fixture.Workshop(t)
	ns := h.Namespace(t, c)
	kind := fixture.CustomKind{Group: "rollouts.example", Kind: "Rollout", Version: "v1alpha1"}
	kind.Install(t, c)
	spec := `spec: {replicas: 2, ` + fixture.RunningTemplate("canary") + `}`
	rollout := kind.Create(t, c, ns, "canary", spec+`, status: {phase: Healthy, readyReplicas: 2, observedGeneration: "1"}`)
	h.Create(t, c, fixture.AppsPath(ns, "replicasets"), fmt.Sprintf(`{metadata: {name: canary-1, ownerReferences: [%s]}, %s}`, controlledBy(rollout), spec))
	h.Serve(t, c).Await(t, fmt.Sprintf(`{ namespace(cluster: "workshop", name: %q) {
		workloads { items { __typename kind health desiredReplicas readyReplicas pods { totalCount } revisions { images } usage { cpu { requests } memory { used } } } }
		resources(%s) { items { __typename } } pods { items { workload { kind } } } } }`, ns, kind.Arguments()),
		fixture.AsJSON(t, fmt.Sprintf(`{namespace: {
    workloads: {items: [{__typename: CustomWorkload, kind: Rollout, health: HEALTHY, desiredReplicas: 2, readyReplicas: 2, pods: {totalCount: 2},
      revisions: [{images: ["app:1"]}], usage: {cpu: {requests: 0.02}, memory: {used: %d}}}]},
    resources: {items: [{__typename: CustomWorkload}]}, pods: {items: [{workload: {kind: Rollout}}, {workload: {kind: Rollout}}]}}}`, 2*48<<20)))
}
