package streams_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestSubscriptionFollowsAPod(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	g := h.Serve(t, c)
	s := fixture.Subscribe(t, g, "pods", h.Vars{"namespaces": []string{ns}, "labelSelector": "tier=web"}, "name uid phase")
	require.Empty(t, s.Snapshot(), "an empty snapshot still ends with synced")
	expect := func(want string) gjson.Result {
		t.Helper()
		changes := s.Changes()
		require.Equal(t, []string{want}, fixture.Summary(changes))
		return changes[0]
	}
	path := fixture.PodsPath(ns) + "/web"

	fixture.PlainPod(t, c, ns, "outside", "tier: db")
	fixture.PlainPod(t, c, ns, "web", "tier: web")
	added := expect("ADDED web")
	assert.Equal(t, fixture.One(t, g, "pods", ns, "web", "id").Get("id").Str, added.Get("id").Str)

	h.Patch(t, c, path+"/status", `status: {phase: Running}`)
	assert.Equal(t, "Running", expect("MODIFIED web").Get("object.phase").Str)

	// A change outside the selected fields sends nothing: the marker comes next, alone.
	h.Patch(t, c, path, `metadata: {annotations: {unseen: "1"}}`)
	fixture.PlainPod(t, c, ns, "marker", "tier: web")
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
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	uid := fixture.PlainPod(t, c, ns, "db-0", "").Get("metadata.uid").Str
	s := fixture.Subscribe(t, h.Serve(t, c), "pods", h.Vars{"namespaces": []string{ns}}, "name uid")
	require.Equal(t, []string{"ADDED db-0"}, fixture.Summary(s.Snapshot()))
	for range 10 { // Some rounds land in one batch of the gateway's, and some in two.
		h.Delete(t, c, fixture.PodsPath(ns)+"/db-0")
		next := fixture.PlainPod(t, c, ns, "db-0", "").Get("metadata.uid").Str
		deleted, added := s.Changes(), s.Changes()
		require.Equal(t, []string{"DELETED db-0"}, fixture.Summary(deleted))
		require.Equal(t, []string{"ADDED db-0"}, fixture.Summary(added))
		assert.Equal(t, []string{uid, next}, []string{deleted[0].Get("object.uid").Str, added[0].Get("object.uid").Str})
		uid = next
	}
}

// TestPayloadsAddUpToTheList subscribes in the middle of a run of writes, with more pods than one payload holds.
func TestPayloadsAddUpToTheList(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	const count = 600
	for i := range count {
		fixture.PlainPod(t, c, ns, fmt.Sprint("pod-", i), "shown: x")
	}
	g := h.Serve(t, c)
	var s *h.Subscription
	for i := range 150 {
		if i == 30 {
			s = fixture.Subscribe(t, g, "pods", h.Vars{"namespaces": []string{ns}, "labelSelector": "shown"}, "name resourceVersion")
		}
		path := fmt.Sprint(fixture.PodsPath(ns), "/pod-", i*37%count)
		switch i % 3 {
		case 0:
			h.Delete(t, c, path)
		case 1:
			h.Patch(t, c, path, `metadata: {labels: {shown: null}}`)
		case 2:
			h.Patch(t, c, path, `metadata: {labels: {shown: changed}}`)
		}
	}
	fixture.PlainPod(t, c, ns, "the-last", "shown: x")

	held := map[string]string{}
	for changes := s.Snapshot(); ; changes = s.Changes() {
		for _, change := range changes {
			name, kind := change.Get("object.name").Str, change.Get("type").Str
			require.Equal(t, kind == "ADDED", held[name] == "", "%s %s", kind, name)
			held[name] = change.Get("object.resourceVersion").Str
			if kind == "DELETED" || kind == "LEFT" {
				delete(held, name)
			}
		}
		if held["the-last"] != "" {
			break
		}
	}
	want := map[string]string{}
	for _, pod := range h.Get(t, c, fixture.PodsPath(ns)+"?labelSelector=shown").Get("items.#.metadata").Array() {
		want[pod.Get("name").Str] = pod.Get("resourceVersion").Str
	}
	assert.Equal(t, want, held)
}

func TestEveryKindHasASubscription(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	g := h.Serve(t, c)
	const (
		selecting = `selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: i}]}}`
		running   = `template: {spec: {restartPolicy: Never, containers: [{name: app, image: i}]}}`
	)
	batch := "/apis/batch/v1/namespaces/" + ns
	for i, kind := range []struct{ list, collection, spec string }{
		{"namespaces", "/api/v1/namespaces", ""},
		{"clusterNodes", fixture.NodesPath, ""},
		{"workloads", fixture.AppsPath(ns, "deployments"), selecting},
		{"deployments", fixture.AppsPath(ns, "deployments"), selecting},
		{"statefulSets", fixture.AppsPath(ns, "statefulsets"), selecting},
		{"daemonSets", fixture.AppsPath(ns, "daemonsets"), selecting},
		{"replicaSets", fixture.AppsPath(ns, "replicasets"), selecting},
		{"jobs", batch + "/jobs", running},
		{"cronJobs", batch + "/cronjobs", `schedule: "@daily", jobTemplate: {spec: {` + running + `}}`},
	} {
		t.Run(kind.list, func(t *testing.T) {
			name := fmt.Sprint(ns, "-", i)
			s := fixture.Subscribe(t, g, kind.list, h.Vars{"names": []string{name}}, "name labels")
			require.Empty(t, s.Snapshot())
			h.Create(t, c, kind.collection, fmt.Sprintf(`{metadata: {name: %s}, spec: {%s}}`, name, kind.spec))
			assert.Equal(t, []string{"ADDED " + name}, fixture.Summary(s.Changes()))
			h.Patch(t, c, kind.collection+"/"+name, `metadata: {labels: {changed: "1"}}`)
			assert.Equal(t, []string{"MODIFIED " + name}, fixture.Summary(s.Changes()))
		})
	}
}
