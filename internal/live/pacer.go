package live

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// minCores is the least processor time that live queries may use together. On a large machine it is one core in coreShare.
	minCores, coreShare = 0.25, 8
	// However many others are busy, a query pauses for at most maxSlowdown times its own run, and for at most maxPause.
	maxSlowdown = 150
	maxPause    = 5 * time.Second
)

// pacer shares a part of the processors equally among the live queries that run again and again. Each pauses
// in proportion to its own cost, so a cheap one stays prompt beside expensive ones. The zero value is ready to use.
type pacer struct {
	// busy counts the queries that are pausing after a run.
	busy atomic.Int64
}

// pause returns how long to pause after a run, and what to call afterwards.
func (p *pacer) pause(run time.Duration) (_ time.Duration, done func()) {
	cores := max(minCores, float64(runtime.GOMAXPROCS(0))/coreShare)
	return pauseAmong(p.busy.Add(1), cores, run), func() { p.busy.Add(-1) }
}

// pauseAmong returns the pause that keeps one of so many queries to its share of some cores.
func pauseAmong(queries int64, cores float64, run time.Duration) time.Duration {
	slowdown := min(float64(queries)/cores-1, maxSlowdown)
	return min(time.Duration(slowdown*float64(run)), maxPause)
}
