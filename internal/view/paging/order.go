// Package paging orders a plan's matches and reads one page of them, as Relay's
// connections specify. A cursor is a position in the order, not an offset.
package paging

import (
	"cmp"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// OrderField is what a list is ordered by.
type OrderField string

// The fields to order by. Each has a case in [Order.valueFunc].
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

// historyOrders gives the figure behind each order that reads usage history.
var historyOrders = map[OrderField]func(*history.Series) *float64{
	ByCPUP95PercentOfRequests:     func(h *history.Series) *float64 { return h.CPU().P95PercentOfRequests() },
	ByMemoryP95PercentOfRequests:  func(h *history.Series) *float64 { return h.Memory().P95PercentOfRequests() },
	ByCPUPeakPercentOfRequests:    func(h *history.Series) *float64 { return h.CPU().PeakPercentOfRequests() },
	ByMemoryPeakPercentOfRequests: func(h *history.Series) *float64 { return h.Memory().PeakPercentOfRequests() },
}

// Order sorts a list. Unknown values come last in either direction, and ties are broken by
// cluster, namespace, name, group and kind. The zero value sorts by those alone.
type Order struct {
	By         OrderField
	Descending bool
	// Column names the printer column to order by.
	Column *string
	// Range is how far back an order by history looks, or nil for the default.
	Range *string
}

// OrderOf returns the given order, or if that is nil the scope's default: Events come latest first.
func OrderOf(scope scopes.Scope, given *Order) Order {
	switch {
	case given != nil:
		return *given
	case scope.Kind == kinds.Event:
		return Order{By: ByLastSeenAt, Descending: true}
	default:
		return Order{}
	}
}

// Validate rejects an order that does not fit a plan.
func (order Order) Validate(plan *planner.Plan) error {
	if (order.By == ByColumn) != (order.Column != nil) {
		return view.BadInput("order: column is required when ordering by COLUMN, and not allowed otherwise")
	}
	if order.Column != nil {
		if err := validateColumn(plan.Ranges, *order.Column); err != nil {
			return err
		}
	}
	if historyOrders[order.By] != nil {
		_, err := plan.View.HistoryWindow(order.Range, nil)
		return err
	}
	if order.Range != nil {
		return view.BadInput("order: give a range only when ordering by a p95 or a peak")
	}
	return nil
}

// valueFunc returns the function that gives the sort value of each object of a range.
func (order Order) valueFunc(r *view.Range) func(view.Object) sortValue {
	switch order.By {
	case ByName:
		return func(o view.Object) sortValue { return sortValue{known: true, text: o.Name} }
	case ByCreatedAt:
		return func(o view.Object) sortValue { return number(o.Created, o.Created != 0) }
	case ByLastSeenAt:
		return func(o view.Object) sortValue { return number(o.Seen, o.Seen != 0) }
	case ByHealth:
		return healthValue
	case ByColumn:
		return columnValue(r, *order.Column)
	case ByRestarts:
		return restartsValue
	case ByCPUUsed:
		return usedValue(r, cache.CPU)
	case ByMemoryUsed:
		return usedValue(r, cache.Memory)
	case ByCPURequests:
		return requestsValue(r, cache.CPU)
	case ByMemoryRequests:
		return requestsValue(r, cache.Memory)
	case ByMemoryPercentOfLimits:
		return func(o view.Object) sortValue {
			return optional(usage.Of(o).Memory().Percent(usage.GaugeUsed, usage.GaugeLimits))
		}
	case ByCPUP95PercentOfRequests, ByMemoryP95PercentOfRequests, ByCPUPeakPercentOfRequests, ByMemoryPeakPercentOfRequests:
		return historyValue(r.Cluster.View(), order.Range, historyOrders[order.By])
	default:
		return unknownValue
	}
}

// sortKey is an object's position in an order.
type sortKey struct {
	sortValue
	view.Ref
}

func (order Order) compare(a, b *sortKey) int {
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
