package view

import (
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
	container := &cache.Record{SharedFields: &cache.SharedFields{Load: kinds.ContainerLoad(pod, name)}, Activity: o.Activity}
	used := func(t *sum) {
		if slices.ContainsFunc(pod.Status.InitContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == name && s.State.Terminated != nil }) {
			t.unavailable = "the container has finished"
			return
		}
		o.setOwnUse(t, container, func(pod *cache.Reading) *cache.Reading { return pod.Container(name) })
	}
	return newUsage(used, func(t *sum) { o.addOwnTotals(t, container) }, o.addRoom)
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

// addUsed adds what o uses.
func (o Object) addUsed(t *sum) {
	switch o.Kind {
	case kinds.Pod, kinds.Node:
		o.addOwnUse(t, o.Record, nil)
	case ClusterKind:
		serversOf(o.Cluster).addUsed(t)
	default:
		t.addList(o.list(o.Pods()), true)
	}
}

// addReserved adds what o's pods reserve.
func (o Object) addReserved(t *sum) {
	switch o.Kind {
	case kinds.Pod:
		o.addOwnTotals(t, o.Record)
	case ClusterKind:
		serversOf(o.Cluster).addReserved(t)
	default:
		t.addList(o.list(o.Pods()), false)
	}
}

// addOwnTotals adds the record of a pod or node, or that of a share of it.
func (o Object) addOwnTotals(t *sum, r *cache.Record) {
	_, gap := o.Cluster.table(o.Kind, o.Namespace)
	t.note(gap)
	t.add(cache.TotalsOf(r, nil))
}

// addRoom adds what is allocatable where o runs.
func (o Object) addRoom(t *sum) {
	switch {
	case o.Kind == kinds.Node:
		o.addOwnTotals(t, o.Record)
	case o.Kind != kinds.Pod:
		serversOf(o.Cluster).addRoom(t)
	case o.Node != "":
		node, gap := o.Cluster.get(kinds.Node, cache.Key{Name: o.Node}, "")
		if t.note(gap); node != nil {
			node.addRoom(t)
		}
	}
}

// Usage returns the sum over all of the list's matches. It is unknown where
// one may hold another, since their pods would count twice.
func (l *List) Usage() *Usage {
	if l.scope.nested && slices.ContainsFunc(l.sources, func(s source) bool { return s.kind.GroupKind != l.sources[0].kind.GroupKind }) {
		return &Usage{}
	}
	switch {
	case l.scope.name != All(kinds.Node).name && l.holdsOnly(kinds.Pod):
		// Pods have stored sums, so they need not be visited.
		return newUsage(func(t *sum) { t.addList(l, true) }, func(t *sum) { t.addList(l, false) }, l.addSharedRoom)
	case l.holdsOnly(kinds.Node):
		return newUsage(l.addEach(Object.addUsed), l.addEach(Object.addReserved), l.addEach(Object.addRoom))
	case l.holdsOnly(ClusterKind):
		return newUsage(l.addClusters(servers.addUsed), l.addClusters(servers.addReserved), l.addClusters(servers.addRoom))
	default:
		return newUsage(l.addEach(Object.addUsed), l.addEach(Object.addReserved), l.addSharedRoom)
	}
}

func (l *List) holdsOnly(kind *kinds.Kind) bool {
	return !slices.ContainsFunc(l.sources, func(s source) bool { return s.kind != kind })
}

// addEach returns the function that adds up the list's objects one by one.
func (l *List) addEach(add func(Object, *sum)) func(*sum) {
	return func(t *sum) {
		gaps := l.gaps()
		t.gaps = append(t.gaps, gaps...)
		none := true
		for o := range l.All() {
			none = false
			if o.hasUsage() {
				add(o, t)
			}
		}
		if none && (len(l.sources) > 0 || len(gaps) == 0) {
			t.known, t.polled = true, true
		}
	}
}

// addClusters returns the function that adds up a list of clusters.
func (l *List) addClusters(add func(servers, *sum)) func(*sum) {
	return func(t *sum) {
		t.gaps = append(t.gaps, l.gaps()...)
		matches := servers{v: l.v, names: []string{}}
		for o := range l.All() {
			matches.names = append(matches.names, o.Name)
		}
		add(matches, t)
	}
}

// addSharedRoom adds the room of the list's whole clusters, which is what pods, workloads and namespaces share.
func (l *List) addSharedRoom(t *sum) {
	if len(l.clusters) > 0 {
		serversOf(l.clusters...).addRoom(t)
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
