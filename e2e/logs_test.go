package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// running has kubelets but no controllers, and one node, worker.
var running = h.Shared(lab.Options{Name: "running", Level: lab.Kubelets}, func(ctx context.Context, c *lab.Cluster) error {
	return c.AddNode(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}})
})

// loggingPod is a pod whose containers' statuses and log files the test writes, as a node would.
type loggingPod struct {
	t             *testing.T
	c             *lab.Cluster
	ns, name, dir string
}

// newLoggingPod creates a pod whose containers have not started. Its metadata is the inside of a YAML map.
func newLoggingPod(t *testing.T, ns, name, metadata string, containers ...string) *loggingPod {
	t.Helper()
	p := &loggingPod{t: t, c: running(t), ns: ns, name: name, dir: t.TempDir()}
	var specs, files []string
	for _, container := range containers {
		p.newLog(container)
		p.write(container + ".previous")
		specs = append(specs, fmt.Sprintf("{name: %s, image: app}", container))
		files = append(files, fmt.Sprintf("{containers: [%s], logsFile: %q, previousLogsFile: %q, follow: true}",
			container, p.file(container), p.file(container+".previous")))
	}
	h.Create(t, p.c, "/apis/kwok.x-k8s.io/v1alpha1/namespaces/"+ns+"/logs", fmt.Sprintf(
		`{apiVersion: kwok.x-k8s.io/v1alpha1, kind: Logs, metadata: {name: %s}, spec: {logs: [%s]}}`, name, strings.Join(files, ",")))
	h.Create(t, p.c, podsPath(ns), fmt.Sprintf(`{metadata: {name: %s, annotations: {%s: manual}, %s}, spec: {nodeName: worker, containers: [%s]}}`,
		name, lab.BehaviorAnnotation, metadata, strings.Join(specs, ",")))
	// Until kwok has seen the Logs object it serves a log that all pods share.
	h.Eventually(t, func(t h.T) { assert.Empty(t, p.kubectl(t, "-c", containers[0])) })
	return p
}

func (p *loggingPod) path() string            { return podsPath(p.ns) + "/" + p.name }
func (p *loggingPod) file(name string) string { return filepath.Join(p.dir, name) }

func (p *loggingPod) kubectl(t h.T, args ...string) string {
	return h.Kubectl(t, p.c, append([]string{"logs", "--namespace", p.ns, p.name}, args...)...)
}

// write appends lines that all have the same time, which is the hardest case for resuming.
func (p *loggingPod) write(container string, lines ...string) {
	var text strings.Builder
	now := time.Now().UTC().Format(time.RFC3339Nano)
	for _, line := range lines {
		fmt.Fprintf(&text, "%s stdout F %s\n", now, line)
	}
	file, err := os.OpenFile(p.file(container), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(p.t, err)
	_, err = file.WriteString(text.String())
	require.NoError(p.t, err)
	require.NoError(p.t, file.Close())
}

// run reports the containers as running after so many restarts.
func (p *loggingPod) run(restarts int, containers ...string) {
	var statuses []string
	for _, name := range containers {
		last := "{}"
		if restarts > 0 {
			last = "{terminated: {exitCode: 1}}"
		}
		statuses = append(statuses, fmt.Sprintf("{name: %s, image: app, restartCount: %d, state: {running: {}}, lastState: %s}", name, restarts, last))
	}
	h.Patch(p.t, p.c, p.path()+"/status", fmt.Sprintf("status: {phase: Running, containerStatuses: [%s]}", strings.Join(statuses, ",")))
}

// newLog links to a file of its own. kwok would go on following one that is replaced, as no kubelet does across runs.
func (p *loggingPod) newLog(container string) {
	file, err := os.CreateTemp(p.dir, "run-")
	require.NoError(p.t, err)
	require.NoError(p.t, file.Close())
	require.NoError(p.t, os.Symlink(file.Name(), p.file(container)))
}

// restart makes a container's log its previous one, and starts a new one.
func (p *loggingPod) restart(restarts int, container string, lines ...string) {
	require.NoError(p.t, os.Rename(p.file(container), p.file(container+".previous")))
	p.newLog(container)
	p.write(container, lines...)
	p.run(restarts, container)
}

func numbered(prefix string, count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprint(prefix, i)
	}
	return lines
}

func (p *loggingPod) ask(t h.T, g *h.Gateway, arguments string) gjson.Result {
	return g.Do(t, fmt.Sprintf(`{ pod(cluster: "running", namespace: %q, name: %q) {
		logs%s { container truncated lines { time text truncated } } } }`, p.ns, p.name, arguments), nil)
}

func (p *loggingPod) logs(t h.T, g *h.Gateway, arguments string) gjson.Result {
	response := p.ask(t, g, arguments)
	require.Empty(t, response.Get("errors").Raw)
	return response.Get("data.pod.logs")
}

func TestLogsQueryAgreesWithKubectl(t *testing.T) {
	t.Parallel()
	c := running(t)
	p := newLoggingPod(t, h.Namespace(t, c), "web", "", "proxy", "app")
	p.write("proxy", "from the proxy")
	p.write("app.previous", "last words")
	p.write("app", "one", "")
	p.write("app", "  three \x1b[31m<b>\"é\"\\\t\x00", "four")
	p.run(1, "proxy", "app")
	g := h.Serve(t, c)
	agree := func(t h.T, arguments string, flags ...string) {
		var want, got []string
		for line := range strings.Lines(p.kubectl(t, append(flags, "--timestamps")...)) {
			stamp, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			at, err := time.Parse(time.RFC3339Nano, stamp)
			require.NoError(t, err)
			want = append(want, fmt.Sprint(at.UnixNano(), text))
		}
		for _, line := range p.logs(t, g, arguments).Get("lines").Array() {
			got = append(got, fmt.Sprint(line.Get("time").Time().UnixNano(), line.Get("text").Str))
		}
		require.NotEmpty(t, want)
		assert.Equal(t, want, got, arguments)
	}
	agree(t, "")
	agree(t, `(container: "app")`, "-c", "app")
	agree(t, `(container: "app", tail: 3)`, "-c", "app", "--tail=3")
	agree(t, `(container: "app", previous: true)`, "-c", "app", "--previous")
	agree(t, `(container: "app", sinceSeconds: 3600)`, "-c", "app", "--since=1h")
	h.Patch(t, c, p.path(), `metadata: {annotations: {kubectl.kubernetes.io/default-container: app}}`)
	h.Eventually(t, func(t h.T) { agree(t, "") })

	since := p.logs(t, g, "").Get("lines.2.time").Raw
	assert.Len(t, p.logs(t, g, "(sinceTime: "+since+")").Get("lines").Array(), 2, "to the nanosecond")
	assert.Empty(t, p.logs(t, g, "(tail: 0)").Get("lines").Array())

	for arguments, want := range map[string]string{
		`(container: "db")`: `BAD_USER_INPUT pod "web" has no container "db"; it has proxy, app`,
		`(tail: -1)`:        "BAD_USER_INPUT tail is -1",
		`(tail: 10001)`:     "LIMIT_EXCEEDED tail is 10001",
		`(sinceSeconds: 0)`: "BAD_USER_INPUT sinceSeconds is 0",
		`(sinceSeconds: 1, sinceTime: "2026-01-01T00:00:00Z")`: "BAD_USER_INPUT give sinceSeconds or sinceTime",
	} {
		assert.Contains(t, firstError(p.ask(t, g, arguments).Get("errors")), want)
	}
}

// firstError gives the code and the message of the first error in a list.
func firstError(errors gjson.Result) string {
	return errors.Get("0.extensions.code").Str + " " + errors.Get("0.message").Str
}

func TestLogsQueryLimits(t *testing.T) {
	t.Parallel()
	c := running(t)
	ns := h.Namespace(t, c)
	p := newLoggingPod(t, ns, "web", "", "many", "large", "odd")
	p.write("many", numbered("", 10_001)...)
	p.write("large", numbered(strings.Repeat("x", 10<<10), 300)...)
	p.write("odd", "bad \xff\xfe bytes", "x"+strings.Repeat("é", 50_000), "after")
	plainPod(t, c, ns, "unplaced", "")
	g := h.Serve(t, c)

	many := p.logs(t, g, "")
	assert.True(t, many.Get("truncated").Bool())
	assert.Equal(t, numbered("", 10_001)[1:], h.Strings(many.Get("lines.#.text")))
	assert.False(t, p.logs(t, g, "(tail: 10000)").Get("truncated").Bool())

	large := p.logs(t, g, `(container: "large")`)
	assert.True(t, large.Get("truncated").Bool())
	assert.EqualValues(t, 204, large.Get("lines.#").Int(), "what fits in 2 MiB")
	assert.True(t, strings.HasSuffix(large.Get("lines.203.text").Str, "x299"), "the newest lines are kept")

	odd := p.logs(t, g, `(container: "odd")`)
	assert.Equal(t, []string{"bad \uFFFD bytes", "x" + strings.Repeat("é", 16<<10-1), "after"}, h.Strings(odd.Get("lines.#.text")))
	assert.Equal(t, "[false,true,false]", odd.Get("lines.#.truncated").Raw)

	repeated := func(count int, arguments string) gjson.Result {
		fields := strings.Join(numbered("a", count), ": logs"+arguments+" { container } ") + ": name"
		return g.Do(t, fmt.Sprintf(`{ pod(cluster: "running", namespace: %q, name: "web") { %s } }`, ns, fields), nil).Get("errors")
	}
	errors := repeated(202, `(container: "odd", tail: 1)`)
	assert.Len(t, errors.Array(), 1)
	assert.Contains(t, firstError(errors), "LIMIT_EXCEEDED one operation fetches at most 200 logs")
	assert.Contains(t, firstError(repeated(19, `(container: "large")`)), "LIMIT_EXCEEDED one operation fetches at most 32 MiB")

	p.name = "unplaced"
	assert.Contains(t, firstError(p.ask(t, g, "").Get("errors")), `UNAVAILABLE pod "unplaced" has no log yet`)
	for _, operation := range []string{
		`query($f: Filter) @live { pods(filter: $f) { items { logs { container } } } }`,
		`subscription($f: Filter) { pods(filter: $f) { changes { object { logs { container } } } } }`,
	} {
		message, err := g.Subscribe(t, operation, h.Vars{"f": h.Vars{"namespaces": []string{ns}}}).Read()
		require.NoError(t, err)
		assert.Contains(t, firstError(message.Get("payload.errors")), "BAD_USER_INPUT Pod.logs cannot be kept live: use the subscription `logs`")
	}
}
