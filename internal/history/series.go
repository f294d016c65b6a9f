package history

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Subject identifies a series. For a whole cluster, Kind and Key are empty.
type Subject struct {
	Cluster string
	Kind    cache.Kind
	cache.Key
}

// Series is one subject's history in a window. A nil figure is unknown, never zero.
type Series struct {
	window Window
	// buckets are those that have data, oldest first.
	buckets []seriesBucket
	dropped bool
	meter   Meter
}

// Meter charges for a pass over a number of buckets, and reports whether the budget allows it.
type Meter func(buckets int) bool

// seriesBucket is the part of a bucket that belongs to one series.
type seriesBucket struct {
	start int64
	aggregate
}

// Series reads a subject's history.
func (h *History) Series(of Subject, w Window, meter Meter) *Series {
	t := partition{of.Cluster, fromPods, w.tier}
	if of.Kind.Empty() || of.Kind == kinds.Node.GroupKind {
		t.source = fromNodes
	}
	buckets := h.buckets(t)
	first, _ := search(buckets, w.from)
	end, _ := search(buckets, w.to)
	s := &Series{window: w, meter: meter}
	if !meter(end - first) {
		return s
	}
	s.buckets = make([]seriesBucket, 0, end-first)
	series, i := newSeriesID(of.Kind, of.Key), 0
	for _, b := range buckets[first:end] {
		var found bool
		i, found = b.find(series, i)
		if found {
			s.buckets = append(s.buckets, seriesBucket{b.start, b.aggregates[i]})
		} else if b.truncated && i == len(b.ids) {
			s.dropped = true
		}
	}
	return s
}

// HideRequests makes the requests unknown, and everything that is derived from them.
func (s *Series) HideRequests() {
	for i := range s.buckets {
		for metric := range scales {
			g := &s.buckets[i].Stats[metric]
			g.Requests, g.PeakPercent = float32(unknown), float32(unknown)
		}
	}
}

// From returns the start of the range.
func (s *Series) From() time.Time { return time.Unix(s.window.from, 0).UTC() }

// To returns the end of the current bucket.
func (s *Series) To() time.Time { return time.Unix(s.window.to, 0).UTC() }

// Step returns the length of a point.
func (s *Series) Step() string { return format(seconds(s.window.step)) }

// Resolution returns the width of a bucket.
func (s *Series) Resolution() string { return format(seconds(tiers[s.window.tier].width)) }

// CoveredPercent returns the share of the range's buckets that have data.
func (s *Series) CoveredPercent() float64 { return s.share(len(s.buckets)) }

// PartialPercent returns the share of the range's buckets in which some samples were missing.
func (s *Series) PartialPercent() float64 { return s.share(countPartial(s.buckets, s.meter)) }

func (s *Series) share(buckets int) float64 {
	return 100 * float64(buckets) / float64(s.window.Buckets())
}

func countPartial(buckets []seriesBucket, meter Meter) (n int) {
	if !meter(len(buckets)) {
		return 0
	}
	for _, b := range buckets {
		if b.Partial > 0 {
			n++
		}
	}
	return n
}

// Message returns an explanation if the series was dropped from any bucket by the limit on series, or nil.
func (s *Series) Message() *string {
	if !s.dropped {
		return nil
	}
	message := fmt.Sprintf("the cluster has had more than the %d series that are kept, and this one was left out", maxSeries)
	return &message
}

// CPU returns the whole range's figures in cores.
func (s *Series) CPU() Figures { return Figures{s.buckets, cache.CPU, s.meter} }

// Memory returns the whole range's figures in bytes.
func (s *Series) Memory() Figures { return Figures{s.buckets, cache.Memory, s.meter} }

// Point is one step of a series.
type Point struct {
	// At is its start.
	At      time.Time
	buckets []seriesBucket
	// span is the number of buckets that the point spans, with or without data.
	span  int
	meter Meter
}

// Points divides the series into steps, oldest first. They are aligned to its end, so the first may be shorter.
func (s *Series) Points() []Point {
	w, rest := s.window, s.buckets
	if !s.meter(w.Buckets()) {
		return nil
	}
	points := make([]Point, w.Points())
	for i := range points {
		end := w.to - int64(len(points)-1-i)*w.step
		start, n := max(end-w.step, w.from), 0
		for n < len(rest) && rest[n].start < end {
			n++
		}
		points[i], rest = Point{time.Unix(start, 0).UTC(), rest[:n], int((end - start) / tiers[w.tier].width), s.meter}, rest[n:]
	}
	return points
}

// CoveredPercent returns the share of the point's buckets that have data.
func (p Point) CoveredPercent() float64 { return 100 * float64(len(p.buckets)) / float64(p.span) }

// Partial reports whether a running pod or node had no sample in some poll.
func (p Point) Partial() bool { return countPartial(p.buckets, p.meter) > 0 }

// CPU returns the point's figures in cores, or nil if it has no data.
func (p Point) CPU() *Figures { return p.figures(cache.CPU) }

// Memory returns the point's figures in bytes, or nil if it has no data.
func (p Point) Memory() *Figures { return p.figures(cache.Memory) }

func (p Point) figures(metric cache.Metric) *Figures {
	if len(p.buckets) == 0 {
		return nil
	}
	return &Figures{p.buckets, metric, p.meter}
}

// Figures computes statistics of one metric over some buckets. Each skips unknown values, and is nil if all are unknown.
type Figures struct {
	buckets []seriesBucket
	metric  cache.Metric
	meter   Meter
}

// Mean returns the mean of the buckets' mean usage.
func (f Figures) Mean() *float64 { return f.over(mean, f.used) }

// P95 returns the 95th percentile of the buckets' mean usage.
func (f Figures) P95() *float64 { return f.over(p95, f.used) }

// Peak returns the highest usage of any poll.
func (f Figures) Peak() *float64 {
	return f.over(slices.Max, func(g stats) float64 { return float64(g.Peak) / scales[f.metric] })
}

// Requests returns the mean of the buckets' mean requests.
func (f Figures) Requests() *float64 {
	return f.over(mean, func(g stats) float64 { return float64(g.Requests) / scales[f.metric] })
}

// P95PercentOfRequests returns the 95th percentile of each bucket's usage as a percentage of its requests.
func (f Figures) P95PercentOfRequests() *float64 {
	return f.over(p95, func(g stats) float64 { return percent(float64(g.Mean), float64(g.Requests)) })
}

// PeakPercentOfRequests returns the highest usage of any poll as a percentage of its requests.
func (f Figures) PeakPercentOfRequests() *float64 {
	return f.over(slices.Max, func(g stats) float64 { return float64(g.PeakPercent) })
}

func (f Figures) used(g stats) float64 { return float64(g.Mean) / scales[f.metric] }

func (f Figures) over(reduce func([]float64) float64, value func(stats) float64) *float64 {
	if !f.meter(len(f.buckets)) {
		return nil
	}
	values := make([]float64, 0, len(f.buckets))
	for i := range f.buckets {
		if v := value(f.buckets[i].Stats[f.metric]); !math.IsNaN(v) {
			values = append(values, v)
		}
	}
	if len(values) == 0 {
		return nil
	}
	result := reduce(values)
	return &result
}

// mean is computed incrementally, so that the mean of equal values is exact.
func mean(values []float64) (m float64) {
	for i, v := range values {
		m += (v - m) / float64(i+1)
	}
	return m
}

// p95 returns the 95th percentile by the nearest-rank method.
func p95(values []float64) float64 {
	slices.Sort(values)
	return values[(95*len(values)+99)/100-1]
}
