package usage

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/edges"
)

// object adds one object's figures to sums.
type object struct{ view.Object }

func hasUsage(o view.Object) bool { return o.Kind == kinds.Pod || edges.HasPods(o) }

// Of returns the usage of a cluster, node, namespace, workload or pod.
// Anything else has only unknown figures.
func Of(of view.Object) *Usage {
	if !hasUsage(of) {
		return &Usage{}
	}
	o := object{of}
	used := o.addUsed
	if o.Kind.Has(kinds.Measured) {
		used = func(s *sum) { o.setOwnUse(s, o.Record, "") }
	}
	u := newUsage(used, o.addReserved, o.addAllocatable)
	u.of = of
	return u
}

// OfContainer returns the usage of one container of a pod, given the pod decoded.
func OfContainer(of view.Object, pod *corev1.Pod, name string) *Usage {
	o := object{of}
	container := &cache.Record{SharedFields: &cache.SharedFields{Load: kinds.ContainerLoad(pod, name)}, Activity: o.Activity}
	used := func(s *sum) {
		if slices.ContainsFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == name && c.State.Terminated != nil }) {
			s.unavailable = "the container has finished"
			return
		}
		o.setOwnUse(s, container, name)
	}
	return newUsage(used, func(s *sum) { o.addOwnTotals(s, container) }, o.addAllocatable)
}

// setOwnUse is addOwnUse for a sum of nothing else, which takes the time of the object's own sample.
func (o object) setOwnUse(s *sum, r *cache.Record, container string) {
	if o.Activity == cache.Finished {
		s.unavailable = "the pod has finished"
		return
	}
	sample := o.addOwnUse(s, r, container)
	s.polled = sample != nil
	if s.polled {
		s.sampledAt = time.Unix(sample.At, 0)
	}
}

// addOwnUse adds the use of a pod or node, or if one is named that of a container, whose figures r holds.
func (o object) addOwnUse(s *sum, r *cache.Record, container string) (sample *cache.Reading) {
	samples, ok, gap := o.Samples()
	s.gaps = gap.AppendTo(s.gaps)
	if !ok {
		return nil
	}
	if samples.Visible() {
		sample = samples.Of(o.Object)
	}
	if sample != nil && r != o.Record {
		sample = sample.Container(container)
	}
	s.addMeasured(o.Cluster, samples, cache.TotalsOf(r, sample))
	return sample
}

// addOwnTotals adds the record of a pod or node, or that of a container.
func (o object) addOwnTotals(s *sum, r *cache.Record) {
	s.gaps = o.Cluster.TableGap(o.Kind, o.Namespace).AppendTo(s.gaps)
	s.add(cache.TotalsOf(r, nil))
}

func (o object) addUsed(s *sum) {
	switch o.Kind {
	case kinds.Pod, kinds.Node:
		o.addOwnUse(s, o.Record, "")
	case view.ClusterKind:
		clusterSetOf(o.Cluster).addUsed(s)
	default:
		s.addPlan(edges.PlanPods(o.Object), true)
	}
}

// addReserved adds the requests and limits of o's pods.
func (o object) addReserved(s *sum) {
	switch o.Kind {
	case kinds.Pod:
		o.addOwnTotals(s, o.Record)
	case view.ClusterKind:
		clusterSetOf(o.Cluster).addReserved(s)
	default:
		s.addPlan(edges.PlanPods(o.Object), false)
	}
}

// addAllocatable adds what is allocatable where o runs.
func (o object) addAllocatable(s *sum) {
	switch {
	case o.Kind == kinds.Node:
		o.addOwnTotals(s, o.Record)
	case o.Kind != kinds.Pod:
		clusterSetOf(o.Cluster).addAllocatable(s)
	case o.Node != "":
		node, gap := o.Cluster.Find(kinds.Node, cache.Key{Name: o.Node}, "")
		s.gaps = gap.AppendTo(s.gaps)
		if node != nil {
			object{*node}.addAllocatable(s)
		}
	}
}

// NodeLoad is what the pods on a node take of it besides CPU and memory.
type NodeLoad struct {
	// Pods counts those that have not finished.
	Pods int
	// Requests is by resource name, such as nvidia.com/gpu.
	Requests map[string]cache.Quantity
}

// LoadOf adds up a node's pods. It fails unless all of them are known.
func LoadOf(node view.Object) (NodeLoad, error) {
	pods := edges.PlanPods(node)
	if err := pods.RequireComplete(); err != nil {
		return NodeLoad{}, err
	}
	load := NodeLoad{Requests: map[string]cache.Quantity{}}
	for pod := range pods.All() {
		if pod.Activity != cache.Finished {
			load.Pods++
			for name, quantity := range pod.Load.Other {
				load.Requests[name] = load.Requests[name].Add(quantity)
			}
		}
	}
	return load, nil
}
