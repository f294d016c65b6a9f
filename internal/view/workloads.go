package view

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// maxControlDepth bounds walks along controllers, which may form a loop. Real
// chains are three long: an operator's kind, a Deployment, a ReplicaSet.
const maxControlDepth = 6

var builtInWorkloads = sync.OnceValue(func() []*kinds.Kind {
	return slices.DeleteFunc(slices.Clone(kinds.BuiltIn()), func(k *kinds.Kind) bool { return !k.Workload })
})

// Workloads is every workload that no other workload controls.
func Workloads() Scope {
	return Scope{name: "workloads", findsWorkloads: true, parts: func(c Cluster) (parts []part, _ []Gap) {
		custom := c.customWorkloads(everywhere)
		var keep func(Object) bool
		if len(custom) > 0 {
			keep = func(o Object) bool { return o.workloadController() == nil }
		}
		for _, kind := range builtInWorkloads() {
			parts = append(parts, part{kind: kind, in: cache.Range{Term: kinds.TopLevel}, keep: keep})
		}
		for _, kind := range custom {
			parts = append(parts, part{kind: kinds.Of(kind), keep: keep, optional: true})
		}
		return parts, nil
	}}
}

// customWorkloads returns the custom kinds that control a pod or a ReplicaSet
// here that the caller may list. Where those are watched per namespace, only the configured
// namespaces and the named ones count, since any other is there only because someone asked for it.
func (c Cluster) customWorkloads(named []string) (found []cache.Kind) {
	for _, controlled := range []*kinds.Kind{kinds.Pod, kinds.ReplicaSet} {
		t, _ := c.table(controlled, "")
		// Namespaces that are watched on demand count even if the configured ones are forbidden.
		if t = cmp.Or(t, c.perNamespace(controlled)); t == nil {
			continue
		}
		c.read(cache.DistinctTermsChanged, controlled.GroupKind)
		asked := everywhere
		if t.PerNamespace() && !slices.Contains(named, "") {
			asked = asSet(slices.Concat(t.ConfiguredNamespaces(), named))
		}
		for name := range t.Suffixes(kinds.CustomControllerPrefix) {
			if kind := schema.ParseGroupKind(name); !slices.Contains(found, kind) &&
				c.listsAny(controlled, t, kinds.CustomControllerPrefix+name, asked) {
				found = append(found, kind)
			}
		}
	}
	return found
}

// confineWorkloads takes out of a scope's parts the custom workloads that only
// the pods of namespaces that the list does not name tell of.
func (l *List) confineWorkloads(c Cluster, parts []part) (kept []part) {
	if c.perNamespace(kinds.Pod) == nil && c.perNamespace(kinds.ReplicaSet) == nil {
		return parts
	}
	known := c.customWorkloads(l.namedNamespaces())
	for _, p := range parts {
		if p.optional && p.kind.Resource == "" {
			if !slices.Contains(known, p.kind.GroupKind) {
				continue
			}
			if !l.scope.anyKind {
				// The kind may run pods in only one of the named namespaces.
				p.keep = both(p.keep, Object.IsWorkload)
			}
		}
		kept = append(kept, p)
	}
	return kept
}

// watchControlled has the pods and ReplicaSets of some namespaces watched where those are
// watched one by one, since only they tell of custom workloads. It returns a gap until they are listed.
func (c Cluster) watchControlled(namespaces []string) (syncing *Gap) {
	for _, controlled := range []*kinds.Kind{kinds.Pod, kinds.ReplicaSet} {
		if len(namespaces) == 0 || c.perNamespace(controlled) == nil {
			continue
		}
		allowed, _ := c.listable(controlled, namespaces)
		for _, namespace := range allowed {
			_, gap := c.table(controlled, namespace)
			if gap != nil && gap.Reason == GapSyncing {
				syncing = gap
			}
		}
	}
	return syncing
}

// listsAny reports whether the caller may list some object that has a term, in the namespaces asked for.
func (c Cluster) listsAny(kind *kinds.Kind, t *cache.Table, term string, asked []string) bool {
	namespaces, _ := c.listable(kind, asked)
	for _, namespace := range namespaces {
		for range t.All(cache.Range{Term: term, Namespace: namespace}) {
			return true
		}
	}
	return false
}

// isWorkload reports whether a kind's objects in some namespaces are workloads.
func (c Cluster) isWorkload(kind cache.Kind, namespaces []string) bool {
	if builtIn := kinds.Lookup(kind); builtIn != nil {
		return builtIn.Workload
	}
	c.watchControlled(namespaces)
	return slices.Contains(c.customWorkloads(namespaces), kind)
}

// IsWorkload reports whether the object is of a kind that runs pods.
func (o Object) IsWorkload() bool {
	if o.Kind.Resource != "" || o.Kind == ClusterKind {
		return o.Kind.Workload
	}
	return o.Cluster.isWorkload(o.Kind.GroupKind, confine(nil, o.Namespace))
}

// workloadController returns the object's controller if that is a workload.
func (o Object) workloadController() *cache.Owner {
	owner := o.Controller()
	if owner == nil {
		return nil
	}
	// A pod or ReplicaSet is itself the proof that its custom controller is a workload.
	proves := (o.Kind == kinds.Pod || o.Kind == kinds.ReplicaSet) && kinds.Lookup(owner.GroupKind()) == nil
	if proves || o.Cluster.isWorkload(owner.GroupKind(), confine(nil, o.Namespace)) {
		return owner
	}
	return nil
}

// ControllingWorkload returns the workload that controls the object directly, or nil.
func (o Object) ControllingWorkload() (*Object, error) {
	if owner := o.workloadController(); owner != nil {
		return o.Owner(*owner)
	}
	return nil, nil
}

// Workload returns the topmost workload that controls the object, or nil. The
// way there may lead through objects that the caller may not get, but a refusal
// reads the same whether those exist or not.
func (o Object) Workload() (*Object, error) {
	c := o.Cluster
	c.v.spend(costList)
	refusal := func() error { return c.denied(o.Kind, "you may not get this object's workload").Err() }
	var top *Object
	for below, depth := o, 0; depth < maxControlDepth; depth++ {
		owner := below.workloadController()
		// A ReplicaSet runs only pods, so its own list of pods does not lead through another workload either.
		if owner == nil || below.Kind != kinds.Pod && owner.GroupKind() == kinds.ReplicaSet.GroupKind {
			break
		}
		kind := kinds.Of(owner.GroupKind())
		key := below.ownerKey(kind, *owner)
		above, gap := c.peek(kind, key, owner.UID)
		if above != nil {
			top, below = above, *above
			continue
		}
		if _, served := c.served(kind); served && !c.mayGet(kind, key) {
			return nil, refusal()
		}
		if gap != nil {
			// Whether the miss is an error is for follow to say.
			if _, err := below.Owner(*owner); err != nil {
				return nil, err
			}
		}
		break
	}
	if top != nil && !c.mayGet(top.Kind, *top.Key) {
		return nil, refusal()
	}
	return top, nil
}

// Controlled is the objects of a kind that o controls directly, such as a Deployment's ReplicaSets.
func (o Object) Controlled(kind *kinds.Kind) Scope {
	return o.edge("controlled "+kind.Kind, fixedParts(part{kind: kind, in: o.controlledRange()}))
}

func (o Object) controlledRange() cache.Range {
	return cache.Range{Term: cache.ControllerTerm(o.UID), Namespace: o.Namespace}
}

// controlledPods finds the pods below o, however many workloads lie between.
func (o Object) controlledPods(c Cluster) (parts []part, gaps []Gap) {
	below := slices.Clone(builtInWorkloads())
	if o.Kind.Resource == "" {
		for _, kind := range c.customWorkloads(confine(nil, o.Namespace)) {
			below = append(below, kinds.Of(kind))
		}
	}
	// An object has one controller, so only a loop through o can repeat one.
	for queue := []Object{o}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		in := parent.controlledRange()
		if parent.UID == o.UID || parent.leavesTrace() {
			if !c.v.spend(costList) {
				break
			}
			parts = append(parts, part{kind: kinds.Pod, in: in})
		}
		if parent.Kind == kinds.ReplicaSet {
			continue
		}
		for _, kind := range below {
			t, gap := c.table(kind, in.Namespace)
			if gap != nil && (kind == usualChild(parent.Kind) || kind.Resource == "" && gap.Reason == GapSyncing) {
				if gaps = append(gaps, *gap); t == nil && parent.UID == o.UID && o.Kind.Resource != "" {
					return nil, gaps // none of its pods is known, which is not to say that it has none
				}
			}
			if t == nil {
				continue
			}
			c.readRange(kind, in)
			for r := range t.All(in) {
				if r.UID != o.UID {
					queue = append(queue, Object{c, kind, r})
				}
			}
		}
	}
	return parts, gaps
}

// leavesTrace reports whether a workload that a walk passes may add to its cost
// and gaps: if the caller may list it, or pods that name it.
func (o Object) leavesTrace() bool {
	c := o.Cluster
	if c.mayList(o.Kind, o.Namespace) {
		return true
	}
	if !c.mayList(kinds.Pod, o.Namespace) {
		return false
	}
	t, _ := c.table(kinds.Pod, o.Namespace)
	c.readRange(kinds.Pod, o.controlledRange())
	return t != nil && t.CountUpTo(o.controlledRange(), 1) > 0
}

// usualChild returns the kind through which a workload runs its pods, or nil if it does so itself.
func usualChild(kind *kinds.Kind) *kinds.Kind {
	switch {
	case kind == kinds.CronJob:
		return kinds.Job
	case kind == kinds.Deployment || kind.Resource == "":
		return kinds.ReplicaSet
	default:
		return nil
	}
}
