// Package memory_test runs the heaviest legal queries and streams against a gateway whose memory the kernel caps.
package memory_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

func TestMain(m *testing.M) { h.Main(m) }

const (
	pods = 50_000
	// memoryCap and goMemoryLimit are the chart's defaults.
	memoryCap     = 1 << 30
	goMemoryLimit = "GOMEMLIMIT=921MiB"
	// unresident allows for address space that a resource limit counts and a
	// cgroup does not: threads' stacks, and pages that Go has given back.
	unresident = 384 << 20
	// responseLimit is the default of --max-response-size.
	responseLimit = 64 << 20
	// The streams of the mix have a head start, in which they fill their share.
	mixTime, headStart = 60 * time.Second, 25 * time.Second
)

// cappedGateway serves the fleet from a process that dies if it maps too much
// data. Unlike a cgroup, a resource limit needs no privilege.
func cappedGateway(t *testing.T, fleet *sim.Fleet) *h.Gateway {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, fleet.WriteKubeconfig(kubeconfig))
	g := h.Start(t, []string{goMemoryLimit}, "--kubeconfig", kubeconfig)
	require.NoError(t, unix.Prlimit(g.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap + unresident, Max: memoryCap + unresident}, nil))
	g.Await(t, `{ pods { totalCount coverage { complete } } }`, fmt.Sprintf(`{"pods": {"totalCount": %d, "coverage": {"complete": true}}}`, pods))
	return g
}

// requireWithinCap checks that the gateway runs, and the most memory that it has ever had resident.
func requireWithinCap(t *testing.T, g *h.Gateway) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.PID()))
	require.NoError(t, err, "the gateway has died")
	bytes := func(field string) int {
		match := regexp.MustCompile(field + `:\s+(\d+) kB`).FindSubmatch(status)
		require.NotNil(t, match, "the gateway has died")
		kilobytes, err := strconv.Atoi(string(match[1]))
		require.NoError(t, err)
		return kilobytes << 10
	}
	t.Logf("peak RSS %d MiB, mapped data %d MiB", bytes("VmHWM")>>20, bytes("VmData")>>20)
	require.Less(t, bytes("VmHWM"), memoryCap)
}

func page(size int, fields string) string {
	return fmt.Sprintf(`{ pods(first: %d) { items { %s } } }`, size, fields)
}

func aliased(n int, field string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "a%d: %s ", i, field)
	}
	return text.String()
}

// withIntrospection has gqlgen execute a query.
func withIntrospection(query string) string { return `{ __type(name: "Pod") { name } ` + query[1:] }

// largeVariables nearly fill a request, and take some fifty times as much once they are decoded.
func largeVariables() h.Vars {
	padding := make([]h.Vars, 120_000)
	for i := range padding {
		padding[i] = h.Vars{"a": 1}
	}
	return h.Vars{"unused": padding}
}

func TestNoMixOfRequestsExhaustsMemory(t *testing.T) {
	fleet, err := sim.Start(sim.Options{Clusters: 5, Pods: pods})
	require.NoError(t, err)
	t.Cleanup(fleet.Close)
	g := cappedGateway(t, fleet)
	requireWithinCap(t, g)

	// The largest page whose answer is legal, with a margin for pods of other sizes.
	const sample = 2000
	largest := min(10_000, sample*responseLimit/len(g.Query(t, page(sample, "json"), nil).Raw)*85/100)
	servesLargestAnswer := func(t *testing.T) {
		answer := g.Query(t, page(largest, "json"), nil)
		assert.EqualValues(t, largest, answer.Get("pods.items.#").Int())
		assert.Greater(t, len(answer.Raw), responseLimit*2/3)
	}

	for _, n := range []int{3, 8} {
		t.Run(fmt.Sprint(n, " pages of 10,000 whole pods"), func(t *testing.T) {
			l := newLoad(t.Context(), t, g)
			for range n {
				l.clients.Go(func() { l.post("whole pods", page(10_000, "json"), nil) })
			}
			l.wait()
			assert.Positive(t, l.count("whole pods: served"), "they may be refused, but not all")
			requireWithinCap(t, g)
		})
	}
	t.Run("the largest answer", servesLargestAnswer)

	t.Run("a mix", func(t *testing.T) {
		fleet.SetChurn(300)
		defer fleet.SetChurn(0)
		steady := g.Stream(t, h.Socket, `subscription { pods(filter: {namespaces: ["`+sim.Namespace+`"]}) { changes { id } } }`, nil)
		_, err := steady.Read()
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), mixTime)
		defer cancel()
		var bystanders sync.WaitGroup
		bystanders.Go(func() {
			for ctx.Err() == nil {
				payload, err := steady.Read()
				if ctx.Err() == nil && (!assert.NoError(t, err) || !assert.Empty(t, payload.Get("errors").Raw)) {
					return
				}
			}
		})
		defer bystanders.Wait()
		defer steady.Drop()
		defer cancel()

		l := newLoad(ctx, t, g)
		defer l.wait()
		defer cancel()
		startStreams(l, largest)
		l.clients.Go(func() {
			l.pause(headStart)
			startQueries(l, largest)
		})
		for logged := time.Now(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			assert.Len(t, g.Query(t, page(20, "name podIP"), nil).Get("pods.items").Array(), 20, "a small query")
			if time.Since(logged) > 10*time.Second {
				logged = time.Now()
				t.Logf("reserved: %.0f MiB by operations and %.0f MiB by streams, of %.0f MiB each", g.Metric(t, "fleetgraph_memory_operations_bytes")/(1<<20),
					g.Metric(t, "fleetgraph_memory_streams_bytes")/(1<<20), g.Metric(t, "fleetgraph_memory_share_bytes")/(1<<20))
			}
		}
		requireWithinCap(t, g)
		assert.Positive(t, l.count("small streams: served"))
	})

	t.Run("afterwards", func(t *testing.T) {
		h.Eventually(t, func(t h.T) {
			assert.Zero(t, g.Metric(t, "fleetgraph_memory_operations_bytes"))
			assert.Zero(t, g.Metric(t, "fleetgraph_memory_streams_bytes"))
		})
		servesLargestAnswer(t)
		// The mix may have had these refused, since it asks for many times the memory. Alone they must be served.
		assert.Len(t, g.Query(t, withIntrospection(page(largest/2, "json")), nil).Get("pods.items").Array(), largest/2)
		assert.Len(t, g.Query(t, page(1, "name"), largeVariables()).Get("pods.items").Array(), 1)
		everyName := g.Subscribe(t, `subscription { pods { reset synced changes { object { name node { name } } } } }`, nil)
		total := g.Query(t, `{ pods { totalCount } }`, nil).Get("pods.totalCount").Int()
		assert.InEpsilon(t, total, len(everyName.Snapshot()), 0.01) // The last of the churn may still arrive.
		requireWithinCap(t, g)
	})
}

// startQueries keeps 26 requests under way, which leaves a few of the caller's 32 places.
func startQueries(l *load, largest int) {
	nested := `{ clusterNodes(first: 10000) { items { namespace { name } cluster { pods(first: 10000) { items { name uid podIP } } } } } }`
	for name, query := range map[string]string{
		"json":            page(largest, "json"),
		"json, too large": page(10_000, "json a: json"),
		"yaml":            page(largest, "yaml"),
		"gqlgen":          withIntrospection(page(largest/2, "json")),
		"nested lists":    nested,
		"short values":    page(10_000, aliased(150, "uid")),
		"errors":          page(10_000, aliased(12, `field(path: "[")`)),
		"unread pages":    "{" + aliased(35, "pods(first: 10000, order: {by: NAME}) { pageInfo { hasNextPage } }") + "}",
	} {
		l.repeat(2, func() { l.post(name, query, nil) })
	}
	variables := largeVariables()
	l.repeat(4, func() { l.post("large variables", page(1, "name"), variables) })
	l.repeat(6, func() { l.stall("unread answers", page(largest/2, "json"), "application/json", 10*time.Second) })
}

// startStreams gives each stream a name of its own, so that they share nothing.
func startStreams(l *load, largest int) {
	named := func(operation, rest string) string { return fmt.Sprintf("%s S%d %s", operation, l.serial.Add(1), rest) }
	l.repeat(20, func() {
		l.follow("every name", named("subscription", "{ pods { changes { object { name node { name } } } } }"))
	})
	l.repeat(6, func() { l.follow("every pod", named("subscription", "{ pods { changes { object { json } } } }")) })
	l.repeat(4, func() { l.follow("live json", named("query", "@live "+page(largest/2, "json"))) })
	l.repeat(4, func() { l.follow("live patches", named("query", "@live(patch: true) "+page(largest/8, "json"))) })
	l.repeat(10, func() {
		l.stall("unread streams", named("query", "@live "+page(largest/8, "json")), "text/event-stream", 20*time.Second)
	})
	l.repeat(100, func() {
		l.stall("unread shared streams", "query @live "+page(largest/8, "json"), "text/event-stream", mixTime)
	})
	l.repeat(500, func() { l.follow("small streams", named("query", "@live { clusters { totalCount } }")) })
}
