package view

import (
	"cmp"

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
	return Scope{name: "problems", nested: true, judgesPods: true, partsOfKinds: problemsOfKinds, parts: func(c Cluster) ([]part, []Gap) {
		parts, gaps := Workloads().parts(c)
		for i := range parts {
			parts[i].keep = both(parts[i].keep, func(o Object) bool { return o.Record.Health == cache.Degraded || o.degradedPods() > 0 })
		}
		return append(parts,
			part{kind: kinds.Node, keep: unwell},
			part{kind: kinds.PersistentVolumeClaim, keep: unwell, optional: true},
			part{kind: kinds.Pod, keep: both(unwell, func(pod Object) bool {
				// Nothing speaks for a pod whose workload is gone, or hidden from the caller.
				workload, _ := pod.Workload()
				return workload == nil
			})},
		), gaps
	}}
}

func unwell(o Object) bool {
	return o.Record.Health == cache.Degraded || o.Record.Health == cache.HealthUnknown
}

func problemsOfKinds(c Cluster, filter *Filter) (parts []part) {
	named, _ := c.kindsFor(filter)
	for _, kind := range named {
		parts = append(parts, part{kind: kind, keep: func(o Object) bool {
			return unwell(o) || o.degradedPods() > 0 || o.Record.Health == cache.Progressing && o.complaint() != nil
		}})
	}
	return parts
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
	return kinds.Complaint(custom)
}

// both returns the test that a, which may be nil, and b hold.
func both(a, b func(Object) bool) func(Object) bool {
	if a == nil {
		return b
	}
	return func(o Object) bool { return a(o) && b(o) }
}

// Cause says what is wrong with an object in a word, such as CrashLoopBackOff,
// and in a line. For a workload, a failing pod says more than its own status.
func (o Object) Cause() (reason, message string) {
	if pod, message := o.failingPod(); pod != nil {
		return pod.Status, message
	}
	if c := o.complaint(); c != nil && c.Reason != "" {
		return c.Reason, o.HealthMessage()
	}
	return cmp.Or(o.Status, string(o.Health())), o.HealthMessage()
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
