package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// sum is a running total of pods or nodes, with what it lacks. The zero value is unknown.
type sum struct {
	cache.Totals
	// known is true once anything has been added, even an empty range.
	known bool
	gaps  []Gap

	// polled is true once samples were there to add, even if none applied.
	polled    bool
	sampledAt time.Time
	// Each of these is the first reason of its sort, or empty.
	stale, pending, unavailable string
}

// samples returns the usage of a source of pods or nodes. It returns nil for
// any other kind, and if the caller may not see all of it.
func (s *source) samples() *cache.Samples {
	return s.cluster.samples(s.kind, s.table, cache.Key{Namespace: s.in.Namespace})
}

// samples returns a table's usage if the caller may see that of key.
func (c Cluster) samples(kind *kinds.Kind, t *cache.Table, key cache.Key) *cache.Samples {
	if kind != kinds.Pod && kind != kinds.Node || !c.mayMeasure(kind, key) {
		return nil
	}
	c.read(cache.SamplesChanged, kind.GroupKind)
	return t.Samples
}

// addList adds a list of pods or nodes, with their use if that is wanted.
func (t *sum) addList(l *List, withUse bool) {
	gaps := l.gaps()
	t.gaps = append(t.gaps, gaps...)
	if len(l.sources) == 0 && len(gaps) == 0 {
		t.known, t.polled = true, true
	}
	for i := range l.sources {
		s := &l.sources[i]
		totals := s.totals()
		if withUse {
			t.addUse(s.cluster, s.samples(), totals)
		} else {
			t.add(totals)
		}
	}
}

func (t *sum) add(totals cache.Totals) { t.Totals, t.known = t.Add(totals), true }

// addUse adds totals that were taken with these samples, or nil if the caller may not see them.
func (t *sum) addUse(c Cluster, samples *cache.Samples, totals cache.Totals) {
	about := func(reason string) string { return fmt.Sprintf("cluster %q: %s", c.Name(), reason) }
	switch {
	case samples == nil:
		totals.Used, totals.Sampled, totals.Awaited = cache.Amount{}, 0, totals.Active
		t.unavailable = cmp.Or(t.unavailable, about("you may not read its metrics"))
	case samples.State == cache.SamplesUnavailable:
		t.unavailable = cmp.Or(t.unavailable, about(c.detail(samples.Message, "its metrics API is not available")))
	case samples.State == cache.SamplesPending:
		t.pending = cmp.Or(t.pending, about(cmp.Or(samples.Message, "its metrics have not been polled yet")))
	default:
		t.polled = true
		if !samples.At.IsZero() && (t.sampledAt.IsZero() || samples.At.Before(t.sampledAt)) {
			t.sampledAt = samples.At
		}
		if c.status().State == cache.Stale {
			t.stale = cmp.Or(t.stale, about(c.Message()))
		} else if samples.State == cache.SamplesStale {
			t.stale = cmp.Or(t.stale, about(c.detail(samples.Message, "its metrics API does not answer")))
		}
	}
	t.add(totals)
}

// measured reports whether Used means anything: something has a sample, or
// there is nothing that could use anything.
func (t *sum) measured() bool { return t.Sampled > 0 || t.polled && t.Active == 0 }

func (t *sum) metrics() (MetricsState, string) {
	var missing *Gap
	if i := slices.IndexFunc(t.gaps, func(g Gap) bool { return g.Reason != GapStale }); i >= 0 {
		missing = &t.gaps[i]
	}
	switch {
	case t.measured() && missing != nil:
		return MetricsPartial, missing.Err().Error()
	case t.measured() && t.Awaited > 0:
		return MetricsPartial, cmp.Or(t.unavailable, t.pending,
			fmt.Sprintf("%d of the %d that are running have no sample", t.Awaited, t.Awaited+t.Sampled))
	case t.stale != "":
		return MetricsStale, t.stale
	case t.measured():
		return MetricsAvailable, ""
	case t.unavailable != "":
		return MetricsUnavailable, t.unavailable
	case t.known:
		return MetricsNotYetAvailable, cmp.Or(t.pending, "the metrics API has no sample for it yet")
	case missing != nil && missing.Reason == GapSyncing:
		return MetricsNotYetAvailable, missing.Err().Error()
	case len(t.gaps) > 0:
		return MetricsUnavailable, t.gaps[0].Err().Error()
	default:
		return MetricsUnavailable, "objects of this kind have no usage"
	}
}
