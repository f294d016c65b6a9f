package e2e_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestQueriesCauseNoRequest(t *testing.T) {
	t.Parallel()
	front := h.NewFront(t, shop(t))
	g := h.Serve(t, front)
	require.Contains(t, front.Requests(), "/api/v1/pods", "the front sees the gateway's requests")
	id := one(t, g, "pods", "data", "postgres-0", "id").Get("id").Str

	start, before := time.Now(), len(front.Requests())
	const rounds = 100
	for range rounds {
		g.Query(t, headline, nil)
		g.Query(t, `query($id: ID!) { node(id: $id) { ... on Pod { yaml owners { object { name } } containers { usage { cpu { used } } } } } }`, h.Vars{"id": id})
		g.Query(t, `{ clusters { items { version usage { cpu { used } } nodes { items { podSlots { used } } }
			namespaces { items { workloads { items { health template { containers { image } } pods { totalCount } } } } } } } }`, nil)
	}
	counts := map[string]float64{}
	for _, path := range front.Requests()[before:] {
		counts[path]++
	}
	// Probes, metrics polls, discovery and the renewal of watches go by the clock, whether or not anyone asks.
	byTheClock := min(3+time.Since(start).Seconds(), rounds/2)
	for path, count := range counts {
		assert.LessOrEqual(t, count, byTheClock, "requests for %s", path)
	}
}

// awaitState waits for a cluster's state and for its one gap, if it has any.
func awaitState(t *testing.T, g *h.Gateway, cluster, state string) {
	t.Helper()
	gaps := fmt.Sprintf(`[{cluster: %s, reason: %s}]`, cluster, state)
	if state == "READY" {
		gaps = "[]"
	}
	g.Await(t, fmt.Sprintf(`{ cluster(name: %q) { state } pods(filter: {clusters: [%[1]q]}) { coverage { complete gaps { cluster reason } } } }`, cluster),
		asJSON(t, fmt.Sprintf(`{cluster: {state: %s}, pods: {coverage: {complete: %t, gaps: %s}}}`, state, state == "READY", gaps)))
}

func TestKilledAPIServer(t *testing.T) {
	t.Parallel()
	doomed, steady := lab.New(t, lab.Options{Name: "doomed"}), bare(t)
	plainPod(t, doomed, "default", "before", "outage: x")
	g := h.Serve(t, doomed, steady)
	const query = `{ pods(filter: {labelSelector: "outage", namespaces: ["default", %q]}) { items { name } } }`
	ns := h.Namespace(t, steady)
	names := func(t h.T) []string {
		return h.Strings(g.Query(t, fmt.Sprintf(query, ns), nil).Get("pods.items.#.name"))
	}
	s := subscribe(t, g, "pods", h.Vars{"clusters": []string{"doomed"}}, "name")
	require.Equal(t, []string{"ADDED before"}, summary(s.Snapshot()))

	doomed.KillAPIServer()
	assert.Equal(t, []string{"before"}, names(t), "before the gateway has noticed")
	awaitState(t, g, "doomed", "STALE")
	assert.NotEmpty(t, g.Query(t, `{ cluster(name: "doomed") { message } }`, nil).Get("cluster.message").Str)
	assert.JSONEq(t, `{"complete": false, "gaps": [{"reason": "STALE"}]}`, s.Next().Get("coverage").Raw, "subscribers are told")

	plainPod(t, steady, ns, "elsewhere", "outage: x")
	h.Eventually(t, func(t h.T) { assert.Equal(t, []string{"elsewhere", "before"}, names(t)) })
	awaitState(t, g, "bare", "READY")

	require.NoError(t, doomed.StartAPIServer(t.Context()))
	plainPod(t, doomed, "default", "later", "outage: x")
	awaitState(t, g, "doomed", "READY")
	assert.Equal(t, []string{"ADDED later"}, summary(s.Changes()), "only the difference")
	assert.Equal(t, []string{"elsewhere", "before", "later"}, names(t))
}

func TestSilentConnection(t *testing.T) {
	t.Parallel()
	c := bare(t)
	ns := h.Namespace(t, c)
	plainPod(t, c, ns, "before", "")
	proxy, config := h.Proxy(t, c)
	g := h.Serve(t, lab.Context{Name: "far", Config: config})

	proxy.Silence()
	plainPod(t, c, ns, "meanwhile", "")
	awaitState(t, g, "far", "STALE")
	one(t, g, "pods", ns, "before", "name")

	proxy.Restore()
	awaitState(t, g, "far", "READY")
	h.Eventually(t, func(t h.T) { one(t, g, "pods", ns, "meanwhile", "name") })
}

func TestRelistSendsTheDifference(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{APIServerFlags: []string{"--watch-cache=false"}})
	for _, name := range []string{"kept", "changed", "removed"} {
		plainPod(t, c, "default", name, "")
	}
	proxy, config := h.Proxy(t, c)
	g := h.Serve(t, lab.Context{Name: "far", Config: config})
	s := subscribe(t, g, "pods", nil, "name labels")
	require.Len(t, s.Snapshot(), 3)

	proxy.Cut()
	h.Delete(t, c, podsPath("default")+"/removed")
	h.Patch(t, c, podsPath("default")+"/changed", `metadata: {labels: {a: b}}`)
	plainPod(t, c, "default", "new", "")
	require.NoError(t, c.Compact(t.Context()))
	proxy.Restore()

	var got []string
	for len(got) < 3 {
		got = append(got, summary(s.Changes())...)
	}
	assert.ElementsMatch(t, []string{"DELETED removed", "MODIFIED changed", "ADDED new"}, got)
	plainPod(t, c, "default", "marker", "")
	assert.Equal(t, []string{"ADDED marker"}, summary(s.Changes()))
}

func TestShutdown(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			g := h.Serve(t, bare(t))
			s := subscribe(t, g, "pods", h.Vars{"names": []string{"none"}}, "name")
			s.Snapshot()
			stopped := make(chan error, 1)
			go func() { stopped <- g.Stop(signal, h.Patience) }()
			var err error
			for err == nil {
				_, err = s.Read()
			}
			assert.Equal(t, websocket.StatusServiceRestart, websocket.CloseStatus(err), "the client should know to reconnect: %v", err)
			require.NoError(t, <-stopped)
			assert.NotContains(t, g.Log(), "level=ERROR")
		})
	}
}
