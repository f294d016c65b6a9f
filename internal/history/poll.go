package history

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// aggregateOf returns the aggregate of one poll. ok is false if there are active objects and none has a sample.
func aggregateOf(t cache.Totals, requestsKnown bool) (c aggregate, ok bool) {
	for metric, scale := range scales {
		used, requests := t.Used[metric].Float()*scale, t.Requests[metric].Float()*scale
		if !requestsKnown {
			requests = unknown
		}
		c.Stats[metric] = stats{float32(used), float32(used), float32(requests), float32(percent(used, requests))}
	}
	c.Polls = 1
	if t.Awaited > 0 {
		c.Partial = 1
	}
	return c, t.Sampled > 0 || t.Active == 0
}

// ready returns a kind's table if it is current.
func ready(c *cache.Cluster, kind cache.Kind) *cache.Table {
	if t := c.Table(kind); t != nil && t.State == cache.TableReady {
		return t
	}
	return nil
}

// covers reports whether a table, which may be nil, is current for a namespace, or for the whole cluster given "".
func covers(t *cache.Table, namespace string) bool {
	return t != nil && t.Current(namespace)
}

// readNodes returns the aggregates of the nodes, and of the cluster as their sum.
func readNodes(c *cache.Cluster) map[seriesID]aggregate {
	nodes, pods := c.Table(kinds.Node.GroupKind), ready(c, kinds.Pod.GroupKind)
	aggregates, requestsKnown := map[seriesID]aggregate{}, covers(pods, "")
	var all cache.Totals
	for node := range nodes.All(cache.Range{}) {
		t := cache.TotalsOf(node, nodes.Samples.Of(node))
		if requestsKnown && t.Sampled > 0 {
			reserved, _ := pods.Totals(cache.Range{Term: cache.NodeTerm(node.Name)})
			t.Requests = reserved.Requests
		}
		if aggregate, ok := aggregateOf(t, requestsKnown); ok {
			aggregates[newSeriesID(kinds.Node.GroupKind, *node.Key)] = aggregate
		}
		all = all.Add(t)
	}
	if aggregate, ok := aggregateOf(all, requestsKnown); ok {
		aggregates[newSeriesID(cache.Kind{}, cache.Key{})] = aggregate
	}
	return aggregates
}

// readPods returns the aggregates of the namespaces and the top-level workloads.
func readPods(c *cache.Cluster) map[seriesID]aggregate {
	p := podReader{cluster: c, pods: c.Table(kinds.Pod.GroupKind), custom: map[cache.Kind]bool{}, sums: map[seriesID]cache.Totals{}}
	for _, kind := range kinds.With(kinds.RevealsWorkloads) {
		if t := c.Table(kind.GroupKind); t != nil {
			for name := range t.Suffixes(kinds.CustomControllerPrefix) {
				p.custom[schema.ParseGroupKind(name)] = true
			}
		}
	}
	p.addNamespaces()
	p.addIdleWorkloads()
	p.addControllers()
	aggregates := make(map[seriesID]aggregate, len(p.sums))
	for series, sum := range p.sums {
		if aggregate, ok := aggregateOf(sum, true); ok {
			aggregates[series] = aggregate
		}
	}
	return aggregates
}

type podReader struct {
	cluster *cache.Cluster
	pods    *cache.Table
	// custom holds the custom kinds that are workloads in this cluster.
	custom map[cache.Kind]bool
	sums   map[seriesID]cache.Totals
}

// totals returns the stored sum of a range, minus the requests of pods without a
// sample, which would otherwise look like unused requests.
func (p *podReader) totals(in cache.Range) cache.Totals {
	sum, _ := p.pods.Totals(in)
	if sum.Sampled < sum.Active {
		for pod := range p.pods.All(in) {
			if p.pods.Samples.Of(pod) == nil {
				sum.Requests = sum.Requests.Sub(cache.TotalsOf(pod, nil).Requests)
			}
		}
	}
	return sum
}

func (p *podReader) addNamespaces() {
	add := func(name string) {
		if covers(p.pods, name) {
			p.sums[newSeriesID(kinds.Namespace.GroupKind, cache.Key{Name: name})] = p.totals(cache.Range{Namespace: name})
		}
	}
	if t := p.cluster.Table(kinds.Namespace.GroupKind); t != nil {
		for namespace := range t.All(cache.Range{}) {
			add(namespace.Name)
		}
	}
}

// addIdleWorkloads starts every top-level workload at zero, which is the usage of one without pods.
func (p *podReader) addIdleWorkloads() {
	for kind, t := range p.cluster.Tables() {
		if !p.isWorkload(kind) || t.State != cache.TableReady {
			continue
		}
		in := cache.Range{Term: kinds.TopLevel}
		if p.custom[kind] {
			in = cache.Range{}
		}
		for r := range t.All(in) {
			if p.controller(r) == nil && p.podsKnown(kind, r.Namespace) {
				p.sums[newSeriesID(kind, *r.Key)] = cache.Totals{}
			}
		}
	}
}

// addControllers adds each controller's pods to its top-level workload.
func (p *podReader) addControllers() {
	done := map[cache.Range]bool{}
	var last *cache.Record
	for pod := range p.pods.All(cache.Range{}) {
		// Pods of one controller are mostly adjacent, and share their fields.
		if last != nil && pod.SharedFields == last.SharedFields && pod.Namespace == last.Namespace {
			continue
		}
		last = pod
		owner := p.controller(pod)
		if owner == nil {
			continue
		}
		in := cache.Range{Term: cache.ControllerTerm(owner.UID), Namespace: pod.Namespace}
		if done[in] {
			continue
		}
		done[in] = true
		if kind, key, ok := p.top(pod); ok && p.podsKnown(kind, key.Namespace) {
			series := newSeriesID(kind, key)
			p.sums[series] = p.sums[series].Add(p.totals(in))
		}
	}
}

func (p *podReader) isWorkload(kind cache.Kind) bool {
	if builtIn := kinds.Lookup(kind); builtIn != nil {
		return builtIn.Has(kinds.Workload)
	}
	return p.custom[kind]
}

// controller returns a record's controller if that is a workload.
func (p *podReader) controller(r *cache.Record) *cache.Owner {
	if owner := r.Controller(); owner != nil && p.isWorkload(owner.GroupKind()) {
		return owner
	}
	return nil
}

// top returns the top-level workload of a pod that has a controller. If that workload
// is gone, or its own list of pods would not include the pod, ok is false.
func (p *podReader) top(pod *cache.Record) (kind cache.Kind, key cache.Key, ok bool) {
	viaCustom := false
	top, missing := kinds.TopWorkload(kinds.Pod, pod, p.controller, func(_ *cache.Record, owner *cache.Owner) (*cache.Record, bool) {
		kind, key = owner.GroupKind(), cache.Key{Namespace: pod.Namespace, Name: owner.Name}
		viaCustom = viaCustom || p.custom[kind]
		if catalog := p.cluster.Catalog; p.custom[kind] && catalog != nil {
			if served, ok := catalog.Kinds[kind]; ok && !served.Namespaced {
				key.Namespace = ""
			}
		}
		t := ready(p.cluster, kind)
		if t == nil {
			return nil, false
		}
		r := t.Get(key)
		return r, r != nil && r.UID == owner.UID
	})
	if missing != nil {
		// A custom kind is watched only while in use, but the reference identifies the workload.
		return kind, key, p.custom[kind] && ready(p.cluster, kind) == nil
	}
	// A built-in workload's list of pods does not pass through custom kinds.
	return kind, key, p.controller(top) == nil && (p.custom[kind] || !viaCustom)
}

// podsKnown reports whether all the pods of a workload can be found, so that finding none means that it has none.
func (p *podReader) podsKnown(kind cache.Kind, namespace string) bool {
	through := cmp.Or(kinds.Of(kind).PodsThrough, kinds.Pod)
	return covers(p.pods, namespace) && covers(ready(p.cluster, through.GroupKind), namespace)
}
