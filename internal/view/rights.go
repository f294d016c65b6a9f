package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// everywhere is the list of namespaces that means all of them. It must not be changed.
var everywhere = []string{""}

func (c Cluster) question(verb string, kind *kinds.Kind) access.Question {
	served, _ := c.served(kind)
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

// mayMeasure reports whether the caller may see the usage of a namespace's pods, or of nodes.
func (c Cluster) mayMeasure(kind *kinds.Kind, namespace string) bool {
	q := c.question("list", kind)
	q.Resource.Group = "metrics.k8s.io"
	return c.v.opts.Rights.Allows(q, cache.Key{Namespace: namespace})
}

// listable narrows the namespaces asked for to those in which the caller may
// list the kind, and returns a gap if that loses any.
func (c Cluster) listable(kind *kinds.Kind, asked []string) ([]string, *Gap) {
	if c.mayList(kind, "") {
		return asked, nil
	}
	if served, _ := c.served(kind); !served.Namespaced {
		return nil, c.gap(GapForbidden, "you may not list %s objects", kind.GroupKind)
	}
	candidates := asked
	if slices.Equal(asked, everywhere) {
		candidates = c.v.opts.Rights.Namespaces(c.question("list", kind))
	}
	allowed := slices.DeleteFunc(slices.Clone(candidates), func(namespace string) bool { return !c.mayList(kind, namespace) })
	if slices.Equal(allowed, asked) {
		return allowed, nil
	}
	return allowed, c.gap(GapForbidden, "you may not list %s objects in every namespace asked for", kind.GroupKind)
}
