package view

import (
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// MetricsState says how far the figures for use can be trusted.
type MetricsState string

// The states of a usage's metrics.
const (
	MetricsAvailable       MetricsState = "AVAILABLE"
	MetricsPartial         MetricsState = "PARTIAL"
	MetricsStale           MetricsState = "STALE"
	MetricsNotYetAvailable MetricsState = "NOT_YET_AVAILABLE"
	MetricsUnavailable     MetricsState = "UNAVAILABLE"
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

// Usage is what some pods or nodes use, reserve and have room for. Each of
// the three is added up when it is first asked for, so a query pays for, and
// a live one depends on, only what it selects. It is safe for concurrent use.
type Usage struct {
	used, reserved, room lazySum
	// of is the zero value unless this is the usage of one object.
	of Object
}

type lazySum struct {
	once sync.Once
	// fill may be nil, which leaves the sum unknown.
	fill func(*sum)
	// sum is apart, since most queries ask for one of the three.
	sum *sum
}

func (l *lazySum) get() *sum {
	l.once.Do(func() {
		if l.sum = new(sum); l.fill != nil {
			l.fill(l.sum)
		}
	})
	return l.sum
}

func newUsage(used, reserved, room func(*sum)) *Usage {
	return &Usage{used: lazySum{fill: used}, reserved: lazySum{fill: reserved}, room: lazySum{fill: room}}
}

// CPU returns the figures in cores.
func (u *Usage) CPU() Gauge { return u.gauge(cache.CPU) }

// Memory returns the figures in bytes.
func (u *Usage) Memory() Gauge { return u.gauge(cache.Memory) }

func (u *Usage) gauge(metric cache.Metric) Gauge { return Gauge{u, metric} }

// Metrics says how far the figures for use can be trusted.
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
		at := used.sampledAt.UTC()
		return &at
	}
	return nil
}

// Coverage says which objects a figure leaves out. With nil it is about all the
// figures, except an unknown allocatable: that the room is hidden makes no other figure partial.
func (u *Usage) Coverage(of *GaugeValue) Coverage {
	if of != nil {
		return CoverageOf(u.sumOf(*of).gaps)
	}
	var roomGaps []Gap
	if room := u.room.get(); room.known {
		roomGaps = room.gaps
	}
	return CoverageOf(u.used.get().gaps, u.reserved.get().gaps, roomGaps)
}

func (u *Usage) sumOf(figure GaugeValue) *sum {
	switch figure {
	case GaugeUsed:
		return u.used.get()
	case GaugeAllocatable:
		return u.room.get()
	default:
		return u.reserved.get()
	}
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
	value := amount[g.metric].Float()
	return &value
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
	unbounded := s.Unbounded[g.metric] > 0
	return &unbounded
}

// Allocatable returns the room on the node or in the cluster.
func (g Gauge) Allocatable() *float64 {
	s := g.usage.room.get()
	return g.figure(s.Allocatable, s.known)
}

// Percent returns one figure as a percentage of another, unclamped.
func (g Gauge) Percent(value, of GaugeValue) *float64 {
	dividend, divisor := g.value(value), g.value(of)
	if dividend == nil || divisor == nil || *divisor == 0 || of == GaugeLimits && *g.Unbounded() {
		return nil
	}
	percent := 100 * *dividend / *divisor
	return &percent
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
