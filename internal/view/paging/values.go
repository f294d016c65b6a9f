package paging

import (
	"strconv"
	"strings"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/discovery"
	"github.com/fleetgraph/fleetgraph/internal/view/edges"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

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

func unknownValue(view.Object) sortValue { return sortValue{} }

func healthValue(o view.Object) sortValue {
	severity := health.Severity(o)
	return number(severity, severity != cache.HealthUnknown)
}

// restartsValue is a pod's count, or the sum over the pods of whatever has some.
func restartsValue(o view.Object) sortValue {
	if o.Kind == kinds.Pod {
		return number(o.Restarts, true)
	}
	if !edges.HasPods(o) {
		return sortValue{}
	}
	pods := edges.PlanPods(o)
	return number(pods.Totals().Restarts, len(pods.Ranges) > 0)
}

func usedValue(r *view.Range, metric cache.Metric) func(view.Object) sortValue {
	samples := r.Samples()
	if !samples.Visible() {
		return func(o view.Object) sortValue { return optional(usage.Of(o).Gauge(metric).Used()) }
	}
	return func(o view.Object) sortValue {
		if sample := samples.Of(o); sample != nil {
			return number(sample.Used[metric].Float(), true)
		}
		return sortValue{}
	}
}

func requestsValue(r *view.Range, metric cache.Metric) func(view.Object) sortValue {
	if r.Kind != kinds.Pod {
		return func(o view.Object) sortValue { return optional(usage.Of(o).Gauge(metric).Requests()) }
	}
	return func(o view.Object) sortValue {
		return number(cache.TotalsOf(o.Record, nil).Requests[metric].Float(), true)
	}
}

// historyValue leaves unknown whatever has no history, or none that the caller may see.
func historyValue(v *view.View, span *string, figure func(*history.Series) *float64) func(view.Object) sortValue {
	window, err := v.HistoryWindow(span, nil)
	return func(o view.Object) sortValue {
		if err == nil && o.HasHistory() {
			if series, _ := o.History(window); series != nil {
				return optional(figure(series))
			}
		}
		return sortValue{}
	}
}

func findColumn(r *view.Range, name string) (cache.Column, bool) {
	served, _ := r.Cluster.Served(r.Kind)
	for _, column := range served.Columns {
		if strings.EqualFold(column.Name, name) {
			return column, true
		}
	}
	return cache.Column{}, false
}

// validateColumn rejects a printer column that the kind of none of the ranges has.
func validateColumn(ranges []view.Range, name string) error {
	if len(ranges) == 0 {
		return nil
	}
	var names []string
	for _, r := range ranges {
		if _, ok := findColumn(&r, name); ok {
			return nil
		}
		served, _ := r.Cluster.Served(r.Kind)
		for _, column := range served.Columns {
			names = append(names, column.Name)
		}
	}
	return view.BadInput("order: there is no printer column %.100q; the kind has %q", name, sorted.Set(names))
}

func columnValue(r *view.Range, name string) func(view.Object) sortValue {
	column, ok := findColumn(r, name)
	if !ok {
		return unknownValue
	}
	read := discovery.ColumnReader(column)
	return func(o view.Object) sortValue {
		// Numbers sort as numbers, even in a column of strings.
		raw := read(o.Decode())
		if column.Type != "string" {
			raw = discovery.AsColumnType(column, raw)
		}
		switch value := raw.(type) {
		case int64:
			return number(value, true)
		case float64:
			return number(value, true)
		case bool:
			return sortValue{known: true, text: strconv.FormatBool(value)}
		case string:
			if column.Type == "date" {
				at, err := time.Parse(time.RFC3339, value)
				return number(at.UnixMicro(), err == nil)
			}
			return sortValue{known: true, text: value}
		default:
			return sortValue{}
		}
	}
}
