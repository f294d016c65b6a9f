package usage

import (
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Usage is what some pods or nodes use, reserve and can allocate. Each of the
// three is added up when it is first needed, so a query pays for, and a live
// query depends on, only what it selects. It is safe for concurrent use.
type Usage struct {
	// source may be nil, which leaves every figure unknown.
	source source
	// of is the zero value unless this is the usage of one object.
	of object

	mu sync.Mutex
	// sums is a list of those that have been needed.
	sums *sum
}

// source adds the figures of some objects to a sum, according to the sum's part and resource.
type source interface{ addTo(*sum) }

// sum returns one part of the figures of CPU and memory, or of the other resource that is named.
func (u *Usage) sum(of part, resource string) *sum {
	u.mu.Lock()
	defer u.mu.Unlock()
	for s := u.sums; s != nil; s = s.next {
		if s.part == of && s.resource == resource {
			return s
		}
	}
	s := &sum{part: of, resource: resource, next: u.sums}
	if u.source != nil {
		u.source.addTo(s)
	}
	u.sums = s
	return s
}

// CPU returns the figures in cores.
func (u *Usage) CPU() Gauge { return u.Gauge(cache.CPU) }

// Memory returns the figures in bytes.
func (u *Usage) Memory() Gauge { return u.Gauge(cache.Memory) }

// Gauge returns the figures of one metric.
func (u *Usage) Gauge(metric cache.Metric) Gauge { return Gauge{usage: u, metric: metric} }

// Metrics says how complete and current the measured use is.
func (u *Usage) Metrics() MetricsState {
	state, _ := u.sum(used, "").metrics()
	return state
}

// Message says why the metrics are not available in full, or is nil.
func (u *Usage) Message() *string {
	if _, message := u.sum(used, "").metrics(); message != "" {
		return &message
	}
	return nil
}

// SampledAt returns when the use was measured. For a sum over clusters that
// is the oldest of their latest polls.
func (u *Usage) SampledAt() *time.Time {
	if s := u.sum(used, ""); s.measured() && !s.sampledAt.IsZero() {
		return new(s.sampledAt.UTC())
	}
	return nil
}

// Coverage says which objects a figure leaves out. With nil it is about all the
// figures, except an unknown allocatable: hidden nodes make no other figure partial.
func (u *Usage) Coverage(of *GaugeValue) view.Coverage {
	if of != nil {
		return view.CoverageOf(u.sum(partOf(*of), "").gaps)
	}
	var allocatableGaps []view.Gap
	if s := u.sum(allocatable, ""); s.known {
		allocatableGaps = s.gaps
	}
	return view.CoverageOf(u.sum(used, "").gaps, u.sum(reserved, "").gaps, allocatableGaps)
}

// History returns the past usage of a cluster, node, namespace or top-level workload,
// and nil for any other usage. The range and the step may be nil.
//
//nolint:gocritic // gqlgen binds arguments by name, in any case, and "range" is a keyword.
func (u *Usage) History(Range, step *string) (*history.Series, error) {
	if u.of.Record == nil || !u.of.HasHistory() {
		return nil, nil
	}
	window, err := u.of.View().HistoryWindow(Range, step)
	if err != nil {
		return nil, err
	}
	return u.of.History(window)
}
