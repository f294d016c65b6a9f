package clusters_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestQueriesCauseNoRequest(t *testing.T) {
	t.Parallel()
	front := h.NewFront(t, fixture.Shop(t))
	g := h.Serve(t, front)
	require.Contains(t, front.Requests(), "/api/v1/pods", "the front sees the gateway's requests")
	id := fixture.One(t, g, "pods", "data", "postgres-0", "id").Get("id").Str

	start, before := time.Now(), len(front.Requests())
	const rounds = 100
	for range rounds {
		g.Query(t, fixture.Headline, nil)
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

func TestKilledAPIServer(t *testing.T) {
	t.Parallel()
	doomed, steady := lab.New(t, lab.Options{Name: "doomed"}), fixture.Bare(t)
	fixture.PlainPod(t, doomed, "default", "before", "outage: x")
	g := h.Serve(t, doomed, steady)
	const query = `{ pods(filter: {labelSelector: "outage", namespaces: ["default", %q]}) { items { name } } }`
	ns := h.Namespace(t, steady)
	names := func(t h.T) []string {
		return h.Strings(g.Query(t, fmt.Sprintf(query, ns), nil).Get("pods.items.#.name"))
	}
	s := fixture.Subscribe(t, g, "pods", h.Vars{"clusters": []string{"doomed"}}, "name")
	require.Equal(t, []string{"ADDED before"}, fixture.Summary(s.Snapshot()))

	doomed.KillAPIServer()
	assert.Equal(t, []string{"before"}, names(t), "before the gateway has noticed")
	fixture.AwaitState(t, g, "doomed", "STALE")
	assert.NotEmpty(t, g.Query(t, `{ cluster(name: "doomed") { message } }`, nil).Get("cluster.message").Str)
	assert.JSONEq(t, `{"complete": false, "gaps": [{"reason": "STALE"}]}`, s.Next().Get("coverage").Raw, "subscribers are told")

	fixture.PlainPod(t, steady, ns, "elsewhere", "outage: x")
	h.Eventually(t, func(t h.T) { assert.Equal(t, []string{"elsewhere", "before"}, names(t)) })
	fixture.AwaitState(t, g, "bare", "READY")

	require.NoError(t, doomed.StartAPIServer(t.Context()))
	fixture.PlainPod(t, doomed, "default", "later", "outage: x")
	fixture.AwaitState(t, g, "doomed", "READY")
	assert.Equal(t, []string{"ADDED later"}, fixture.Summary(s.Changes()), "only the difference")
	assert.Equal(t, []string{"elsewhere", "before", "later"}, names(t))
}

func TestSilentConnection(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	fixture.PlainPod(t, c, ns, "before", "")
	proxy, config := h.Proxy(t, c)
	g := h.Serve(t, lab.Context{Name: "far", Config: config})

	proxy.Silence()
	fixture.PlainPod(t, c, ns, "meanwhile", "")
	fixture.AwaitState(t, g, "far", "STALE")
	fixture.One(t, g, "pods", ns, "before", "name")

	proxy.Restore()
	fixture.AwaitState(t, g, "far", "READY")
	h.Eventually(t, func(t h.T) { fixture.One(t, g, "pods", ns, "meanwhile", "name") })
}

func TestRelistSendsTheDifference(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{APIServerFlags: []string{"--watch-cache=false"}})
	for _, name := range []string{"kept", "changed", "removed"} {
		fixture.PlainPod(t, c, "default", name, "")
	}
	proxy, config := h.Proxy(t, c)
	g := h.Serve(t, lab.Context{Name: "far", Config: config})
	s := fixture.Subscribe(t, g, "pods", nil, "name labels")
	require.Len(t, s.Snapshot(), 3)

	proxy.Cut()
	h.Delete(t, c, fixture.PodsPath("default")+"/removed")
	h.Patch(t, c, fixture.PodsPath("default")+"/changed", `metadata: {labels: {a: b}}`)
	fixture.PlainPod(t, c, "default", "new", "")
	require.NoError(t, c.Compact(t.Context()))
	proxy.Restore()

	var got []string
	for len(got) < 3 {
		got = append(got, fixture.Summary(s.Changes())...)
	}
	assert.ElementsMatch(t, []string{"DELETED removed", "MODIFIED changed", "ADDED new"}, got)
	fixture.PlainPod(t, c, "default", "marker", "")
	assert.Equal(t, []string{"ADDED marker"}, fixture.Summary(s.Changes()))
}

func TestShutdown(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			g := h.Serve(t, fixture.Bare(t))
			s := fixture.Subscribe(t, g, "pods", h.Vars{"names": []string{"none"}}, "name")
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
