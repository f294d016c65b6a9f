package view

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Problems is what is unhealthy now: workloads that are degraded or have a
// degraded pod, and the nodes, claims and pods without a workload that are
// degraded or whose health is unknown. Under a filter that names kinds it is
// every unhealthy object of those kinds, whatever controls it.
func Problems() Scope {
	s := Scope{name: "problems", nested: true, anyKind: true, findsWorkloads: true, judgesPods: true, partsOfKinds: problemsOfKinds}
	s.parts = func(c Cluster) ([]part, []Gap) {
		parts, gaps := Workloads().parts(c)
		suspects := &suspects{cluster: c}
		failing := func(o Object) bool {
			// The view that finds the suspects must be the one that notes what was read.
			if o.View() == c.v && c.mayList(kinds.Pod, "") && !suspects.include(o) {
				return false
			}
			return o.degradedPods() > 0
		}
		for i := range parts {
			parts[i].keep = both(parts[i].keep, func(o Object) bool { return o.Record.Health == cache.Degraded || failing(o) || o.failsToRun() })
		}
		return append(parts,
			part{kind: kinds.Node, in: unwell},
			part{kind: kinds.PersistentVolumeClaim, in: unwell, optional: true},
			part{kind: kinds.Pod, in: unwell, keep: func(pod Object) bool {
				// Nothing speaks for a pod whose workload is gone, or hidden from the caller.
				workload, _ := pod.Workload()
				return workload == nil
			}},
		), gaps
	}
	return s
}

var unwell = cache.Range{Term: cache.UnhealthyTerm}

// suspects are the workloads that may have a failing pod. They are for a caller
// who may list every pod, and save adding up the pods of each healthy workload.
type suspects struct {
	cluster Cluster

	mu          sync.Mutex
	byNamespace map[string]map[string]bool
}

func (s *suspects) include(workload Object) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNamespace == nil {
		s.byNamespace = map[string]map[string]bool{}
	}
	if s.byNamespace[workload.Namespace] == nil {
		s.byNamespace[workload.Namespace] = s.cluster.aboveFailingPods(workload.Namespace)
	}
	return s.byNamespace[workload.Namespace][workload.UID]
}

// aboveFailingPods returns the UIDs of all that controls a failing pod of a namespace, or of any, however far up.
func (c Cluster) aboveFailingPods(namespace string) map[string]bool {
	above, passed := map[string]bool{}, map[*cache.Record]bool{}
	t, _ := c.table(kinds.Pod, namespace)
	if t == nil {
		return above
	}
	pods := source{cluster: c, kind: kinds.Pod, table: t, in: cache.Range{Term: cache.UnhealthyTerm, Namespace: namespace}, keep: Object.failing}
	for pod := range pods.all() {
		for below := &pod; below != nil && !passed[below.Record]; {
			passed[below.Record] = true
			owner := below.workloadController()
			if owner == nil {
				break
			}
			above[owner.UID] = true
			kind := kinds.Of(owner.GroupKind())
			below, _ = c.peek(kind, below.ownerKey(kind, *owner), owner.UID)
		}
	}
	return above
}

func problemsOfKinds(c Cluster, filter *Filter) (parts []part, _ []Gap) {
	named, gaps := c.namedKinds(filter.Kinds)
	for _, kind := range named {
		parts = append(parts, part{kind: kind, keep: func(o Object) bool {
			return unwell.Holds(o.Record) || o.degradedPods() > 0 || o.failsToRun() || o.Record.Health == cache.Progressing && o.complaint() != nil
		}})
	}
	return parts, gaps
}

// complaint returns the condition by which a custom object says that it does
// not work, or nil. To kstatus an object that is not ready is only in progress,
// but that is how most controllers report a lasting failure too.
func (o Object) complaint() *metav1.Condition {
	if o.Kind.Resource != "" {
		return nil
	}
	custom, ok := o.Decode().(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	return kinds.ProblemCondition(custom)
}

// both returns the test that a, which may be nil, and b hold.
func both(a, b func(Object) bool) func(Object) bool {
	if a == nil {
		return b
	}
	return func(o Object) bool { return a(o) && b(o) }
}

// FailingPods is the degraded pods of a workload that have not finished.
func (o Object) FailingPods() Scope {
	return o.edge("failing pods", func(c Cluster) ([]part, []Gap) {
		if !o.IsWorkload() {
			return nil, nil
		}
		parts, gaps := o.controlledPods(c)
		for i := range parts {
			parts[i].keep = Object.failing
		}
		return parts, gaps
	})
}
