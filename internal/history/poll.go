package history

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// cellOf returns one poll's cell. There is none if things are active and not one of them was measured.
func cellOf(t cache.Totals, requestsKnown bool) (c cell, ok bool) {
	for metric, scale := range scales {
		used, requests := t.Used[metric].Float()*scale, t.Requests[metric].Float()*scale
		if !requestsKnown {
			requests = unknown
		}
		c.Gauges[metric] = gauge{float32(used), float32(used), float32(requests), float32(percent(used, requests))}
	}
	if c.Polls = 1; t.Awaited > 0 {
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

// holds reports whether a table, which may be nil, has all of a namespace; or of the cluster, given none.
func holds(t *cache.Table, namespace string) bool {
	return t != nil && t.Current(namespace)
}

// readNodes returns the cells of the nodes, and of the cluster as their sum.
func readNodes(c *cache.Cluster) map[id]cell {
	nodes, pods := c.Table(kinds.Node.GroupKind), ready(c, kinds.Pod.GroupKind)
	cells, requestsKnown := map[id]cell{}, holds(pods, "")
	var all cache.Totals
	for node := range nodes.All(cache.Range{}) {
		t := cache.TotalsOf(node, nodes.Samples.Of(node))
		if requestsKnown && t.Sampled > 0 {
			reserved, _ := pods.Totals(cache.Range{Term: cache.NodeTerm(node.Name)})
			t.Requests = reserved.Requests
		}
		if cell, ok := cellOf(t, requestsKnown); ok {
			cells[idOf(kinds.Node.GroupKind, *node.Key)] = cell
		}
		all = all.Add(t)
	}
	if cell, ok := cellOf(all, requestsKnown); ok {
		cells[idOf(cache.Kind{}, cache.Key{})] = cell
	}
	return cells
}

// readPods returns the cells of the namespaces and the top-level workloads.
func readPods(c *cache.Cluster) map[id]cell {
	p := podReader{cluster: c, pods: c.Table(kinds.Pod.GroupKind), custom: map[cache.Kind]bool{}, sums: map[id]cache.Totals{}}
	for _, kind := range []*kinds.Kind{kinds.Pod, kinds.ReplicaSet} {
		if t := c.Table(kind.GroupKind); t != nil {
			for name := range t.Suffixes(kinds.CustomControllerPrefix) {
				p.custom[schema.ParseGroupKind(name)] = true
			}
		}
	}
	p.addNamespaces()
	p.addIdleWorkloads()
	p.addControllers()
	cells := make(map[id]cell, len(p.sums))
	for series, sum := range p.sums {
		if cell, ok := cellOf(sum, true); ok {
			cells[series] = cell
		}
	}
	return cells
}

type podReader struct {
	cluster *cache.Cluster
	pods    *cache.Table
	// custom holds the custom kinds that are workloads here.
	custom map[cache.Kind]bool
	sums   map[id]cache.Totals
}

// totals returns a range's stored sum, less the requests of pods without a
// sample: beside what the others use, those would look like waste.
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
		if holds(p.pods, name) {
			p.sums[idOf(kinds.Namespace.GroupKind, cache.Key{Name: name})] = p.totals(cache.Range{Namespace: name})
		}
	}
	if t := p.cluster.Table(kinds.Namespace.GroupKind); t != nil {
		for namespace := range t.All(cache.Range{}) {
			add(namespace.Name)
		}
	}
}

// addIdleWorkloads starts every workload at nothing, which is what one without pods uses.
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
			if p.above(r) == nil && p.traceable(kind, r.Namespace) {
				p.sums[idOf(kind, *r.Key)] = cache.Totals{}
			}
		}
	}
}

// addControllers adds each controller's pods to the workload at the top.
func (p *podReader) addControllers() {
	done := map[cache.Range]bool{}
	var last *cache.Record
	for pod := range p.pods.All(cache.Range{}) {
		// Siblings are mostly neighbours, and have one shape.
		if last != nil && pod.SharedFields == last.SharedFields && pod.Namespace == last.Namespace {
			continue
		}
		last = pod
		owner := p.above(pod)
		if owner == nil {
			continue
		}
		in := cache.Range{Term: cache.ControllerTerm(owner.UID), Namespace: pod.Namespace}
		if done[in] {
			continue
		}
		done[in] = true
		if kind, key, ok := p.top(pod); ok && p.traceable(kind, key.Namespace) {
			series := idOf(kind, key)
			p.sums[series] = p.sums[series].Add(p.totals(in))
		}
	}
}

func (p *podReader) isWorkload(kind cache.Kind) bool {
	if builtIn := kinds.Lookup(kind); builtIn != nil {
		return builtIn.Workload
	}
	return p.custom[kind]
}

// above returns a record's controller if that is a workload.
func (p *podReader) above(r *cache.Record) *cache.Owner {
	if owner := r.Controller(); owner != nil && p.isWorkload(owner.GroupKind()) {
		return owner
	}
	return nil
}

// top returns the top-level workload of a pod that has a controller. If that workload
// is gone, or its own list of pods would not include the pod, ok is false.
func (p *podReader) top(pod *cache.Record) (kind cache.Kind, key cache.Key, ok bool) {
	viaCustom := false
	top, missing := kinds.TopWorkload(kinds.Pod, pod, p.above, func(_ *cache.Record, owner *cache.Owner) (*cache.Record, bool) {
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
	return kind, key, p.above(top) == nil && (p.custom[kind] || !viaCustom)
}

// traceable reports whether all the pods of a workload can be found, so that finding none means that it has none.
func (p *podReader) traceable(kind cache.Kind, namespace string) bool {
	through := kinds.Pod
	switch {
	case kind == kinds.CronJob.GroupKind:
		through = kinds.Job
	case kind == kinds.Deployment.GroupKind || p.custom[kind]:
		through = kinds.ReplicaSet
	}
	return holds(p.pods, namespace) && holds(ready(p.cluster, through.GroupKind), namespace)
}
