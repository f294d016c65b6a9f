package live

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBusyQueriesShareTheirCores(t *testing.T) {
	const run = 10 * time.Millisecond
	for _, queries := range []int64{1, 2, 30} {
		used := float64(queries) * float64(run) / float64(run+pauseAmong(queries, 0.25, run))
		assert.InDelta(t, 0.25, used, 1e-6, "%d queries", queries)
	}
	assert.Equal(t, 15*time.Millisecond, pauseAmong(10_000, 0.25, 100*time.Microsecond), "a cheap query among many")
	assert.Equal(t, maxPause, pauseAmong(30, 0.25, time.Second))
}
