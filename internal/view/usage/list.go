package usage

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
)

// OfPlan returns the sum over all of a plan's matches. It is unknown where
// one may contain another, since their pods would count twice.
func OfPlan(plan *planner.Plan) *Usage {
	l := list{plan}
	if l.Scope.Nested && slices.ContainsFunc(l.Ranges, func(r view.Range) bool { return r.Kind.GroupKind != l.Ranges[0].Kind.GroupKind }) {
		return &Usage{}
	}
	switch {
	case l.Scope.Kind != kinds.Node && l.holdsOnly(kinds.Pod):
		// Pods have stored totals, so they need not be visited.
		return newUsage(func(s *sum) { s.addPlan(plan, true) }, func(s *sum) { s.addPlan(plan, false) }, l.addSharedAllocatable)
	case l.holdsOnly(kinds.Node):
		return newUsage(l.addEach(object.addUsed), l.addEach(object.addReserved), l.addEach(object.addAllocatable))
	case l.holdsOnly(view.ClusterKind):
		return newUsage(l.addClusters(clusterSet.addUsed), l.addClusters(clusterSet.addReserved), l.addClusters(clusterSet.addAllocatable))
	default:
		return newUsage(l.addEach(object.addUsed), l.addEach(object.addReserved), l.addSharedAllocatable)
	}
}

// list adds a plan's figures to sums.
type list struct{ *planner.Plan }

func (l list) holdsOnly(kind *kinds.Kind) bool {
	return !slices.ContainsFunc(l.Ranges, func(r view.Range) bool { return r.Kind != kind })
}

// addEach returns the function that adds up the list's objects one by one.
func (l list) addEach(add func(object, *sum)) func(*sum) {
	return func(s *sum) {
		gaps := l.Gaps()
		s.gaps = append(s.gaps, gaps...)
		empty := true
		for o := range l.All() {
			empty = false
			if hasUsage(o) {
				add(object{o}, s)
			}
		}
		if empty && (len(l.Ranges) > 0 || len(gaps) == 0) {
			s.known, s.polled = true, true
		}
	}
}

// addClusters returns the function that adds up a list of clusters.
func (l list) addClusters(add func(clusterSet, *sum)) func(*sum) {
	return func(s *sum) {
		s.gaps = append(s.gaps, l.Gaps()...)
		matches := clusterSet{v: l.View, names: []string{}}
		for o := range l.All() {
			matches.names = append(matches.names, o.Name)
		}
		add(matches, s)
	}
}

// addSharedAllocatable adds what is allocatable in the list's whole clusters, which pods, workloads and namespaces share.
func (l list) addSharedAllocatable(s *sum) {
	if len(l.Clusters) > 0 {
		clusterSetOf(l.Clusters...).addAllocatable(s)
	}
}
