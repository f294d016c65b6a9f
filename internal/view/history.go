package view

import (
	"errors"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// bucketsPerUnit is how many buckets of history cost as much to read as one record.
const bucketsPerUnit = 4

// History returns the past of a cluster, node, namespace or top-level workload,
// and nil for any other usage. The range and the step may be nil.
//
//nolint:gocritic // gqlgen binds arguments by name, in any case, and "range" is a keyword.
func (u *Usage) History(Range, step *string) (*history.Series, error) {
	if u.of.Record == nil || !u.of.hasHistory() {
		return nil, nil
	}
	window, err := u.of.View().window(Range, step)
	if err != nil {
		return nil, err
	}
	return u.of.history(window)
}

func (v *View) window(span, step *string) (history.Window, error) {
	book := history.In(v.snapshot)
	if book == nil {
		return history.Window{}, code.Errorf(code.Unavailable, "the gateway keeps no usage history (--history=0)")
	}
	window, err := book.Window(span, step)
	switch {
	case errors.Is(err, history.ErrTooManyPoints):
		return window, OverLimit("%v", err)
	case err != nil:
		return window, BadInput("%v", err)
	}
	return window, nil
}

func (o Object) hasHistory() bool {
	return o.Kind == ClusterKind || o.Kind == kinds.Node || o.Kind == kinds.Namespace || o.IsWorkload() && o.workloadController() == nil
}

// history reads stored totals, which cannot be narrowed to what a caller may see. So it needs the right to all that is in them.
func (o Object) history(window history.Window) (*history.Series, error) {
	c, ref := o.Cluster, o.Ref()
	subject := history.Subject{Cluster: ref.Cluster, Kind: ref.Kind, Key: ref.Key}
	summed, namespace := kinds.Pod, o.Namespace
	switch o.Kind {
	case ClusterKind:
		summed, subject.Kind = kinds.Node, cache.Kind{}
	case kinds.Node:
		summed = kinds.Node
	case kinds.Namespace:
		namespace = o.Name
	}
	if !c.mayList(summed, "") && !c.mayList(summed, namespace) || !c.mayMeasure(summed, cache.Key{Namespace: namespace}) {
		return nil, c.denied(summed, "this history needs the right to list all of its "+summed.Resource+" and their metrics").Err()
	}
	c.v.read(func() cache.Topic { return cache.HistoryTopic(c.Name()) })
	meter := func(buckets int) bool { return c.v.spend(buckets / bucketsPerUnit) }
	c.v.spend(costList)
	series := history.In(c.v.snapshot).Series(subject, window, meter)
	if summed == kinds.Node && !c.mayList(kinds.Pod, "") {
		series.HideRequests()
	}
	return series, nil
}

// historyOrders gives the figure behind each order that reads history.
var historyOrders = map[OrderField]func(*history.Series) *float64{
	ByCPUP95PercentOfRequests:     func(h *history.Series) *float64 { return h.CPU().P95PercentOfRequests() },
	ByMemoryP95PercentOfRequests:  func(h *history.Series) *float64 { return h.Memory().P95PercentOfRequests() },
	ByCPUPeakPercentOfRequests:    func(h *history.Series) *float64 { return h.CPU().PeakPercentOfRequests() },
	ByMemoryPeakPercentOfRequests: func(h *history.Series) *float64 { return h.Memory().PeakPercentOfRequests() },
}

// checkRange refuses an order by history that cannot be had, and a range on any other.
func (v *View) checkRange(order Order) error {
	if historyOrders[order.By] != nil {
		_, err := v.window(order.Range, nil)
		return err
	}
	if order.Range != nil {
		return BadInput("order: give a range only when ordering by a p95 or a peak")
	}
	return nil
}

// historyValuer leaves unknown whatever has no history, or none that the caller may see.
func historyValuer(s *source, order Order) func(Object) sortValue {
	figure := historyOrders[order.By]
	window, err := s.cluster.v.window(order.Range, nil)
	return func(o Object) sortValue {
		if err == nil && o.hasHistory() {
			if h, _ := o.history(window); h != nil {
				return optional(figure(h))
			}
		}
		return sortValue{}
	}
}
