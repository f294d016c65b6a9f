package view

import (
	"cmp"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// OrderField is what a list is ordered by.
type OrderField string

// The fields to order by.
const (
	ByName                  OrderField = "NAME"
	ByCreatedAt             OrderField = "CREATED_AT"
	ByHealth                OrderField = "HEALTH"
	ByRestarts              OrderField = "RESTARTS"
	ByCPUUsed               OrderField = "CPU_USED"
	ByMemoryUsed            OrderField = "MEMORY_USED"
	ByCPURequests           OrderField = "CPU_REQUESTS"
	ByMemoryRequests        OrderField = "MEMORY_REQUESTS"
	ByMemoryPercentOfLimits OrderField = "MEMORY_PERCENT_OF_LIMITS"
	ByLastSeenAt            OrderField = "LAST_SEEN_AT"
	ByColumn                OrderField = "COLUMN"

	ByCPUP95PercentOfRequests     OrderField = "CPU_P95_PERCENT_OF_REQUESTS"
	ByMemoryP95PercentOfRequests  OrderField = "MEMORY_P95_PERCENT_OF_REQUESTS"
	ByCPUPeakPercentOfRequests    OrderField = "CPU_PEAK_PERCENT_OF_REQUESTS"
	ByMemoryPeakPercentOfRequests OrderField = "MEMORY_PEAK_PERCENT_OF_REQUESTS"
)

// Order sorts a list. Unknown values come last either way, and ties go by
// cluster, namespace, name, group and kind. The zero value leaves only ties.
type Order struct {
	By         OrderField
	Descending bool
	// Column names the printer column, where that is what to order by.
	Column *string
	// Range is how far back an order by history looks, or nil for the default.
	Range *string
}

func (order Order) check() error {
	if (order.By == ByColumn) != (order.Column != nil) {
		return BadInput("order: give a column when, and only when, ordering by COLUMN")
	}
	return nil
}

func defaultOrder(kind *kinds.Kind) Order {
	if kind == kinds.Event {
		return Order{By: ByLastSeenAt, Descending: true}
	}
	return Order{}
}

// sortValue is an object's value under an order. The zero value is unknown.
type sortValue struct {
	known  bool
	number float64
	text   string
}

func number[T int32 | int64 | float64 | cache.Health](n T, known bool) sortValue {
	if !known {
		return sortValue{}
	}
	return sortValue{known: true, number: float64(n)}
}

func optional(n *float64) sortValue {
	if n == nil {
		return sortValue{}
	}
	return number(*n, true)
}

// place is where an object stands in an order.
type place struct {
	sortValue
	Ref
}

func (order Order) compare(a, b *place) int {
	if a.known != b.known {
		if a.known {
			return -1
		}
		return 1
	}
	if c := cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text)); c != 0 {
		if order.Descending {
			return -c
		}
		return c
	}
	return a.Compare(b.Ref)
}

// valuer returns the function that gives the value of each of a source's objects.
func (order Order) valuer(s *source) func(Object) sortValue {
	switch order.By {
	case ByName:
		return func(o Object) sortValue { return sortValue{known: true, text: o.Name} }
	case ByCreatedAt:
		return func(o Object) sortValue { return number(o.Created, o.Created != 0) }
	case ByLastSeenAt:
		return func(o Object) sortValue { return number(o.Seen, o.Seen != 0) }
	case ByHealth:
		return func(o Object) sortValue {
			health := o.health()
			return number(health, health != cache.HealthUnknown)
		}
	case ByColumn:
		return columnValuer(s, *order.Column)
	case ByRestarts:
		return Object.restarts
	case ByCPUUsed:
		return usedValuer(s, cache.CPU)
	case ByMemoryUsed:
		return usedValuer(s, cache.Memory)
	case ByCPURequests:
		return requestsValuer(s, cache.CPU)
	case ByMemoryRequests:
		return requestsValuer(s, cache.Memory)
	case ByMemoryPercentOfLimits:
		return func(o Object) sortValue { return optional(o.Usage().Memory().Percent(GaugeUsed, GaugeLimits)) }
	case ByCPUP95PercentOfRequests, ByMemoryP95PercentOfRequests, ByCPUPeakPercentOfRequests, ByMemoryPeakPercentOfRequests:
		return historyValuer(s, order)
	default:
		return func(Object) sortValue { return sortValue{} }
	}
}

// restarts is a pod's count, or the sum over the pods of whatever has some.
func (o Object) restarts() sortValue {
	if o.Kind == kinds.Pod {
		return number(o.Restarts, true)
	}
	if !o.hasUsage() {
		return sortValue{}
	}
	pods := o.list(o.Pods())
	return number(pods.totals().Restarts, len(pods.sources) > 0)
}

func usedValuer(s *source, metric cache.Metric) func(Object) sortValue {
	samples := s.samples()
	if samples == nil {
		return func(o Object) sortValue { return optional(o.Usage().gauge(metric).Used()) }
	}
	return func(o Object) sortValue {
		if sample := samples.Of(o.Record); sample != nil {
			return number(sample.Used[metric].Float(), true)
		}
		return sortValue{}
	}
}

func requestsValuer(s *source, metric cache.Metric) func(Object) sortValue {
	if s.kind != kinds.Pod {
		return func(o Object) sortValue { return optional(o.Usage().gauge(metric).Requests()) }
	}
	return func(o Object) sortValue { return number(cache.TotalsOf(o.Record, nil).Requests[metric].Float(), true) }
}
