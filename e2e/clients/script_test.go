package clients_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// clientScript is a running Node program that reports what its client holds, as clients/report.js does.
type clientScript struct {
	t  *testing.T
	in io.Writer

	mu    sync.Mutex
	held  map[string]gjson.Result
	ended bool
}

func startScript(t *testing.T, args ...string) *clientScript {
	t.Helper()
	cmd := fixture.NodeCommand(t, args...)
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	s := &clientScript{t: t, in: in, held: map[string]gjson.Result{}}
	var reading sync.WaitGroup
	reading.Go(func() { s.read(out) })
	t.Cleanup(func() {
		_ = cmd.Wait() // It was interrupted.
		reading.Wait()
	})
	return s
}

func (s *clientScript) read(out io.Reader) {
	for lines := bufio.NewScanner(out); !s.ended; {
		more := lines.Scan()
		report := gjson.Parse(lines.Text())
		s.mu.Lock()
		s.held[report.Get("name").Str], s.ended = report.Get("value"), !more
		s.mu.Unlock()
	}
}

// await waits until the last report of a name, read at a gjson path, is the JSON text.
func (s *clientScript) await(name, path, want string) {
	s.t.Helper()
	var got string
	h.Eventually(s.t, func(t h.T) {
		s.mu.Lock()
		defer s.mu.Unlock()
		got = s.held[name].Get(path).Raw
		if !s.ended {
			require.JSONEq(t, want, got, name)
		}
	})
	require.JSONEq(s.t, want, got, "%s, when the script ended", name)
}

func (s *clientScript) send(command string) {
	s.t.Helper()
	_, err := fmt.Fprintln(s.in, command)
	require.NoError(s.t, err)
}

// clientPods is a namespace of five pods, which take three of the scripts' pages.
type clientPods struct {
	t         *testing.T
	cluster   *lab.Cluster
	namespace string
	gateway   *h.Gateway
	url       string
}

const (
	// wholeReport is the gjson path to a whole report.
	wholeReport = "@this"
	// podRows is the gjson path to what is compared of a list of pods.
	podRows = "#.{name,labels}"
	// unhidden is the label selector of the scripts' subscriptions.
	unhidden = "!hidden"
)

func newClientPods(t *testing.T) *clientPods {
	t.Helper()
	c := fixture.Bare(t)
	p := &clientPods{t: t, cluster: c, namespace: h.Namespace(t, c)}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		h.Create(t, c, fixture.PodsPath(p.namespace), `{metadata: {name: `+name+`, labels: {step: created}}, spec: {containers: [
			{name: app, image: app, resources: {requests: {cpu: 250m, memory: 1Mi}, limits: {cpu: 2}}}]}}`)
	}
	p.gateway = h.Serve(t, c)
	p.url = p.gateway.URL + "/graphql"
	return p
}

// rows returns the API server's pods that match a label selector, by name, as podRows has them.
func (p *clientPods) rows(selector string) string {
	return h.Get(p.t, p.cluster, fixture.PodsPath(p.namespace)+"?labelSelector="+selector).Get("items.#.metadata.{name,labels}").Raw
}

func (p *clientPods) label(name, labels string) {
	h.Patch(p.t, p.cluster, fixture.PodsPath(p.namespace)+"/"+name, `{metadata: {labels: {`+labels+`}}}`)
}

// churn makes one change of each type, and calls check after each.
func (p *clientPods) churn(check func()) {
	fixture.PlainPod(p.t, p.cluster, p.namespace, "f", "step: added")
	check()
	p.label("b", "step: modified")
	check()
	p.label("c", "hidden: always")
	check()
	h.Delete(p.t, p.cluster, fixture.PodsPath(p.namespace)+"/d")
	check()
}

// servedSchema returns the SDL of a gateway's schema, as its introspection gives it.
func servedSchema(t *testing.T, url string) string {
	t.Helper()
	cmd := fixture.NodeCommand(t, "introspect.js", url)
	cmd.Stderr = t.Output()
	sdl, err := cmd.Output()
	require.NoError(t, err)
	return string(sdl)
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// jsonList returns the JSON of a list of strings, which is never null.
func jsonList(t *testing.T, texts []string) string {
	t.Helper()
	list, err := json.Marshal(append([]string{}, texts...))
	require.NoError(t, err)
	return string(list)
}
