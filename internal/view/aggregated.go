package view

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// The server behind an aggregated API may show each user other objects, whatever
// a SubjectAccessReview says. So the cache, which holds what the gateway was
// shown, serves such a kind only to callers who may do everything in the cluster.
// For others this file takes its place, with tables that are fetched in their name.

const metricsGroup = "metrics.k8s.io"

// origin returns which server answers for a kind. It is unknown for a custom
// kind that discovery does not list, whose table may be left from when it did.
func (c Cluster) origin(kind *kinds.Kind) cache.Origin {
	if kind.Resource != "" {
		if c.data.Catalog == nil {
			return cache.OriginLocal
		}
		return c.data.Catalog.Kinds[kind.GroupKind].Origin
	}
	if served, ok := c.served(kind); ok {
		return served.Origin
	}
	return cache.OriginUnknown
}

// needsEveryRight reports whether the cache may show a kind only to a caller who may do everything.
func (c Cluster) needsEveryRight(kind *kinds.Kind) bool {
	return !c.v.Caller().Local() && c.origin(kind) != cache.OriginLocal && kind.Group != metricsGroup
}

func (c Cluster) everyRight() access.Question {
	return access.Question{Cluster: c.Name(), Verb: "*", Resource: schema.GroupResource{Group: "*", Resource: "*"}}
}

// bypassesCache reports whether the caller must not be shown a kind from the cache.
func (c Cluster) bypassesCache(kind *kinds.Kind) bool {
	return c.needsEveryRight(kind) && !c.v.opts.Rights.Allows(c.everyRight(), cache.Key{})
}

// isFetched reports whether a kind bypasses the cache, and discovery says where to fetch it.
// One that it does not list is still asked for, which has discovery look again.
func (c Cluster) isFetched(kind *kinds.Kind) bool {
	if !c.bypassesCache(kind) {
		return false
	}
	_, listed := c.served(kind)
	return listed
}

// tableWith is [Cluster.table] for one object.
func (c Cluster) tableWith(kind *kinds.Kind, key cache.Key) (*cache.Table, *Gap) {
	if !c.isFetched(kind) {
		return c.table(kind, key.Namespace)
	}
	if served, _ := c.served(kind); key.Name == "" || served.Namespaced != (key.Namespace != "") {
		return nil, nil // No object has such a key, and a request for it would mean something else.
	}
	return c.fetch(kind, key)
}

// fetch returns the objects that the cluster shows the caller: one, or
// without a name those of a namespace, or without that too all of the kind.
func (c Cluster) fetch(kind *kinds.Kind, key cache.Key) (*cache.Table, *Gap) {
	name, fetcher := kindName(kind.GroupKind), c.v.opts.Rights.Fetcher()
	served, listed := c.served(kind)
	if !served.Namespaced {
		key.Namespace = ""
	}
	switch {
	case !listed:
		_, gap := c.cachedTable(kind, key.Namespace)
		return nil, cmp.Or(gap, c.gap(GapSyncing, "discovery does not list the kind %s just now", name))
	case key.Name == "" && !c.mayList(kind, key.Namespace), key.Name != "" && !c.mayGet(kind, key):
		return nil, c.denied(kind, "you may not read these "+name+" objects")
	case fetcher == nil:
		return nil, c.withheld(kind)
	}
	// Like usage history, what is fetched is in no log, so a stream that resumes must take it for changed.
	c.v.read(func() cache.Topic { return cache.HistoryTopic(c.Name()) })
	t, err := fetcher.Fetch(c.target(kind, key))
	if err == nil {
		return t, nil
	}
	reason := GapFailed
	if code.Of(err) == code.Forbidden {
		reason = GapForbidden
	}
	return nil, c.gap(reason, "%s objects cannot be read in your name: %v", name, err)
}

func (c Cluster) target(kind *kinds.Kind, key cache.Key) access.Target {
	served, _ := c.served(kind)
	return access.Target{Cluster: c.Name(), Kind: kind.WithVersion(served.Version), Resource: served.Resource, Key: key}
}

// withheld is the gap of a kind that can be neither shown from the cache nor fetched.
func (c Cluster) withheld(kind *kinds.Kind) *Gap {
	why := " objects come from an aggregated API, which may show each user others"
	if c.origin(kind) == cache.OriginUnknown {
		why = " objects may come from an aggregated API, since the gateway cannot list APIServices"
	}
	return c.denied(kind, kindName(kind.GroupKind)+why+": without impersonation, only those who may do everything in the cluster see them")
}

// startFetches starts the fetches that a list's parts will need, so that they do not take turns.
func (l *List) startFetches(c Cluster, p part) {
	fetcher := l.v.opts.Rights.Fetcher()
	if fetcher == nil || !c.isFetched(p.kind) {
		return
	}
	if asked, _ := l.namespacesOf(c, p); len(asked) > 0 {
		allowed, _ := c.listable(p.kind, asked)
		for _, namespace := range allowed {
			fetcher.Start(c.target(p.kind, cache.Key{Namespace: namespace}))
		}
	}
}

// fetched reports whether the source's records are in no log, and differ from the cache's.
func (s *source) fetched() bool { return s.table != nil && s.table.Detached() }

func (l *List) hasFetched() bool {
	return slices.ContainsFunc(l.sources, func(s source) bool { return s.fetched() })
}

// fetchedRecord is [List.Current] for a kind that bypasses the cache.
func (l *List) fetchedRecord(ref Ref) *cache.Record {
	for i := range l.sources {
		if s := &l.sources[i]; s.fetched() && s.cluster.Name() == ref.Cluster && s.kind.GroupKind == ref.Kind {
			if r := s.table.Get(ref.Key); r != nil {
				return r
			}
		}
	}
	return nil
}
