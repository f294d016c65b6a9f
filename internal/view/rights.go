package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// everywhere is the list of namespaces that means all of them. It must not be changed.
var everywhere = []string{""}

// Caller returns whom the view reads for.
func (v *View) Caller() *access.Caller { return v.opts.Rights.Caller() }

// RightsTrouble returns why some question about the caller's rights in a cluster got no verdict, or nil.
func (v *View) RightsTrouble(cluster string) error { return v.opts.Rights.Err(cluster) }

// Can returns a cluster's verdict on whether the caller may do something.
func (v *View) Can(q access.Question, key cache.Key) (bool, error) {
	if _, ok := v.Cluster(q.Cluster); !ok {
		return false, cmp.Or(v.ClustersUnread(), BadInput("there is no cluster %.100q", q.Cluster))
	}
	v.spend(costItem)
	return v.opts.Rights.Check(q, key)
}

// Can returns the cluster's verdict on whether the caller may do something to the object.
func (o Object) Can(verb, subresource string) (bool, error) {
	q := o.Cluster.question(verb, o.Kind)
	q.Subresource = subresource
	return o.View().Can(q, *o.Key)
}

func (c Cluster) question(verb string, kind *kinds.Kind) access.Question {
	served, ok := c.served(kind)
	if !ok {
		// Its plural is not known, so only a rule for the whole group can be said to cover it.
		served.Resource = "*"
	}
	return access.Question{Cluster: c.Name(), Verb: verb, Resource: schema.GroupResource{Group: kind.Group, Resource: served.Resource}}
}

func (c Cluster) mayGet(kind *kinds.Kind, key cache.Key) bool {
	return c.v.opts.Rights.Allows(c.question("get", kind), key)
}

func (c Cluster) mayList(kind *kinds.Kind, namespace string) bool {
	key := cache.Key{Namespace: namespace}
	return c.v.opts.Rights.Allows(c.question("list", kind), key) &&
		(!c.v.opts.Live || c.v.opts.Rights.Allows(c.question("watch", kind), key))
}

// mayMeasure reports whether the caller may see the usage of a namespace's
// pods, or of nodes; or with a name, that of the one object.
func (c Cluster) mayMeasure(kind *kinds.Kind, key cache.Key) bool {
	q := c.question("list", kind)
	q.Resource.Group = metricsGroup
	if c.v.opts.Rights.Allows(q, cache.Key{Namespace: key.Namespace}) {
		return true
	}
	q.Verb = "get"
	return key.Name != "" && c.v.opts.Rights.Allows(q, key)
}

// expectList starts on the questions that listing a kind in these namespaces will ask.
func (c Cluster) expectList(kind *kinds.Kind, namespaces []string) {
	c.v.opts.Rights.Prefetch(c.question("list", kind), namespaces)
	if c.v.opts.Live {
		c.v.opts.Rights.Prefetch(c.question("watch", kind), namespaces)
	}
}

// expect starts on the questions of a list over several clusters or kinds, given
// each cluster's parts, so that it waits for two rounds of reviews and not two for each.
// It then starts the list's fetches.
func (l *List) expect(parts [][]part) {
	if l.v.Caller().Local() {
		return
	}
	each := func(visit func(Cluster, part)) {
		for i, c := range l.clusters {
			for _, p := range parts[i] {
				if p.kind != ClusterKind && l.matcher.filter.allowsKind(p.kind.GroupKind) {
					visit(c, p)
				}
			}
		}
	}
	defer each(l.startFetches)
	if l.scope.cluster != "" || len(parts) == 1 && len(parts[0]) == 1 {
		return
	}
	each(func(c Cluster, p part) {
		l.expectPart(c, p, everywhere)
		if c.needsEveryRight(p.kind) {
			l.v.opts.Rights.Prefetch(c.everyRight(), everywhere)
		}
	})
	each(func(c Cluster, p part) {
		if served, _ := c.served(p.kind); !served.Namespaced || c.mayList(p.kind, "") {
			return
		}
		namespaces, _ := l.namespacesOf(c, p)
		if slices.Equal(namespaces, everywhere) {
			namespaces = l.v.opts.Rights.Candidates(c.Name())
		}
		l.expectPart(c, p, namespaces)
	})
}

// expectPart is [Cluster.expectList] for a part's kind, and for those by which the list judges it.
func (l *List) expectPart(c Cluster, p part, namespaces []string) {
	c.expectList(p.kind, namespaces)
	if !p.kind.Workload || !l.picksByHealth() {
		return
	}
	c.expectList(kinds.Pod, namespaces)
	c.expectList(kinds.Event, namespaces)
	if p.kind == kinds.CronJob {
		c.expectList(kinds.Job, namespaces)
	}
}

// listable narrows the namespaces asked for to those in which the caller may
// list the kind, and returns a gap if that loses any.
func (c Cluster) listable(kind *kinds.Kind, asked []string) ([]string, *Gap) {
	if c.mayList(kind, "") {
		return asked, nil
	}
	var allowed []string
	all := true
	if served, _ := c.served(kind); served.Namespaced {
		if allowed = asked; slices.Equal(asked, everywhere) {
			allowed, all = c.v.opts.Rights.Namespaces(c.question("list", kind))
		} else if len(asked) > 1 {
			c.expectList(kind, asked)
		}
		allowed = slices.DeleteFunc(slices.Clone(allowed), func(namespace string) bool { return !c.mayList(kind, namespace) })
	}
	switch {
	case slices.Equal(allowed, asked):
		return allowed, nil
	case !all:
		return allowed, c.denied(kind, "you may not list "+kindName(kind.GroupKind)+" objects in all namespaces, "+
			"and the gateway cannot read the role bindings to find yours: name them in the filter")
	case len(allowed) > 0:
		return allowed, c.denied(kind, "you may list "+kindName(kind.GroupKind)+" objects only in some namespaces")
	case c.v.opts.Live:
		return nil, c.denied(kind, "you may not list and watch these "+kindName(kind.GroupKind)+" objects")
	default:
		return nil, c.denied(kind, "you may not list these "+kindName(kind.GroupKind)+" objects")
	}
}

// denied returns the gap of a refusal, which need not be a verdict.
func (c Cluster) denied(kind *kinds.Kind, refusal string) *Gap {
	status, trouble := c.status(), c.v.opts.Rights.Err(c.Name())
	_, served := c.served(kind)
	switch {
	case status.State == cache.Unreachable:
		return c.stateGap()
	case !served && status.Catalog != nil && status.Catalog.FailedGroups[kind.Group] == "":
		return c.gap(GapNotServed, "the cluster does not serve the kind %q", kind.GroupKind)
	case trouble == nil:
		return &Gap{Cluster: c.Name(), Reason: GapForbidden, Message: refusal}
	case status.State == cache.Stale:
		return c.gap(GapForbidden, "%v", trouble)
	default:
		return c.gap(GapFailed, "%v", trouble)
	}
}

// detail returns a message from the fleet to an admin, and to anyone else only
// its gist: the message may name hosts, files and the gateway's own user.
func (c Cluster) detail(message, gist string) string {
	if message == "" || c.v.Caller().Admin {
		return message
	}
	return gist
}
