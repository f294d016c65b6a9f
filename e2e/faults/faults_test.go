// Package faults_test breaks a real API server, a real Redis and the gateway's replicas at random, while
// it checks every answer against what the API server held.
package faults_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

func TestMain(m *testing.M) { h.Main(m) }

const (
	// bound is how old an answer that is called complete may be, as docs/redis.md states.
	bound = 30 * time.Second
	// Faults begin up to maxGap apart, and so overlap. Those that last may outlast the bound.
	minGap, maxGap = 5 * time.Second, 11 * time.Second
	minLength      = 3 * time.Second
	maxLength      = bound + 10*time.Second
)

// fault breaks something, and returns what mends it, or nil if it is over. The replica is one that it may pick on.
type fault struct {
	name  string
	begin func(t *testing.T, w *testbed, replica int) (mend func())
}

var faults = []fault{
	{"the API server restarts", func(t *testing.T, w *testbed, _ int) func() {
		w.stateLog.change(t, func() {
			w.cluster.KillAPIServer()
			require.NoError(t, w.cluster.StartAPIServer(t.Context()))
		})
		return nil
	}},
	{"the cluster is rebuilt", func(t *testing.T, w *testbed, _ int) func() {
		w.replaceHistory(t, w.cluster.Rebuild)
		return nil
	}},
	{"the cluster is restored from a backup", func(t *testing.T, w *testbed, _ int) func() {
		w.replaceHistory(t, func(ctx context.Context) error { return w.cluster.Restore(ctx, w.backup) })
		return nil
	}},
	{"the API server throttles", func(_ *testing.T, w *testbed, _ int) func() {
		w.throttling.Store(true)
		w.front.Disconnect()
		return func() { w.throttling.Store(false) }
	}},
	{"a replica's route is cut", func(_ *testing.T, w *testbed, replica int) func() {
		w.replicas[replica].route.Cut()
		return w.replicas[replica].route.Restore
	}},
	{"a replica's route goes silent", func(_ *testing.T, w *testbed, replica int) func() {
		w.replicas[replica].route.Silence()
		return w.replicas[replica].route.Restore
	}},
	{"Redis is flushed", func(t *testing.T, w *testbed, _ int) func() {
		w.redis.Resume()
		require.NoError(t, w.redis.Client.FlushAll(t.Context()).Err())
		return nil
	}},
	{"Redis hangs", func(_ *testing.T, w *testbed, _ int) func() {
		w.redis.Pause()
		return w.redis.Resume
	}},
	{"a replica is killed", func(t *testing.T, w *testbed, replica int) func() {
		w.replicas[replica].kill(t)
		return func() { w.replicas[replica].start(t) }
	}},
}

// event is a step of the schedule.
type event struct {
	at time.Duration
	do func()
}

// schedule has each fault once, in a random order. Most of those that pick on a replica take the leader of the moment.
func schedule(t *testing.T, random *rand.Rand, w *testbed) (events []event) {
	var at time.Duration
	between := func(least, most time.Duration) time.Duration {
		return least + time.Duration(random.Int64N(int64(most-least)))
	}
	for _, i := range random.Perm(len(faults)) {
		at += between(minGap, maxGap)
		replica, preferLeader := random.IntN(len(w.replicas)), random.IntN(4) > 0
		var mend func()
		begin := func() {
			if leader := w.leader(); preferLeader && leader >= 0 {
				replica = leader
			}
			w.logf(t, "%s (leader %d, picked %d)", faults[i].name, w.leader(), replica)
			mend = faults[i].begin(t, w, replica)
		}
		end := func() {
			if mend != nil {
				w.logf(t, "no longer: %s", faults[i].name)
				mend()
			}
		}
		events = append(events, event{at, begin}, event{at + between(minLength, maxLength), end})
	}
	slices.SortFunc(events, func(a, b event) int { return int(a.at - b.at) })
	return events
}

func TestCompleteAnswersAreTrueThroughRandomFaults(t *testing.T) {
	seed := testseed.Vary[uint64](1)
	w := newTestbed(t)
	changes := rand.New(rand.NewPCG(seed, 1))
	stopWriting := repeat(t, 200*time.Millisecond, func() { w.stateLog.churn(t, changes) })
	var stopAsking []func()
	for _, r := range w.replicas {
		stopAsking = append(stopAsking, repeat(t, 200*time.Millisecond, func() { r.ask(t, w.stateLog) }))
	}

	var previous time.Duration
	for _, e := range schedule(t, rand.New(rand.NewPCG(seed, 0)), w) {
		// The time that a step takes is not counted, or a slow restart would cut the next faults short.
		time.Sleep(e.at - previous)
		previous = e.at
		e.do()
		for _, r := range w.replicas {
			r.renewStreams(t)
		}
		require.False(t, t.Failed())
	}

	stopWriting()
	for i, r := range w.replicas {
		r.awaitAgreement(t, w.stateLog)
		stopAsking[i]()
		w.logf(t, "replica %d gave %d complete answers, the oldest by %v, and %d with a gap", i, r.complete, r.oldest.Round(time.Millisecond), r.partial)
		require.Positive(t, r.complete)
	}
	h.Eventually(t, func(t h.T) { require.GreaterOrEqual(t, w.leader(), 0, "no replica has taken the lease again") })
}
