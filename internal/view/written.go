package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// AnyUID is [Write.Deleted] where the API server names no UID.
const AnyUID = "*"

// Write is an accepted write to one object, in the API server's own terms, so
// that it means the same to every replica whichever of them watches.
type Write struct {
	Ref
	// Version is the resourceVersion that the write left. A deletion may have none.
	Version string
	// Deleted is the UID of the object, if the write was to delete it.
	Deleted string
	// Before is a resourceVersion from before a deletion, if one is known. In a
	// table that has not come that far, the object may be missing for being too new.
	Before string
}

// Shows reports whether the view is from after a write. The error is why that
// cannot be told; one that is FORBIDDEN means that the view would never show the
// write, and does not depend on the object.
func (v *View) Shows(w Write) (bool, error) {
	c, ok := v.Cluster(w.Cluster)
	if !ok || !v.spend(costList) {
		return false, v.Err()
	}
	t, gap := c.tableOf(kinds.Of(w.Kind), w.Key)
	switch {
	case t != nil:
		return w.shownBy(t) && !w.awaitedByAliasOf(c), nil
	case gap.Reason == GapNotServed:
		return w.Deleted != "", nil
	default:
		return false, gap.Err()
	}
}

// tableOf returns the table that would show the caller an object, or else why there is none.
func (c Cluster) tableOf(kind *kinds.Kind, key cache.Key) (*cache.Table, *Gap) {
	// Rights in a namespace must not pass for rights to a kind that has none.
	if served, ok := c.served(kind); ok && !served.Namespaced && key.Namespace != "" {
		return nil, c.gap(GapForbidden, "a %s has no namespace", kindName(kind.GroupKind))
	}
	if !c.mayGet(kind, key) && !c.mayList(kind, key.Namespace) {
		return nil, c.denied(kind, "you may not get this "+kindName(kind.GroupKind))
	}
	if c.bypassesCache(kind) {
		return nil, c.gap(GapForbidden, "%s objects are not shown from the cache", kindName(kind.GroupKind))
	}
	return c.table(kind, key.Namespace)
}

// awaitedByAliasOf reports whether another name of the cluster's server follows the object and has
// yet to show the write. A list over both may take the object from there.
func (w Write) awaitedByAliasOf(c Cluster) bool {
	return slices.ContainsFunc(c.v.snapshot.Clusters, func(data *cache.Cluster) bool {
		other := Cluster{c.v, data}
		if other == c || !other.isAliasOf(c) {
			return false
		}
		t, gap := other.tableAsIs(kinds.Of(w.Kind), w.Namespace)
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

// NotBefore reports whether a resourceVersion is known to be another of its kind, or later.
func NotBefore(version, other string) bool {
	// An aggregated API need not number its versions.
	order, err := resourceversion.CompareResourceVersion(version, other)
	return version == other || err == nil && order > 0
}
