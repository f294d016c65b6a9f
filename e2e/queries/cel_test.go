package queries_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// namesMatching returns the names in one namespace of a root list that pass one more part of a filter.
func namesMatching(t h.T, g *h.Gateway, list, namespace, part string, value any) []string {
	query := fmt.Sprintf(`query($f: Filter) { list: %s(filter: $f) { coverage { complete } items { name } } }`, list)
	answer := g.Query(t, query, h.Vars{"f": h.Vars{"namespaces": []string{namespace}, part: value}})
	assert.True(t, answer.Get("list.coverage.complete").Bool(), answer.Raw)
	return h.Strings(answer.Get("list.items.#.name"))
}

func TestCELReadsObjectsAsKubernetesMeansThem(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	for i := range 12 {
		h.Create(t, c, fixture.PodsPath(ns), fmt.Sprintf(
			`{metadata: {name: plain-%d}, spec: {containers: [{name: app, image: "nginx:1.27", resources: {requests: {memory: 512Mi}}}]}}`, i))
	}
	h.Create(t, c, fixture.PodsPath(ns), `{metadata: {name: strict}, spec: {initContainers: [{name: setup, image: reg.corp/team/setup}], containers: [
		{name: app, image: reg.corp/team/app, resources: {requests: {memory: 2Gi}},
		 securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}}]}}`)
	for name, status := range map[string]string{"down": "replicas: 1", "up": "replicas: 1, readyReplicas: 1"} {
		h.Create(t, c, fixture.AppsPath(ns, "deployments"), fmt.Sprintf(`{metadata: {name: %s}, status: {%s}, spec: {replicas: 1, selector: {matchLabels: {a: b}},
			template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}}`, name, status))
	}
	h.Create(t, c, "/apis/batch/v1/namespaces/"+ns+"/cronjobs", `{metadata: {name: nightly}, spec: {schedule: "@daily",
		jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}}}`)
	events := "/api/v1/namespaces/" + ns + "/events"
	for name, last := range map[string]string{"undated": "null", "old": `"2001-01-01T00:00:00Z"`, "recent": time.Now().Format(`"` + time.RFC3339 + `"`)} {
		h.Create(t, c, events, fmt.Sprintf(`{metadata: {name: %s}, involvedObject: {kind: Pod, namespace: %s, name: strict}, lastTimestamp: %s}`, name, ns, last))
	}

	// stored names the objects at a path of the API server that pass a gjson query.
	stored := func(path, query string, count int) []string {
		names := h.Strings(h.Get(t, c, path).Get("items.#(" + query + ")#.metadata.name"))
		require.Len(t, names, count, query)
		return names
	}
	all := stored(fixture.PodsPath(ns), "spec", 13)
	plain := stored(fixture.PodsPath(ns), "spec.containers.0.securityContext==~null", 12)
	large := stored(fixture.PodsPath(ns), `spec.containers.0.resources.requests.memory=="2Gi"`, 1)
	down := stored(fixture.AppsPath(ns, "deployments"), "status.readyReplicas==~null", 1)
	recent := stored(events, `lastTimestamp>"2020"`, 1)

	g := h.Serve(t, c)
	for _, row := range []struct {
		list, part string
		value      any
		want       []string
	}{
		{"pods", "cel", `object.spec.containers.exists(c, c.securityContext.runAsNonRoot != true)`, plain},
		{"pods", "cel", `object.spec.containers.exists(c, c.securityContext.allowPrivilegeEscalation)`, plain},
		{"pods", "cel", `object.spec.containers.exists(c, !has(c.securityContext.runAsNonRoot))`, plain},
		{"pods", "cel", `object.spec.containers.exists(c, !c.?securityContext.?runAsNonRoot.orValue(false))`, plain},
		{"pods", "cel", `(object.spec.containers + object.spec.initContainers).exists(c, c.name == "app")`, all},
		{"pods", "cel", `object.spec.containers.exists(c, c.resources.requests.memory > "1Gi")`, large},
		{"pods", "cel", `object.spec.containers.map(c, c.resources.requests.memory).sum() < quantity("1Gi")`, plain},
		{"deployments", "cel", `object.status.readyReplicas < object.spec.replicas`, down},
		{"workloads", "cel", `object.status.readyReplicas < object.spec.replicas`, down},
		{"workloads", "cel", `object.spec.schedule == "@daily"`, []string{"nightly"}},
		{"events", "cel", `timestamp(object.lastTimestamp) > timestamp("2020-01-01T00:00:00Z")`, recent},
		{"events", "cel", `object.lastTimestamp > now - duration("1h")`, recent},
		{"pods", "images", []string{"docker.io/library/nginx"}, plain},
		{"pods", "images", []string{"reg.corp/*"}, large},
	} {
		h.Eventually(t, func(t h.T) {
			assert.ElementsMatch(t, row.want, namesMatching(t, g, row.list, ns, row.part, row.value), "%s: %v", row.list, row.value)
		})
	}
}

func TestCELOverAnUntypedKind(t *testing.T) {
	t.Parallel()
	c := fixture.Extended(t)
	ns := h.Namespace(t, c)
	tank := fixture.CustomKind{Group: "cel.example.com", Kind: "Tank", Version: "v1"}
	tank.Install(t, c)
	tank.Create(t, c, ns, "empty", `spec: {}`)
	tank.Create(t, c, ns, "small", `spec: {size: 512Mi, sealed: true, valves: [{open: true}]}`)
	tank.Create(t, c, ns, "large", `spec: {size: 2Gi, sealed: false, checked: "2001-01-01T00:00:00Z"}`)
	g := h.Serve(t, c)
	query := `query($f: Filter) { resources(` + tank.Arguments() + `, filter: $f) { items { name } } }`
	for expression, want := range map[string][]string{
		`object.spec.sealed != true`:                 {"empty", "large"},
		`object.spec.size > "1Gi"`:                   {"large"},
		`!(object.spec.size > "1Gi")`:                {"empty", "small"},
		`!object.spec.valves.exists(v, v.open)`:      {"empty", "large"},
		`now - object.spec.checked > duration("1h")`: {"large"},
	} {
		h.Eventually(t, func(t h.T) {
			answer := g.Query(t, query, h.Vars{"f": h.Vars{"namespaces": []string{ns}, "cel": expression}})
			assert.Equal(t, want, h.Strings(answer.Get("resources.items.#.name")), expression)
		})
	}
}

func TestMistakesInFiltersAndPathsAreRefused(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Bare(t))
	// The namespace is empty: a mistake must not need an object to show.
	cel := func(list, expression string) string {
		return fmt.Sprintf(`%s(filter: {namespaces: ["kube-node-lease"], cel: %q}) { totalCount }`, list, expression)
	}
	path := func(text string) string {
		return fmt.Sprintf(`namespace(cluster: "bare", name: "default") { field(path: %q) }`, text)
	}
	for field, want := range map[string]string{
		cel("pods", `object.spec.containerz.exists(c, true)`):               `BAD_USER_INPUT.*"containerz".*"containers"`,
		cel("pods", `object.restarts > 5`):                                  `BAD_USER_INPUT.*"restarts"`,
		cel("workloads", `object.spec.replicaz > 1`):                        `BAD_USER_INPUT.*"replicaz"`,
		cel("pods", `object.status.conditions.exists(c, c.status == true)`): `BAD_USER_INPUT.*never equal`,
		`pods(filter: {images: ["nginx:1.2?"]}) { totalCount }`:             `BAD_USER_INPUT.*wildcard`,
		cel("pods", strings.Repeat("true && ", 600)+"true"):                 `LIMIT_EXCEEDED.*4096`,
		path(strings.Repeat(".a", 501)):                                     `LIMIT_EXCEEDED.*1000`,
		path("..a..b..c"):                                                   `LIMIT_EXCEEDED.*descents`,
	} {
		failure := g.Do(t, "{ "+field+" }", nil).Get("errors.0")
		assert.Regexp(t, want, failure.Get("extensions.code").Str+" "+failure.Get("message").Str, "%.100s", field)
	}
}

func TestStreamsWithNowFollowTheClock(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	fixture.PlainPod(t, c, ns, "web", "")
	g := h.Serve(t, c)
	const expression = `now < timestamp(object.metadata.annotations.expires)`
	vars := h.Vars{"f": h.Vars{"namespaces": []string{ns}, "cel": expression}}
	changes := g.Subscribe(t, `subscription($f: Filter) { pods(filter: $f) { reset synced changes { type } } }`, vars)
	count := g.Subscribe(t, `query($f: Filter) @live { pods(filter: $f) { totalCount } }`, vars)
	require.Empty(t, changes.Snapshot())
	require.Zero(t, count.Next().Get("totalCount").Int())

	expires := time.Now().Add(8 * time.Second).Truncate(time.Second)
	h.Patch(t, c, fixture.PodsPath(ns)+"/web", fmt.Sprintf(`{metadata: {annotations: {expires: %q}}}`, expires.Format(time.RFC3339)))
	typeOf := func(changes []gjson.Result) string { return changes[0].Get("type").Str }
	require.Equal(t, "ADDED", typeOf(changes.Changes()))
	require.EqualValues(t, 1, count.Next().Get("totalCount").Int())
	// The pod does not change again.
	assert.Equal(t, "LEFT", typeOf(changes.Changes()))
	assert.False(t, time.Now().Before(expires), "it left early")
	assert.Zero(t, count.Next().Get("totalCount").Int())
}
