package e2e_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// logReader keeps, for each "pod/container", its lines and the types of its events in order.
type logReader struct {
	*h.Subscription
	t       *testing.T
	got     map[string][]string
	omitted int64
}

func followLogs(t *testing.T, g *h.Gateway, arguments string, values ...any) *logReader {
	t.Helper()
	query := `subscription { logs(` + fmt.Sprintf(arguments, values...) + `) {
		omitted lines { podName container text } events { type podName container } } }`
	return &logReader{Subscription: g.Subscribe(t, query, nil), t: t, got: map[string][]string{}}
}

func (r *logReader) take() { r.keep(r.Next()) }

func (r *logReader) keep(batch gjson.Result) {
	r.omitted = batch.Get("omitted").Int()
	for _, item := range slices.Concat(batch.Get("lines").Array(), batch.Get("events").Array()) {
		key := item.Get("podName").Str + "/" + item.Get("container").Str
		r.got[key] = append(r.got[key], item.Get("text").Str+item.Get("type").Str)
	}
}

// expect checks what a container gives next.
func (r *logReader) expect(key string, want ...string) {
	r.t.Helper()
	for len(r.got[key]) < len(want) {
		r.take()
	}
	require.Equal(r.t, want, r.got[key][:len(want)], key)
	if r.got[key] = r.got[key][len(want):]; len(r.got[key]) == 0 {
		delete(r.got, key)
	}
}

// takeAll reads until the subscription completes.
func (r *logReader) takeAll() {
	r.t.Helper()
	for {
		message, err := r.Read()
		require.NoError(r.t, err)
		if message.Get("type").Str == "complete" {
			return
		}
		require.True(r.t, message.Get("payload.data.logs").IsObject(), message.Raw)
		r.keep(message.Get("payload.data.logs"))
	}
}

// statefulSet creates one called db, and returns the metadata of its pods.
func statefulSet(t *testing.T, c *lab.Cluster, ns string) string {
	t.Helper()
	owner := h.Create(t, c, appsPath(ns, "statefulsets"), `{metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
		template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: app}]}}}}`)
	return fmt.Sprintf(`ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: %q, controller: true}]`, owner.Get("metadata.uid").Str)
}

func TestLogsFollowAWorkload(t *testing.T) {
	t.Parallel()
	c := running(t)
	ns := h.Namespace(t, c)
	owned := statefulSet(t, c, ns)
	first, stranger := newLoggingPod(t, ns, "db-0", owned, "app", "proxy"), newLoggingPod(t, ns, "other", "", "app")
	first.write("app", "too old", "a", "b")
	first.write("proxy", "p")
	first.run(0, "app", "proxy")
	stranger.write("app", "not ours")
	stranger.run(0, "app")
	g := h.Serve(t, c)

	r := followLogs(t, g, `cluster: "running", kind: "StatefulSet", namespace: %q, name: "db", tail: 2`, ns)
	r.expect("db-0/app", "STARTED", "a", "b")
	r.expect("db-0/proxy", "STARTED", "p")
	first.write("app", "c")
	r.expect("db-0/app", "c")

	second := newLoggingPod(t, ns, "db-1", owned, "app")
	second.write("app", "1", "2", "3")
	second.run(0, "app")
	r.expect("db-1/app", "STARTED", "1", "2", "3")

	second.write("app", "panic")
	second.restart(1, "app", "again")
	r.expect("db-1/app", "panic", "ENDED", "STARTED", "again")
	second.restart(5, "app", "much later")
	r.expect("db-1/app", "LOST", "ENDED", "STARTED", "much later")

	second.write("app", "goodbye")
	h.Delete(t, c, second.path())
	r.expect("db-1/app", "goodbye", "ENDED")

	h.Delete(t, c, appsPath(ns, "statefulsets")+"/db")
	r.expect("db-0/app", "ENDED")
	r.expect("db-0/proxy", "ENDED")
	r.takeAll()
	assert.Empty(t, r.got)
}

func TestLogsSurviveACutConnection(t *testing.T) {
	t.Parallel()
	c := running(t)
	p := newLoggingPod(t, h.Namespace(t, c), "web", "", "app")
	p.write("app", "history")
	p.run(0, "app")
	proxy, config := h.Proxy(t, c)
	g := h.Serve(t, lab.Context{Name: "running", Config: config})

	r := followLogs(t, g, `id: %s, tail: 0`, one(t, g, "pods", p.ns, "web", "id").Get("id").Raw)
	r.expect("web/app", "STARTED")
	p.write("app", "same", "same")
	r.expect("web/app", "same", "same")

	proxy.Cut()
	r.expect("web/app", "FAILED")
	failure := firstError(p.ask(t, g, "").Get("errors"))
	assert.Contains(t, failure, `UNAVAILABLE cluster "running"`)
	assert.NotContains(t, failure, proxy.Addr())
	p.write("app", "unseen crash")
	p.restart(1, "app", "reborn")
	proxy.Restore()

	// The events depend on whether the log or the pod's watch returns first.
	for !slices.Contains(r.got["web/app"], "reborn") {
		r.take()
	}
	p.write("app", "done")
	h.Patch(t, c, p.path()+"/status", `status: {phase: Succeeded, containerStatuses: [{name: app, image: app, restartCount: 1, state: {terminated: {exitCode: 0}}}]}`)
	r.takeAll()
	got := r.got["web/app"]
	assert.Equal(t, "ENDED", got[len(got)-1])
	isEvent := func(text string) bool { return text == "STARTED" || text == "ENDED" }
	assert.Equal(t, []string{"unseen crash", "reborn", "done"}, slices.DeleteFunc(got, isEvent))
}

func TestLogsCapTheirStreams(t *testing.T) {
	t.Parallel()
	c := running(t)
	ns := h.Namespace(t, c)
	// Each log that kwok follows takes an inotify instance, of which a user has few.
	front := h.NewFront(t, c)
	names := numbered("c", 103)
	p := newLoggingPod(t, ns, "wide", "", names...)
	p.run(0, names...)
	front.Answer(p.path()+"/log", 200, "")
	g := h.Serve(t, front)

	r := followLogs(t, g, `cluster: "running", namespace: %q, name: "wide"`, ns)
	for len(r.got) < 100 {
		r.take()
	}
	assert.EqualValues(t, 3, r.omitted)
	assert.Len(t, r.got, 100)

	statuses := h.Get(t, c, p.path()).Get("status.containerStatuses").Value().([]any)
	for _, status := range statuses[:3] {
		status.(map[string]any)["state"] = h.Vars{"terminated": h.Vars{"exitCode": 0}}
	}
	patch, err := json.Marshal(h.Vars{"status": h.Vars{"containerStatuses": statuses}})
	require.NoError(t, err)
	h.Patch(t, c, p.path()+"/status", string(patch))
	for len(r.got) < 103 || r.omitted > 0 {
		r.take()
	}
	r.expect("wide/c0", "STARTED", "ENDED")
}

func TestLogsWaitForASlowReader(t *testing.T) {
	t.Parallel()
	c := running(t)
	p := newLoggingPod(t, h.Namespace(t, c), "web", "", "app")
	lines := numbered(strings.Repeat("x", 16<<10), 4000)
	p.write("app", lines...)
	p.run(0, "app")
	g := h.Serve(t, c)
	idle := g.Metric(t, "go_memstats_heap_inuse_bytes")

	r := followLogs(t, g, `cluster: "running", namespace: %q, name: "web", sinceSeconds: 3600`, p.ns)
	awaitStall(t, g)
	assert.Less(t, g.Metric(t, "go_memstats_heap_inuse_bytes")-idle, float64(32<<20), "the log has 64 MiB")
	r.expect("web/app", append([]string{"STARTED"}, lines...)...)
}

func TestLogsRefuseABadTarget(t *testing.T) {
	t.Parallel()
	c := bare(t)
	ns := h.Namespace(t, c)
	statefulSet(t, c, ns)
	g := h.Serve(t, c)
	in := fmt.Sprintf(`cluster: "bare", namespace: %q, `, ns)
	for arguments, want := range map[string]string{
		`name: "db"`:                           "give either id alone, or cluster, namespace and name",
		in + `id: "x"`:                         "give either id alone",
		`id: "x"`:                              "is not an ID",
		in + `name: "db"`:                      "there is no such pod or workload",
		in + `name: "db", kind: "statefulset"`: `did you mean kind "StatefulSet"`,
		in + `name: "db", kind: "StatefulSet", container: "x"`:       `has no container "x"; it has app`,
		`id: ` + one(t, g, "namespaces", "", ns, "id").Get("id").Raw: "a Namespace has no logs",
	} {
		message, err := followLogs(t, g, "%s", arguments).Read()
		require.NoError(t, err)
		assert.Regexp(t, "^BAD_USER_INPUT .*"+want, firstError(message.Get("payload.errors")))
	}
}
