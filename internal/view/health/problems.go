package health

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/discovery"
	"github.com/fleetgraph/fleetgraph/internal/view/edges"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

var unhealthy = cache.Range{Term: cache.UnhealthyTerm}

// Problems is what is unhealthy now: workloads that are degraded or have a
// degraded pod, and the nodes, claims and pods without a workload that are
// degraded or whose health is unknown. Under a filter that names kinds it is
// every unhealthy object of those kinds, whatever controls it.
func Problems() scopes.Scope {
	return scopes.Scope{Name: "problems", Parts: problemParts, OfKinds: problemsOfKinds, Nested: true, CustomWorkloads: true, Dependency: Dependency{}}
}

// FailingPods is the degraded pods of a workload that have not finished.
func FailingPods(o view.Object) scopes.Scope {
	if !o.IsWorkload() {
		return edges.To(o, "failing pods")
	}
	return edges.ControlledPods(o, "failing pods", isFailing)
}

func problemParts(c view.Cluster) ([]scopes.Part, []view.Gap) {
	candidates := &failingAncestors{cluster: c}
	hasFailingPod := func(o view.Object) bool {
		// A stream tests objects through other views, each of which must record its own reads.
		if o.View() == c.View() && c.MayList(kinds.Pod, "") && !candidates.has(o) {
			return false
		}
		return degradedPods(o) > 0
	}
	parts := scopes.WorkloadParts(c)
	for i := range parts {
		parts[i].Narrow(func(o view.Object) bool { return o.Health == cache.Degraded || hasFailingPod(o) || controllerFails(o) })
	}
	return append(parts,
		scopes.Part{Kind: kinds.Node, In: unhealthy},
		scopes.Part{Kind: kinds.PersistentVolumeClaim, In: unhealthy, Optional: true},
		scopes.Part{Kind: kinds.Pod, In: unhealthy, Keep: func(pod view.Object) bool {
			// A pod is listed itself if its workload is gone, or hidden from the caller.
			workload, _ := pod.Workload()
			return workload == nil
		}},
	), nil
}

// failingAncestors finds the workloads above the failing pods, once for each namespace. For a
// caller who may list every pod, that saves adding up the pods of each healthy workload.
type failingAncestors struct {
	cluster view.Cluster

	mu          sync.Mutex
	byNamespace map[string]view.Ancestors
}

func (f *failingAncestors) has(workload view.Object) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	ancestors, ok := f.byNamespace[workload.Namespace]
	if !ok {
		ancestors = f.find(workload.Namespace)
		if f.byNamespace == nil {
			f.byNamespace = map[string]view.Ancestors{}
		}
		f.byNamespace[workload.Namespace] = ancestors
	}
	return ancestors.Has(workload)
}

func (f *failingAncestors) find(namespace string) view.Ancestors {
	grant, _ := f.cluster.Authorize(kinds.Pod, []string{namespace})
	for pods := range grant.Ranges {
		if pods.Available() {
			pods.Term, pods.Keep = cache.UnhealthyTerm, isFailing
			return view.AncestorsOf(pods.All())
		}
	}
	return view.Ancestors{}
}

func problemsOfKinds(s scopes.Scope, names []string) scopes.Scope {
	s.Parts = func(c view.Cluster) (parts []scopes.Part, _ []view.Gap) {
		named, gaps := discovery.NamedKinds(c, names)
		for _, kind := range named {
			parts = append(parts, scopes.Part{Kind: kind, Keep: func(o view.Object) bool {
				return unhealthy.Holds(o.Record) || failsBelow(o) || reportsNotReady(o)
			}})
		}
		return parts, gaps
	}
	return s
}

// reportsNotReady reports whether a progressing custom object has a condition that says that it
// does not work. To kstatus an object that is not ready is only in progress, but most
// controllers report a lasting failure that way too.
func reportsNotReady(o view.Object) bool {
	if o.Health != cache.Progressing || !o.Kind.IsCustom() {
		return false
	}
	custom, ok := o.Decode().(*unstructured.Unstructured)
	return ok && kinds.ProblemCondition(custom) != nil
}
