package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestQueryCommand(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	var want []string
	for _, name := range []string{"a", "b"} {
		want = append(want, fixture.PlainPod(t, c, ns, name, "").Get("metadata.uid").Str)
	}
	fixture.PlainPod(t, c, ns, "c", "")
	kubeconfig := h.Kubeconfig(t, c)
	g := h.Start(t, nil, "--kubeconfig", kubeconfig, "--log-level=error").Ready(t)

	const document = `query Other { __typename }
		query Pods($ns: String!, $first: Int) { pods(filter: {namespaces: [$ns]}, first: $first) { ...Page } }
		fragment Page on PodConnection { items { uid } }`
	variables := fmt.Sprintf(`{"ns": %q, "first": 2}`, ns)
	file, assigned := h.File(t, "pods.graphql", document), []string{"--var", "ns=" + ns, "--var", "first=2"}
	for name, test := range map[string]struct {
		h.Command
		args []string
	}{
		"argument":            {args: append(assigned, "--url", g.URL, document)},
		"file":                {args: []string{"--url", g.URL + "/graphql", "-f", file, "--variables", variables}},
		"standard input":      {h.Command{Stdin: document, Env: []string{"FLEETGRAPH_URL=" + g.URL}}, assigned},
		"piped variables":     {h.Command{Stdin: variables}, []string{"--url", g.URL, "-f", file, "--variables-file", "-"}},
		"--var wins, and 2.0": {args: []string{"--url", g.URL, document, "--variables", `{"ns": "x", "first": 2.0}`, "--var", "ns=" + ns}},
		"kubeconfig":          {h.Command{Env: []string{"KUBECONFIG=" + kubeconfig}}, append(assigned, document)},
		"flag over variable":  {h.Command{Env: []string{"FLEETGRAPH_URL=no URL"}}, append(assigned, "--kubeconfig", kubeconfig, document)},
	} {
		t.Run(name, func(t *testing.T) {
			out := test.Run(t, append([]string{"query", "--operation", "Pods"}, test.args...)...)
			assert.JSONEq(t, fmt.Sprintf(`{"pods": {"items": [{"uid": %q}, {"uid": %q}]}}`, want[0], want[1]), out.JSON(t, 0).Get("data").Raw)
			assert.Empty(t, out.Stderr)
		})
	}

	for want, args := range map[string][]string{
		"use --file":                 {"pods.graphql"},
		"no such file":               {"-f", filepath.Join(t.TempDir(), "absent")},
		"the document is empty":      {},
		"declares no $typo":          {document, "--operation=Pods", "--var", "typo=1"},
		"type Int must be written":   {document, "--operation=Pods", "--var", "first=two"},
		"invalid JSON in line 2":     {document, "--variables", "{\n\"ns\": }"},
		`duplicate field "ns"`:       {document, "--variables", `{"ns": "a", "ns": "b"}`},
		"save it as UTF-8":           {"-f", h.File(t, "latin1", "{ caf\xe9 }")},
		"needs --watch":              {"subscription { pods { synced } }"},
		"not for a mutation":         {"--watch", `mutation { clusterRemove(name: "x") { removedId } }`},
		"no effect with --url":       {"--context", "bare", "{ __typename }"},
		"404 Not Found, which is no": {"--url", g.URL + "/elsewhere", "{ __typename }"},
	} {
		out := h.Run(t, append([]string{"query", "--url", g.URL}, args...)...)
		assert.Equal(t, 1, out.Status, want)
		assert.Contains(t, out.Stderr, want)
		assert.Empty(t, out.Stdout, want)
	}

	// Or the write would go to the kubeconfig's cluster, and not to the gateway that was meant.
	out := h.Command{Env: []string{"FLEETGRAPH_URL=" + g.URL, "KUBECONFIG=" + kubeconfig}}.
		Run(t, "query", "--enable-writes", fmt.Sprintf(`mutation { namespaceCreate(cluster: "bare", name: "%s-2") { writeToken } }`, ns))
	assert.Equal(t, 1, out.Status)
	assert.Contains(t, out.Stderr, "--enable-writes has no effect with FLEETGRAPH_URL")
}

func TestQueryStatusTellsOfACut(t *testing.T) {
	t.Parallel()
	c := fixture.Running(t)
	ns := h.Namespace(t, c)
	fixture.NewLoggingPod(t, ns, "web", "", "app").Write("app", fixture.Numbered("", 10_001)...)
	g := h.Serve(t, c)
	ask := func(arguments string) h.Outcome {
		return h.Run(t, "query", "--url", g.URL, fmt.Sprintf(`{ pod(cluster: "running", namespace: %q, name: "web") { logs%s { lines { text } } } }`, ns, arguments))
	}
	out := ask("")
	assert.EqualValues(t, 10_000, out.JSON(t, 3).Get("data.pod.logs.lines.#").Int())
	assert.Contains(t, out.Stderr, "a limit has truncated a Log")
	assert.JSONEq(t, `{"lines": [{"text": "10000"}]}`, ask("(tail: 1)").JSON(t, 0).Get("data.pod.logs").Raw)
}

func TestWatchOutlivesItsToken(t *testing.T) {
	t.Parallel()
	i := fixture.NewIssuer(t)
	g := i.Gateway(t)
	brief := i.Token(t, h.Vars{"exp": time.Now().Add(15 * time.Second).Unix()})
	file := h.File(t, "token", brief)
	args := []string{"query", "--watch", "--url", g.URL, "{ viewer { name } }"}
	renewed, left := h.Launch(t, nil, append(args, "--token-file", file)...), h.Launch(t, []string{"FLEETGRAPH_TOKEN=" + brief}, args...)
	awaitLine(t, renewed, "data.viewer.name", `"ana"`)
	awaitLine(t, left, "data.viewer.name", `"ana"`)

	require.NoError(t, os.WriteFile(file, []byte(i.Token(t, h.Vars{"sub": "bo"})), 0o600))
	awaitLine(t, renewed, "data.viewer.name", `"bo"`)
	require.NoError(t, renewed.Stop(syscall.SIGINT, h.Patience))
	awaitLine(t, left, "errors.0.extensions.code", `"UNAUTHENTICATED"`)
	assert.ErrorContains(t, left.Wait(), "exit status 2")
}

func TestQueryStatusTellsErrorsFromGaps(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	kubeconfig := h.Kubeconfig(t, c, fixture.Unreachable(t, c, "down"))
	g := h.Start(t, nil, "--kubeconfig", kubeconfig, "--enable-writes").Ready(t)
	const count = `{ namespaces(filter: {names: ["default"]}) { totalCount } }`
	for _, where := range [][]string{{"query", "--url", g.URL}, {"query", "--kubeconfig", kubeconfig, "--enable-writes"}} {
		out := h.Run(t, append(where, count)...)
		assert.JSONEq(t, `{"namespaces": {"totalCount": 1}}`, out.JSON(t, 3).Get("data").Raw)
		assert.Contains(t, out.Stderr, "incomplete: down UNREACHABLE")

		h.Run(t, append(where, `{ namespaces(filter: {clusters: ["bare"]}) { totalCount } }`)...).JSON(t, 0)

		out = h.Run(t, append(where, "{\n  pods {\n    nope } }")...)
		assert.JSONEq(t, `[{"line": 3, "column": 5}]`, out.JSON(t, 2).Get("errors.0.locations").Raw)
		assert.Contains(t, out.Stderr, `GRAPHQL_VALIDATION_FAILED: Cannot query field "nope"`)

		out = h.Run(t, append(where, `mutation { namespaceCreate(cluster: "bare", name: "default") { writeToken } }`)...)
		assert.JSONEq(t, `{"namespaceCreate": {"writeToken": null}}`, out.JSON(t, 2).Get("data").Raw)
		assert.Contains(t, out.Stderr, "ALREADY_EXISTS")
	}

	const listed = `{ namespaces { whole: coverage { yes: complete } } }`
	g = h.Start(t, nil, "--kubeconfig", kubeconfig, "--allow-list", h.File(t, "only.graphql", listed)).Ready(t)
	assert.Equal(t, "FORBIDDEN", h.Run(t, "query", "--url", g.URL, listed).JSON(t, 2).Get("errors.0.extensions.code").Str)
	assert.Equal(t, "false", h.Run(t, "query", "--url", g.URL, "--exact", listed).JSON(t, 3).Get("data.namespaces.whole.yes").Raw)
}

func TestQueryFromKubeconfigWaitsForUsage(t *testing.T) {
	t.Parallel()
	c := fixture.Running(t)
	h.Eventually(t, func(t h.T) { h.Get(t, c, fixture.NodeMetricsPath+"/worker") })
	data := h.Run(t, "query", "--kubeconfig", h.Kubeconfig(t, c), `{ clusterNodes(filter: {names: ["worker"]}) { items { usage { metrics } } } }`).JSON(t, 0)
	assert.Equal(t, "AVAILABLE", data.Get("data.clusterNodes.items.0.usage.metrics").Str)
}

func TestQueryWithTokenAndTLS(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	user, certFile, keyFile := c.Users[0], filepath.Join(t.TempDir(), "crt"), filepath.Join(t.TempDir(), "key")
	fixture.WriteCertificate(t, certFile, keyFile)
	g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, c), "--auth=kubernetes", "--tls-cert-file", certFile, "--tls-key-file", keyFile)
	args := []string{"query", "--url", g.URL, "--ca-file", certFile, "{ viewer { name } }"}
	for _, out := range []h.Outcome{
		h.Command{Env: []string{"FLEETGRAPH_TOKEN=" + user.Token}}.Run(t, args...),
		h.Command{Env: []string{"FLEETGRAPH_TOKEN=loses"}}.Run(t, append(args, "--token-file", h.File(t, "token", "\ufeff"+user.Token+"\r\n"))...),
	} {
		assert.Equal(t, user.Name, out.JSON(t, 0).Get("data.viewer.name").Str)
	}
	for _, flag := range []string{"--watch=false", "--watch"} {
		assert.Equal(t, "UNAUTHENTICATED", h.Run(t, append(args, flag)...).JSON(t, 2).Get("errors.0.extensions.code").Str)
	}
	out := h.Run(t, append(args, "--token-file", h.File(t, "token", "Bearer "+user.Token))...)
	assert.Equal(t, 1, out.Status)
	assert.Contains(t, out.Stderr, "the token alone")
	assert.NotContains(t, out.Stderr, user.Token)

	out = h.Run(t, "query", "--url", g.URL, "{ viewer { name } }")
	assert.Equal(t, 1, out.Status)
	assert.Contains(t, out.Stderr, "certificate signed by unknown authority")
}

// awaitLine waits until a process has printed a line of JSON with this value at a path.
func awaitLine(t *testing.T, p *lab.Process, path, want string) {
	t.Helper()
	h.Eventually(t, func(t h.T) {
		var values []string
		for line := range strings.Lines(p.Log()) {
			if gjson.Valid(line) {
				values = append(values, gjson.Get(line, path).Raw)
			}
		}
		assert.Contains(t, values, want, p.Log())
	})
}

func TestQueryWatch(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns, kubeconfig := h.Namespace(t, c), h.Kubeconfig(t, c)
	g := h.Start(t, nil, "--kubeconfig", kubeconfig).Ready(t)
	filter := fmt.Sprintf(`(filter: {namespaces: [%q]})`, ns)
	live := "{ pods" + filter + " { totalCount } }"
	remote := h.Launch(t, nil, "query", "--watch", "--url", g.URL, live)
	local := h.Launch(t, nil, "query", "--watch", "--kubeconfig", kubeconfig, "query Named "+live)
	changes := h.Launch(t, nil, "query", "-w", "--url", g.URL, "subscription { pods"+filter+" { changes { type object { name } } } }")
	for count, name := range []string{"first", "second"} {
		for _, p := range []*lab.Process{remote, local} {
			awaitLine(t, p, "data", fmt.Sprintf(`{"pods":{"totalCount":%d}}`, count))
		}
		fixture.PlainPod(t, c, ns, name, "")
		awaitLine(t, changes, "data.pods.changes.0", `{"type":"ADDED","object":{"name":"`+name+`"}}`)
	}

	require.NoError(t, changes.Stop(syscall.SIGINT, h.Patience))
	require.NoError(t, local.Stop(syscall.SIGINT, h.Patience))
	require.NoError(t, g.Stop(syscall.SIGTERM, h.Patience))
	fixture.PlainPod(t, c, ns, "third", "")
	h.Start(t, nil, "--kubeconfig", kubeconfig, "--listen", strings.TrimPrefix(g.URL, "http://"))
	awaitLine(t, remote, "data.pods.totalCount", "3")
	assert.Contains(t, remote.Log(), "connecting again")
	require.NoError(t, remote.Stop(syscall.SIGINT, h.Patience))
}
