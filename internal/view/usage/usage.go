package usage

import (
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// GaugeValue names one of a gauge's figures.
type GaugeValue string

// The figures of a gauge.
const (
	GaugeUsed        GaugeValue = "USED"
	GaugeRequests    GaugeValue = "REQUESTS"
	GaugeLimits      GaugeValue = "LIMITS"
	GaugeAllocatable GaugeValue = "ALLOCATABLE"
)

// Usage is what some pods or nodes use, reserve and can allocate. Each of the
// three is added up when it is first needed, so a query pays for, and a live
// query depends on, only what it selects. It is safe for concurrent use.
type Usage struct {
	used, reserved, allocatable lazySum
	// of is the zero value unless this is the usage of one object.
	of view.Object
}

type lazySum struct {
	once sync.Once
	// fill may be nil, which leaves the sum unknown.
	fill func(*sum)
	// sum is allocated separately, since most queries need only one of the three.
	sum *sum
}

func (l *lazySum) get() *sum {
	l.once.Do(func() {
		l.sum = new(sum)
		if l.fill != nil {
			l.fill(l.sum)
		}
	})
	return l.sum
}

func newUsage(used, reserved, allocatable func(*sum)) *Usage {
	return &Usage{used: lazySum{fill: used}, reserved: lazySum{fill: reserved}, allocatable: lazySum{fill: allocatable}}
}

// CPU returns the figures in cores.
func (u *Usage) CPU() Gauge { return u.Gauge(cache.CPU) }

// Memory returns the figures in bytes.
func (u *Usage) Memory() Gauge { return u.Gauge(cache.Memory) }

// Gauge returns the figures of one metric.
func (u *Usage) Gauge(metric cache.Metric) Gauge { return Gauge{u, metric} }

// Metrics says how complete and current the measured use is.
func (u *Usage) Metrics() MetricsState {
	state, _ := u.used.get().metrics()
	return state
}

// Message says why the metrics are not available in full, or is nil.
func (u *Usage) Message() *string {
	if _, message := u.used.get().metrics(); message != "" {
		return &message
	}
	return nil
}

// SampledAt returns when the use was measured. For a sum over clusters that
// is the oldest of their latest polls.
func (u *Usage) SampledAt() *time.Time {
	if used := u.used.get(); used.measured() && !used.sampledAt.IsZero() {
		return new(used.sampledAt.UTC())
	}
	return nil
}

// Coverage says which objects a figure leaves out. With nil it is about all the
// figures, except an unknown allocatable: hidden nodes make no other figure partial.
func (u *Usage) Coverage(of *GaugeValue) view.Coverage {
	if of != nil {
		return view.CoverageOf(u.sumOf(*of).gaps)
	}
	var allocatableGaps []view.Gap
	if allocatable := u.allocatable.get(); allocatable.known {
		allocatableGaps = allocatable.gaps
	}
	return view.CoverageOf(u.used.get().gaps, u.reserved.get().gaps, allocatableGaps)
}

func (u *Usage) sumOf(figure GaugeValue) *sum {
	switch figure {
	case GaugeUsed:
		return u.used.get()
	case GaugeAllocatable:
		return u.allocatable.get()
	default:
		return u.reserved.get()
	}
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

// Gauge is one metric of a [Usage]. A nil figure is unknown, never zero.
type Gauge struct {
	usage  *Usage
	metric cache.Metric
}

func (g Gauge) figure(amount cache.Amount, known bool) *float64 {
	if !known {
		return nil
	}
	return new(amount[g.metric].Float())
}

// Used returns what the metrics API measured.
func (g Gauge) Used() *float64 {
	s := g.usage.used.get()
	return g.figure(s.Used, s.measured())
}

// Requests returns what the scheduler reserves.
func (g Gauge) Requests() *float64 {
	s := g.usage.reserved.get()
	return g.figure(s.Requests, s.known)
}

// Limits returns the sum of the limits that are set.
func (g Gauge) Limits() *float64 {
	s := g.usage.reserved.get()
	return g.figure(s.Limits, s.known)
}

// Unbounded reports whether some container has no limit.
func (g Gauge) Unbounded() *bool {
	s := g.usage.reserved.get()
	if !s.known {
		return nil
	}
	return new(s.Unbounded[g.metric] > 0)
}

// Allocatable returns what pods can be given on the node or in the cluster.
func (g Gauge) Allocatable() *float64 {
	s := g.usage.allocatable.get()
	return g.figure(s.Allocatable, s.known)
}

// Percent returns one figure as a percentage of another, unclamped.
func (g Gauge) Percent(value, of GaugeValue) *float64 {
	dividend, divisor := g.value(value), g.value(of)
	if dividend == nil || divisor == nil || *divisor == 0 || of == GaugeLimits && *g.Unbounded() {
		return nil
	}
	return new(100 * *dividend / *divisor)
}

func (g Gauge) value(which GaugeValue) *float64 {
	switch which {
	case GaugeUsed:
		return g.Used()
	case GaugeRequests:
		return g.Requests()
	case GaugeLimits:
		return g.Limits()
	default:
		return g.Allocatable()
	}
}
