package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func subscribe(t *testing.T, g *h.Gateway, list string, filter h.Vars, fields string) *h.Subscription {
	t.Helper()
	return g.Subscribe(t, fmt.Sprintf(`subscription($filter: Filter) { %s(filter: $filter) {
		reset synced coverage { complete gaps { reason } } changes { type id object { %s } } } }`, list, fields), h.Vars{"filter": filter})
}

// summary gives each change as its type and its object's name.
func summary(changes []gjson.Result) []string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, change.Get("type").Str+" "+change.Get("object.name").Str)
	}
	return lines
}

func TestSubscriptionFollowsAPod(t *testing.T) {
	t.Parallel()
	c := bare(t)
	ns := h.Namespace(t, c)
	g := h.Serve(t, c)
	s := subscribe(t, g, "pods", h.Vars{"namespaces": []string{ns}, "labelSelector": "tier=web"}, "name uid phase")
	require.Empty(t, s.Snapshot(), "an empty snapshot still ends with synced")
	expect := func(want string) gjson.Result {
		t.Helper()
		changes := s.Changes()
		require.Equal(t, []string{want}, summary(changes))
		return changes[0]
	}
	path := podsPath(ns) + "/web"

	plainPod(t, c, ns, "outside", "tier: db")
	plainPod(t, c, ns, "web", "tier: web")
	added := expect("ADDED web")
	assert.Equal(t, one(t, g, "pods", ns, "web", "id").Get("id").Str, added.Get("id").Str)

	h.Patch(t, c, path+"/status", `status: {phase: Running}`)
	assert.Equal(t, "Running", expect("MODIFIED web").Get("object.phase").Str)

	// A change outside the selected fields sends nothing: the marker comes next, alone.
	h.Patch(t, c, path, `metadata: {annotations: {unseen: "1"}}`)
	plainPod(t, c, ns, "marker", "tier: web")
	expect("ADDED marker")

	h.Patch(t, c, path, `metadata: {labels: {tier: db}}`)
	expect("LEFT web")
	h.Patch(t, c, path, `metadata: {labels: {tier: web}}`)
	expect("ADDED web")

	h.Delete(t, c, path)
	deleted := expect("DELETED web")
	assert.Equal(t, added.Get("id").Str, deleted.Get("id").Str)
	assert.Equal(t, "Running", deleted.Get("object.phase").Str, "the last state")
}

func TestSubscriptionSeesAReusedName(t *testing.T) {
	t.Parallel()
	c := bare(t)
	ns := h.Namespace(t, c)
	uid := plainPod(t, c, ns, "db-0", "").Get("metadata.uid").Str
	s := subscribe(t, h.Serve(t, c), "pods", h.Vars{"namespaces": []string{ns}}, "name uid")
	require.Equal(t, []string{"ADDED db-0"}, summary(s.Snapshot()))
	for range 10 { // Some rounds land in one batch of the gateway's, and some in two.
		h.Delete(t, c, podsPath(ns)+"/db-0")
		next := plainPod(t, c, ns, "db-0", "").Get("metadata.uid").Str
		deleted, added := s.Changes(), s.Changes()
		require.Equal(t, []string{"DELETED db-0"}, summary(deleted))
		require.Equal(t, []string{"ADDED db-0"}, summary(added))
		assert.Equal(t, []string{uid, next}, []string{deleted[0].Get("object.uid").Str, added[0].Get("object.uid").Str})
		uid = next
	}
}

// TestPayloadsAddUpToTheList subscribes in the middle of a run of writes, with more pods than one payload holds.
func TestPayloadsAddUpToTheList(t *testing.T) {
	t.Parallel()
	c := bare(t)
	ns := h.Namespace(t, c)
	const count = 600
	for i := range count {
		plainPod(t, c, ns, fmt.Sprint("pod-", i), "shown: x")
	}
	g := h.Serve(t, c)
	var s *h.Subscription
	for i := range 150 {
		if i == 30 {
			s = subscribe(t, g, "pods", h.Vars{"namespaces": []string{ns}, "labelSelector": "shown"}, "name resourceVersion")
		}
		path := fmt.Sprint(podsPath(ns), "/pod-", i*37%count)
		switch i % 3 {
		case 0:
			h.Delete(t, c, path)
		case 1:
			h.Patch(t, c, path, `metadata: {labels: {shown: null}}`)
		case 2:
			h.Patch(t, c, path, `metadata: {labels: {shown: changed}}`)
		}
	}
	plainPod(t, c, ns, "the-last", "shown: x")

	held := map[string]string{}
	for changes := s.Snapshot(); ; changes = s.Changes() {
		for _, change := range changes {
			name, kind := change.Get("object.name").Str, change.Get("type").Str
			require.Equal(t, kind == "ADDED", held[name] == "", "%s %s", kind, name)
			if held[name] = change.Get("object.resourceVersion").Str; kind == "DELETED" || kind == "LEFT" {
				delete(held, name)
			}
		}
		if held["the-last"] != "" {
			break
		}
	}
	want := map[string]string{}
	for _, pod := range h.Get(t, c, podsPath(ns)+"?labelSelector=shown").Get("items.#.metadata").Array() {
		want[pod.Get("name").Str] = pod.Get("resourceVersion").Str
	}
	assert.Equal(t, want, held)
}

func TestEveryKindHasASubscription(t *testing.T) {
	t.Parallel()
	c := bare(t)
	ns := h.Namespace(t, c)
	g := h.Serve(t, c)
	const (
		selecting = `selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: i}]}}`
		running   = `template: {spec: {restartPolicy: Never, containers: [{name: app, image: i}]}}`
	)
	batch := "/apis/batch/v1/namespaces/" + ns
	for i, kind := range []struct{ list, collection, spec string }{
		{"namespaces", "/api/v1/namespaces", ""},
		{"clusterNodes", nodesPath, ""},
		{"workloads", appsPath(ns, "deployments"), selecting},
		{"deployments", appsPath(ns, "deployments"), selecting},
		{"statefulSets", appsPath(ns, "statefulsets"), selecting},
		{"daemonSets", appsPath(ns, "daemonsets"), selecting},
		{"replicaSets", appsPath(ns, "replicasets"), selecting},
		{"jobs", batch + "/jobs", running},
		{"cronJobs", batch + "/cronjobs", `schedule: "@daily", jobTemplate: {spec: {` + running + `}}`},
	} {
		t.Run(kind.list, func(t *testing.T) {
			name := fmt.Sprint(ns, "-", i)
			s := subscribe(t, g, kind.list, h.Vars{"names": []string{name}}, "name labels")
			require.Empty(t, s.Snapshot())
			h.Create(t, c, kind.collection, fmt.Sprintf(`{metadata: {name: %s}, spec: {%s}}`, name, kind.spec))
			assert.Equal(t, []string{"ADDED " + name}, summary(s.Changes()))
			h.Patch(t, c, kind.collection+"/"+name, `metadata: {labels: {changed: "1"}}`)
			assert.Equal(t, []string{"MODIFIED " + name}, summary(s.Changes()))
		})
	}
}
