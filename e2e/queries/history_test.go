package queries_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestUsageHistory(t *testing.T) {
	t.Parallel()
	c, redis := fixture.Shop(t), lab.NewRedis(t, lab.RedisOptions{})
	// The metrics server's answer is held still, so that every poll has the same figures.
	front := h.NewFront(t, c)
	var used, requests float64
	h.Eventually(t, func(t h.T) {
		metrics := h.Get(t, c, fixture.PodMetricsPath)
		used, requests = 0, 0
		for _, name := range []string{"postgres-0", "postgres-1"} {
			sample := metrics.Get(`items.#(metadata.name=="` + name + `").containers.#.usage.memory`)
			require.True(t, sample.Exists(), name)
			used += fixture.SumQuantities(sample)
			requests += fixture.SumQuantities(h.Get(t, c, fixture.PodsPath("data")+"/"+name).Get("spec.containers.#.resources.requests.memory"))
		}
		front.Answer(fixture.PodMetricsPath, http.StatusOK, metrics.Raw)
	})
	const figures = `usage { history(range: "24h", step: "1h") { memory { p95 peak requests p95PercentOfRequests } points { memory { peak } } } }`
	check := func(g *h.Gateway) {
		h.Eventually(t, func(t h.T) {
			past := fixture.One(t, g, "statefulSets", "data", "postgres", figures).Get("usage.history")
			for field, want := range map[string]float64{"p95": used, "peak": used, "requests": requests, "p95PercentOfRequests": 100 * used / requests} {
				assert.InEpsilon(t, want, past.Get("memory."+field).Float(), 1e-6, field)
			}
			require.Len(t, past.Get("points").Array(), 24)
			assert.InEpsilon(t, used, past.Get("points.23.memory.peak").Float(), 1e-6)
			h.Null(t, past.Get("points.22.memory"), "before the gateway ran")
		})
	}
	kubeconfig := h.Kubeconfig(t, front)
	first := h.Start(t, nil, append(redis.Flags(), "--kubeconfig", kubeconfig)...).Ready(t)
	check(first)
	ranked := first.Query(t, `{ workloads(order: {by: MEMORY_P95_PERCENT_OF_REQUESTS}, first: 3) {
		items { usage { history { memory { p95PercentOfRequests } } } } } }`, nil).Get("workloads.items.#.usage.history.memory.p95PercentOfRequests")
	assert.IsIncreasing(t, []float64{0, ranked.Get("0").Float(), ranked.Get("1").Float(), ranked.Get("2").Float()})
	require.NoError(t, first.Stop(os.Interrupt, h.Patience))

	// With no metrics and no stored poll, the figures can only come from the stored history.
	front.Answer(fixture.PodMetricsPath, http.StatusServiceUnavailable, `{}`)
	for _, key := range redis.Client.Keys(t.Context(), "*").Val() {
		if !strings.Contains(key, "{history:") {
			require.NoError(t, redis.Client.Del(t.Context(), key).Err())
		}
	}
	d := fixture.NewWriteGateway(t, c, kubeconfig, redis.Flags()...)
	d.Allow(t, fixture.Editor, "data", "get, list", "statefulsets, pods")
	d.Allow(t, fixture.Colleague, "data", "get, list", "statefulsets")
	check(d.As(fixture.Editor))
	refused := d.As(fixture.Colleague).Do(t, `{ statefulSets(filter: {namespaces: ["data"], names: ["postgres"]}) { items { `+figures+` } } }`, nil)
	h.Null(t, refused.Get("data.statefulSets.items.0.usage.history"))
	assert.Equal(t, "FORBIDDEN", refused.Get("errors.0.extensions.code").Str)

	fixture.RequireNoStart(t, "--history", "--kubeconfig", kubeconfig, "--history", "1m")
}
