package view

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func (o Object) hasUsage() bool {
	return o.Kind == kinds.Pod || o.Kind == kinds.Node || o.Kind == kinds.Namespace || o.Kind == ClusterKind || o.IsWorkload()
}

// Usage returns the usage of a cluster, node, namespace, workload or pod.
// Anything else has only unknown figures.
func (o Object) Usage() *Usage {
	if !o.hasUsage() {
		return &Usage{}
	}
	used := o.addUsed
	if o.Kind == kinds.Pod || o.Kind == kinds.Node {
		used = func(t *sum) { o.setOwnUse(t, o.Record, nil) }
	}
	usage := newUsage(used, o.addReserved, o.addRoom)
	usage.of = o
	return usage
}

// ContainerUsage returns the usage of one container of a pod, given the pod decoded.
func (o Object) ContainerUsage(pod *corev1.Pod, name string) *Usage {
	container := &cache.Record{Shape: &cache.Shape{Load: kinds.ContainerLoad(pod, name)}, Activity: o.Activity}
	used := func(t *sum) {
		if slices.ContainsFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == name && s.State.Terminated != nil }) {
			t.unavailable = "the container has finished"
			return
		}
		o.setOwnUse(t, container, func(pod *cache.Reading) *cache.Reading { return pod.Container(name) })
	}
	return newUsage(used, func(t *sum) { t.add(cache.TotalsOf(container, nil)) }, o.addRoom)
}

// setOwnUse measures a pod or node, or the share of it that r and part stand for.
func (o Object) setOwnUse(t *sum, r *cache.Record, part func(*cache.Reading) *cache.Reading) {
	if o.Activity == cache.Finished {
		t.unavailable = "the pod has finished"
		return
	}
	sample := o.addOwnUse(t, r, part)
	if t.polled = sample != nil; t.polled {
		t.sampledAt = time.Unix(sample.At, 0)
	}
}

func (o Object) addOwnUse(t *sum, r *cache.Record, part func(*cache.Reading) *cache.Reading) (sample *cache.Reading) {
	table, gap := o.Cluster.table(o.Kind, o.Namespace)
	if t.note(gap); table == nil {
		return nil
	}
	samples := o.Cluster.samples(o.Kind, table, *o.Key)
	if samples != nil {
		if sample = samples.Of(o.Record); sample != nil && part != nil {
			sample = part(sample)
		}
	}
	t.addUse(o.Cluster, samples, cache.TotalsOf(r, sample))
	return sample
}

func (t *sum) note(gap *Gap) {
	if gap != nil {
		t.gaps = append(t.gaps, *gap)
	}
}

func (o Object) list(scope Scope) *List { return o.View().plan(scope, &matcher{}) }

// addUsed adds what o uses. A cluster's use is that of its nodes, which counts
// what runs outside pods too.
func (o Object) addUsed(t *sum) {
	switch o.Kind {
	case kinds.Pod, kinds.Node:
		o.addOwnUse(t, o.Record, nil)
	case ClusterKind:
		t.addList(o.list(All(kinds.Node).In(o)), true)
	default:
		t.addList(o.list(o.Pods()), true)
	}
}

// addReserved adds what o's pods reserve. A cluster's share is that of its
// nodes, so it leaves out pods that have none yet.
func (o Object) addReserved(t *sum) {
	if o.Kind == kinds.Pod {
		t.add(cache.TotalsOf(o.Record, nil))
		return
	}
	t.addList(o.list(o.Pods()), false)
	if o.Kind == ClusterKind {
		unscheduled := part{kind: kinds.Pod, in: cache.Range{Term: cache.NodeTerm("")}}
		t.Totals = t.Sub(o.list(o.edge("unscheduled", fixedParts(unscheduled))).totals())
	}
}

// addRoom adds what is allocatable where o runs.
func (o Object) addRoom(t *sum) {
	switch {
	case o.Kind == kinds.Node:
		t.add(cache.TotalsOf(o.Record, nil))
	case o.Kind != kinds.Pod:
		o.Cluster.addRoom(t)
	case o.Node != "":
		node, gap := o.Cluster.get(kinds.Node, cache.Key{Name: o.Node}, "")
		if t.note(gap); node != nil {
			node.addRoom(t)
		}
	}
}

func (c Cluster) addRoom(t *sum) {
	nodes := All(kinds.Node)
	nodes.cluster = c.Name()
	t.addList(c.v.plan(nodes, &matcher{}), false)
}

// Usage returns the sum over all of the list's matches. It is unknown where
// one may hold another, since their pods would count twice.
func (l *List) Usage() *Usage {
	if l.scope.nested && slices.ContainsFunc(l.sources, func(s source) bool { return s.kind.GroupKind != l.sources[0].kind.GroupKind }) {
		return &Usage{}
	}
	if l.scope.name != All(kinds.Node).name && !slices.ContainsFunc(l.sources, func(s source) bool { return s.kind != kinds.Pod }) {
		// Pods have stored sums, so they need not be visited.
		room := func(t *sum) { addClustersRoom(t, l.clusters) }
		return newUsage(func(t *sum) { t.addList(l, true) }, func(t *sum) { t.addList(l, false) }, room)
	}
	return l.usageOf(l.All(), l.clusters)
}

// usageOf adds up some of the list's objects, which lie in these clusters.
func (l *List) usageOf(objects iter.Seq[Object], clusters []Cluster) *Usage {
	each := func(add func(Object, *sum)) func(*sum) {
		return func(t *sum) {
			t.gaps = append(t.gaps, l.gaps...)
			none := true
			for o := range objects {
				if none = false; o.hasUsage() {
					add(o, t)
				}
			}
			if none && (len(l.sources) > 0 || len(l.gaps) == 0) {
				t.known, t.polled = true, true
			}
		}
	}
	room := each(Object.addRoom)
	if slices.ContainsFunc(l.sources, func(s source) bool { return s.kind != kinds.Node && s.kind != ClusterKind }) {
		room = func(t *sum) { addClustersRoom(t, clusters) }
	}
	return newUsage(each(Object.addUsed), each(Object.addReserved), room)
}

// addClustersRoom adds the room of whole clusters, which is what pods, workloads and namespaces share.
func addClustersRoom(t *sum, clusters []Cluster) {
	for _, c := range clusters {
		c.addRoom(t)
	}
}

// NodeLoad is what the pods on a node take of it besides CPU and memory.
type NodeLoad struct {
	// Pods counts those that have not finished, and so take a slot.
	Pods int
	// Requests is by resource name, such as nvidia.com/gpu.
	Requests map[string]cache.Quantity
}

// NodeLoad adds up a node's pods. It fails unless all of them are known.
func (o Object) NodeLoad() (NodeLoad, error) {
	pods := o.list(o.Pods())
	if err := pods.whole(); err != nil {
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
