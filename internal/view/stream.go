package view

import (
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// A change stream tracks a list one record at a time, including records that have left it.
// The methods here return bare records for that bookkeeping. They record no topic and count
// no work. A record can be shown to the caller only through Recall, which checks their rights.

// Recall returns the object of a record that a stream tracks, such as the last state
// of a deleted object, so that its edges are read through this view.
// It returns nil if the cluster is gone or the caller may no longer list the object.
func (v *View) Recall(ref Ref, record *cache.Record) *Object {
	c := Cluster{v, v.snapshot.Cluster(ref.Cluster)}
	if c.data == nil {
		return nil
	}
	if ref.Kind == ClusterKind.GroupKind {
		return new(c.Object())
	}
	kind := kinds.Of(ref.Kind)
	if !c.MayListIn(kind, ref.Namespace) {
		return nil
	}
	return &Object{c, kind, record}
}

// Position returns the end of the cluster's change log.
func (c Cluster) Position() cache.Position { return c.data.Position }

// ChangesSince returns the cluster's changes after a position. If the log no longer
// reaches back to it, or the caller's rights may have changed since, ok is false.
func (c Cluster) ChangesSince(from cache.Position) (changes []cache.Change, ok bool) {
	changes, ok = c.data.Since(from)
	if !ok || !c.v.Caller().Local() && slices.ContainsFunc(changes, access.ChangesRights) {
		return nil, false
	}
	return changes, true
}

// Holds reports whether the range is of this cluster and kind.
func (r *Range) Holds(cluster string, kind cache.Kind) bool {
	return r.Cluster.Name() == cluster && r.Kind.GroupKind == kind
}

// Candidates yields the records that the index selects, whether they match or not.
func (r *Range) Candidates(yield func(Ref, *cache.Record) bool) {
	for record := range r.candidates(nil, false) {
		if !yield(Object{r.Cluster, r.Kind, record}.Ref(), record) {
			return
		}
	}
}

// Matches reports whether a record that the range covers is a match. Anything else that the test reads, it reads through v.
func (r *Range) Matches(v *View, record *cache.Record) bool {
	return holds(r.where, Object{Cluster{v, r.Cluster.data}, r.Kind, record})
}

// Current returns the record that ref names now, or nil if there is none.
// A kind that bypasses the cache is looked up in the ranges, which hold what was fetched.
func (v *View) Current(ref Ref, ranges []Range) *cache.Record {
	data := v.snapshot.Cluster(ref.Cluster)
	switch {
	case data == nil:
	case ref.Kind == ClusterKind.GroupKind:
		return Cluster{New(v.snapshot, Options{}), data}.Object().Record
	case !v.Caller().Local() && (Cluster{v, data}).bypassesCache(kinds.Of(ref.Kind)):
		for i := range ranges {
			if r := &ranges[i]; r.Fetched() && r.Holds(ref.Cluster, ref.Kind) && r.table.Get(ref.Key) != nil {
				return r.table.Get(ref.Key)
			}
		}
	default:
		if t := data.Table(ref.Kind); t != nil {
			return t.Get(ref.Key)
		}
	}
	return nil
}

// Gone reports whether the lack of a record means that the object does not
// exist, and not only that the gateway no longer sees it.
func (v *View) Gone(ref Ref) bool {
	data := v.snapshot.Cluster(ref.Cluster)
	if data == nil {
		return ref.Kind == ClusterKind.GroupKind
	}
	t := data.Table(ref.Kind)
	if t == nil {
		return false
	}
	state := t.In(ref.Namespace).State
	return state != cache.TableSyncing && state != cache.TableForbidden
}
