package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/harness"
)

// A run this short ends before the gateway's logs have filled, so its verdict on flatness does not count.
func TestTinyRun(t *testing.T) {
	given := os.Getenv(harness.BinaryVariable)
	binary := cmp.Or(given, filepath.Join(t.TempDir(), "fleetgraph"))
	if given == "" {
		out, err := exec.Command("go", "build", "-o", binary, "../../cmd/fleetgraph").CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	r, err := soak(t.Context(), config{gateway: binary, duration: 6 * time.Second, clusters: 2, pods: 200, subscribers: 8, churn: 100})
	require.NoError(t, err)
	assert.True(t, r.equal)
	assert.Greater(t, r.objects, 200)
	assert.Len(t, r.samples, sampleCount)
	for _, count := range []int64{int64(r.changes), r.outages.Load(), r.queries.Load(), r.vanished.Load(), r.responses.Load(), int64(r.after)} {
		assert.Positive(t, count)
	}
}

func TestVerdict(t *testing.T) {
	verdict := func(count int, heapAt func(i int) float64) error {
		r := &report{}
		for i := range count {
			r.samples = append(r.samples, sample{values: [...]float64{heapAt(i), 200, 300}})
		}
		return r.print(&strings.Builder{})
	}
	assert.NoError(t, verdict(sampleCount, func(i int) float64 { return float64(10 + min(i, 29)) }), "warming up")
	assert.NoError(t, verdict(sampleCount, func(i int) float64 { return float64(100 + 10*(i%6)) }), "a sawtooth")
	assert.ErrorContains(t, verdict(sampleCount, func(i int) float64 { return 100 + float64(i)/4 }), "go_gc_heap_live_bytes is not flat")
	assert.ErrorContains(t, verdict(sampleCount-1, func(int) float64 { return 100 }), "no verdict")
}

func TestVerifierFindsEveryDifference(t *testing.T) {
	const added = `{"changes": [{"type": "ADDED", "id": "1",
		"object": {"cluster": {"name": "c"}, "namespaceName": "n", "name": "a", "uid": "u", "resourceVersion": "7"}}]}`
	w := &verifier{pods: map[string]string{}}
	require.NoError(t, w.apply(gjson.Parse(added)))
	assert.NoError(t, w.holds(state{"c/n/a": "u 7"}))
	for _, source := range []state{{}, {"c/n/a": "u 8"}, {"c/n/a": "v 7"}, {"c/n/a": "u 7", "c/n/b": "w 1"}} {
		assert.ErrorContains(t, w.holds(source), "1 differ")
	}
	assert.ErrorContains(t, w.apply(gjson.Parse(added)), "does not fit")
	assert.ErrorContains(t, w.apply(gjson.Parse(`{"changes": [{"type": "DELETED", "id": "2"}]}`)), "does not fit")
}
