package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// reading is a poll as the test made it.
type reading struct {
	at             time.Time
	used, requests float64
	partial        bool
}

// randomPoll replaces web's pods and polls them. It returns false if the poll tells nothing of web.
func (r *fixture) randomPoll(t *rapid.T) (reading, bool) {
	got, used, active := reading{at: r.now}, map[string]int64{}, 0
	for i := range 3 {
		name, requests := fmt.Sprint("pod-", i), fakefleet.Pick[int64](t, 100, 250, 0)
		m := meta(name, "ReplicaSet", fakefleet.Pick(t, "web-0", "web-1"))
		switch fakefleet.Pick(t, "measured", "measured", "measured", "absent", "new", "pending", "done") {
		case "measured":
			r.Put(pod(m, requests, corev1.PodRunning))
			used[name] = rapid.Int64Range(0, 2000).Draw(t, "used")
			got.used, got.requests, active = got.used+float64(used[name]), got.requests+float64(requests), active+1
		case "new":
			r.Put(pod(m, requests, corev1.PodRunning))
			got.partial, active = true, active+1
		case "pending":
			r.Put(pod(m, requests, corev1.PodPending))
			active++
		case "done":
			r.Put(pod(m, requests, corev1.PodSucceeded))
		default:
			r.Delete(kinds.Pod, cache.Key{Namespace: "shop", Name: name})
		}
	}
	state := fakefleet.Pick(t, cache.Ready, cache.Ready, cache.Ready, cache.Stale)
	r.SetState(state, "")
	r.poll(kinds.Pod, r.now, used)
	return got, state == cache.Ready && (len(used) > 0 || active == 0)
}

func average(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// rank95 goes by the definition: the least value that at least 95% do not exceed.
func rank95(values []float64) float64 {
	return slices.Min(slices.DeleteFunc(slices.Clone(values), func(v float64) bool {
		return 100*len(slices.DeleteFunc(slices.Clone(values), func(other float64) bool { return other > v })) < 95*len(values)
	}))
}

// checkFigures compares figures with the readings from start to end, and returns the share of buckets with any, and with a partial one.
func checkFigures(t *rapid.T, cpu, memory *Figures, readings []reading, start, end time.Time, width time.Duration) (covered, partial float64) {
	var means, requests, percents, peaks, peakPercents []float64
	one := 100 * float64(width) / float64(end.Sub(start))
	for at := start; at.Before(end); at = at.Add(width) {
		var used, reserved []float64
		lacking := false
		for _, r := range readings {
			if r.at.Truncate(width).Equal(at) {
				used, reserved, lacking = append(used, r.used), append(reserved, r.requests), lacking || r.partial
				if r.requests > 0 {
					peakPercents = append(peakPercents, 100*r.used/r.requests)
				}
			}
		}
		if len(used) == 0 {
			continue
		}
		covered += one
		if lacking {
			partial += one
		}
		means, requests, peaks = append(means, average(used)), append(requests, average(reserved)), append(peaks, used...)
		if average(reserved) > 0 {
			percents = append(percents, 100*average(used)/average(reserved))
		}
	}
	if cpu == nil || memory == nil {
		require.Empty(t, means, "a hole where there is data")
		return covered, partial
	}
	for scale, f := range map[float64]*Figures{1000: cpu, 1: memory} {
		check := func(name string, got *float64, scale float64, reduce func([]float64) float64, values []float64) {
			if len(values) == 0 {
				require.Nil(t, got, name)
				return
			}
			require.NotNil(t, got, name)
			require.InDelta(t, reduce(values), *got*scale, reduce(values)*1e-5, name)
		}
		check("mean", f.Mean(), scale, average, means)
		check("p95", f.P95(), scale, rank95, means)
		check("peak", f.Peak(), scale, slices.Max, peaks)
		check("requests", f.Requests(), scale, average, requests)
		check("p95 percent", f.P95PercentOfRequests(), 1, rank95, percents)
		check("peak percent", f.PeakPercentOfRequests(), 1, slices.Max, peakPercents)
	}
	return covered, partial
}

func TestSeriesMatchBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		retention := fakefleet.Pick(t, 6*time.Hour, 24*time.Hour, 47*time.Minute)
		r := newFixture(retention)
		var readings []reading
		pauses := fakefleet.Pick(t, []int{15, 60, 61, 300}, []int{1, 15, 15, 200, 3600, 20000})
		for range fakefleet.Pick(t, 60, 25, 3) {
			r.wait(time.Duration(fakefleet.Pick(t, pauses...)) * time.Second)
			if got, ok := r.randomPoll(t); ok {
				readings = append(readings, got)
			}
		}
		history := r.current()
		// What comes later must not show in a history that has been handed out.
		then := r.now
		r.randomPoll(t)
		r.wait(time.Hour)

		span, width := min(retention, fakefleet.Pick(t, 24*time.Hour, 2*time.Hour, 121*time.Minute, 90*time.Second)), time.Minute
		if span > 2*time.Hour {
			width = 5 * time.Minute
		}
		step := width * fakefleet.Pick[time.Duration](t, 1, 2, 7, 500)
		w, err := history.Window(new(span.String()), new(step.String()))
		require.NoError(t, err)
		s := history.Series(fakefleet.Pick(t, web, shop), w, free)
		require.Equal(t, then.Truncate(width).Add(width), s.To())
		require.Equal(t, s.To().Add(-span).Truncate(width), s.From())

		covered, partial := checkFigures(t, new(s.CPU()), new(s.Memory()), readings, s.From(), s.To(), width)
		require.InDelta(t, covered, s.CoveredPercent(), 1e-6)
		require.InDelta(t, partial, s.PartialPercent(), 1e-6)
		end := s.To()
		for i, p := range slices.Backward(s.Points()) {
			require.True(t, end.Sub(p.At) == step || i == 0 && end.Sub(p.At) < step && end.After(p.At))
			covered, partial := checkFigures(t, p.CPU(), p.Memory(), readings, p.At, end, width)
			require.InDelta(t, covered, p.CoveredPercent(), 1e-6)
			require.Equal(t, covered == 0, p.CPU() == nil)
			require.Equal(t, partial > 0, p.Partial())
			end = p.At
		}
		require.Equal(t, s.From(), end)

		require.LessOrEqual(t, len(history.buckets(partition{clusterName, fromPods, 0})), int(min(retention, 2*time.Hour)/time.Minute))
		r.wait(retention + 5*time.Minute)
		require.Empty(t, r.current().clusters, "everything ages out")
	})
}
