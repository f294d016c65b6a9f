// Package usage adds up the CPU and memory that pods and nodes use, request and can
// allocate: for one object ([Of]) or for a whole list ([OfPlan]).
package usage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
)

// MetricsState says how complete and current the measured use is.
type MetricsState string

// The states of a usage's metrics.
const (
	MetricsAvailable       MetricsState = "AVAILABLE"
	MetricsPartial         MetricsState = "PARTIAL"
	MetricsStale           MetricsState = "STALE"
	MetricsNotYetAvailable MetricsState = "NOT_YET_AVAILABLE"
	MetricsUnavailable     MetricsState = "UNAVAILABLE"
)

// sum is a running total of pods or nodes, with what it lacks. The zero value is unknown.
type sum struct {
	cache.Totals
	// known is true once anything has been added, even an empty range.
	known bool
	gaps  []view.Gap

	// polled is true once there were samples to add, even if none applied.
	polled    bool
	sampledAt time.Time
	// Each of these is the first reason of its sort, or empty.
	stale, pending, unavailable string
}

func (s *sum) add(totals cache.Totals) { s.Totals, s.known = s.Add(totals), true }

// addPlan adds a plan of pods or nodes, with their measured use if that is wanted.
func (s *sum) addPlan(plan *planner.Plan, withUse bool) {
	gaps := plan.Gaps()
	s.gaps = append(s.gaps, gaps...)
	if len(plan.Ranges) == 0 && len(gaps) == 0 {
		s.known, s.polled = true, true
	}
	for i := range plan.Ranges {
		r := &plan.Ranges[i]
		if withUse {
			totals, samples := r.MeasuredTotals()
			s.addMeasured(r.Cluster, samples, totals)
		} else {
			s.add(r.Totals())
		}
	}
}

// addMeasured adds totals whose use comes from these samples.
func (s *sum) addMeasured(c view.Cluster, samples view.Samples, totals cache.Totals) {
	keepFirst := func(first *string, reason string) {
		if *first == "" {
			*first = fmt.Sprintf("cluster %q: %s", c.Name(), reason)
		}
	}
	if !samples.Visible() {
		totals.Awaited = totals.Active
		keepFirst(&s.unavailable, "you may not read its metrics")
		s.add(totals)
		return
	}
	switch state, message := samples.Status(); state {
	case cache.SamplesUnavailable:
		keepFirst(&s.unavailable, message)
	case cache.SamplesPending:
		keepFirst(&s.pending, message)
	default:
		s.polled = true
		if at := samples.At(); !at.IsZero() && (s.sampledAt.IsZero() || at.Before(s.sampledAt)) {
			s.sampledAt = at
		}
		if state == cache.SamplesStale {
			keepFirst(&s.stale, message)
		}
	}
	s.add(totals)
}

// measured reports whether Used is known: something has a sample, or nothing is running.
func (s *sum) measured() bool { return s.Sampled > 0 || s.polled && s.Active == 0 }

func (s *sum) metrics() (MetricsState, string) {
	var missing *view.Gap
	if i := slices.IndexFunc(s.gaps, func(g view.Gap) bool { return g.Reason != view.GapStale }); i >= 0 {
		missing = &s.gaps[i]
	}
	switch {
	case s.measured() && missing != nil:
		return MetricsPartial, missing.Err().Error()
	case s.measured() && s.Awaited > 0:
		return MetricsPartial, cmp.Or(s.unavailable, s.pending,
			fmt.Sprintf("%d of the %d that are running have no sample", s.Awaited, s.Awaited+s.Sampled))
	case s.stale != "":
		return MetricsStale, s.stale
	case s.measured():
		return MetricsAvailable, ""
	case s.unavailable != "":
		return MetricsUnavailable, s.unavailable
	case s.known:
		return MetricsNotYetAvailable, cmp.Or(s.pending, "the metrics API has no sample for it yet")
	case missing != nil && missing.Reason == view.GapSyncing:
		return MetricsNotYetAvailable, missing.Err().Error()
	case len(s.gaps) > 0:
		return MetricsUnavailable, s.gaps[0].Err().Error()
	default:
		return MetricsUnavailable, "objects of this kind have no usage"
	}
}
