package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// AnyUID is [Write.Deleted] where the API server names no UID.
const AnyUID = "*"

// Write is an accepted write to one object. It is stated in the API server's
// terms, so it means the same to every replica, whichever of them watches.
type Write struct {
	Ref
	// Version is the resourceVersion after the write. A deletion may have none.
	Version string
	// Deleted is the UID of the object, if the write deleted it.
	Deleted string
	// Before is a resourceVersion from before a deletion, if one is known. A table
	// that has not reached it may lack the object only because that is too new.
	Before string
}

// Shows reports whether the view includes a write. The error says why that cannot be
// decided. FORBIDDEN means that the view would never show the write, whatever the object.
func (v *View) Shows(w Write) (bool, error) {
	c, ok := v.Cluster(w.Cluster)
	if !ok || !v.Spend(CostSeek) {
		return false, v.Err()
	}
	t, gap := c.tableShowing(kinds.Of(w.Kind), w.Key)
	switch {
	case t != nil:
		return w.shownBy(t) && !w.pendingInAliasOf(c), nil
	case gap.Reason == GapNotServed:
		return w.Deleted != "", nil
	default:
		return false, gap.Err()
	}
}

// tableShowing returns the table that would show the caller an object, or else why there is none.
func (c Cluster) tableShowing(kind *kinds.Kind, key cache.Key) (*cache.Table, *Gap) {
	// Rights in a namespace must not count as rights to a cluster-scoped kind.
	if served, ok := c.Served(kind); ok && !served.Namespaced && key.Namespace != "" {
		return nil, c.gap(GapForbidden, "a %s has no namespace", kinds.NameOf(kind.GroupKind))
	}
	if !c.mayGet(kind, key) && !c.MayList(kind, key.Namespace) {
		return nil, c.denied(kind, "you may not get this "+kinds.NameOf(kind.GroupKind))
	}
	if c.bypassesCache(kind) {
		return nil, c.gap(GapForbidden, "%s objects are not shown from the cache", kinds.NameOf(kind.GroupKind))
	}
	return c.table(kind, key.Namespace)
}

// pendingInAliasOf reports whether an alias of the cluster watches the object and does
// not show the write yet. A list over both may take the object from the alias.
func (w Write) pendingInAliasOf(c Cluster) bool {
	return slices.ContainsFunc(c.v.snapshot.Clusters, func(data *cache.Cluster) bool {
		other := Cluster{c.v, data}
		if other == c || !other.isAliasOf(c) {
			return false
		}
		t, gap := other.tableWithoutDemand(kinds.Of(w.Kind), w.Namespace)
		return gap == nil && !w.shownBy(t)
	})
}

// shownBy looks at the record as well as the checkpoint, which may be one change behind.
func (w Write) shownBy(t *cache.Table) bool {
	r, reached := t.Get(w.Key), t.Checkpoint.Reached(w.Namespace)
	if w.Version != "" && (NotBefore(reached, w.Version) || r != nil && NotBefore(r.ResourceVersion, w.Version)) {
		return true
	}
	if w.Deleted == "" || r != nil && (r.UID == w.Deleted || w.Deleted == AnyUID) {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(reached, w.Before)
	return err != nil || order >= 0
}

// NotBefore reports whether a resourceVersion is known to equal or follow another of the same kind.
func NotBefore(version, other string) bool {
	// An aggregated API need not number its versions.
	order, err := resourceversion.CompareResourceVersion(version, other)
	return version == other || err == nil && order > 0
}
