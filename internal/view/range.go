package view

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
)

// Range is an index range of one table, all of which the caller may list. Its
// exported fields and its methods can only select within what its [Grant] allows.
type Range struct {
	Cluster Cluster
	Kind    *kinds.Kind
	// Term, if set, selects the records that have this index term.
	Term string
	// Keys, if not nil, are the only keys to look at. They must be sorted.
	Keys []cache.Key
	// Keep, if not nil, tests what the index cannot answer.
	Keep func(Object) bool

	// table is nil for the cluster's own object, and if the range is not available.
	table     *cache.Table
	namespace string
	// except, which is sorted, names namespaces to skip.
	except []string
}

// Range returns the range that holds only [Cluster.Object]. Every caller may list clusters.
func (c Cluster) Range() Range {
	c.read(cache.ClusterStatusChanged, cache.Kind{}) // The object is made from the status.
	return Range{Cluster: c, Kind: ClusterKind}
}

// Available reports whether the range can be read. It cannot while its table is syncing or forbidden.
func (r *Range) Available() bool { return r.table != nil || r.Kind == ClusterKind }

// Namespace returns the range's namespace, or the empty string if it covers all of them.
func (r *Range) Namespace() string { return r.namespace }

// NarrowTo restricts a range of all namespaces to one. Any other range stays as it is.
func (r *Range) NarrowTo(namespace string) { r.namespace = cmp.Or(r.namespace, namespace) }

// Skip leaves out a sorted set of namespaces.
func (r *Range) Skip(namespaces []string) { r.except = namespaces }

// Fetched reports whether the records come from an aggregated API, and so are in no change log.
func (r *Range) Fetched() bool { return r.table != nil && r.table.Detached() }

// Exact reports whether the index selects the matches and nothing else, so that
// its stored count and totals apply.
func (r *Range) Exact() bool {
	return r.table != nil && r.Keys == nil && r.Keep == nil && len(r.except) == 0
}

func (r *Range) index() cache.Range { return cache.Range{Term: r.Term, Namespace: r.namespace} }

// Topics yields the topics that a change to any of the range's records touches.
func (r *Range) Topics(yield func(cache.Topic) bool) {
	if r.Keys == nil {
		yield(cache.RangeTopic(r.Cluster.Name(), r.Kind.GroupKind, r.index()))
	}
	for _, key := range r.Keys {
		if !yield(cache.KeyTopic(r.Cluster.Name(), r.Kind.GroupKind, key)) {
			return
		}
	}
}

func (r *Range) read() {
	if v := r.Cluster.v; v.opts.Live {
		for topic := range r.Topics {
			v.read(func() cache.Topic { return topic })
		}
	}
}

// All yields the matches in key order, until the budget runs out.
func (r *Range) All() iter.Seq[Object] { return r.Scan(nil, false) }

// Scan is All in either direction. Given from, it may skip the keys before that one.
func (r *Range) Scan(from *cache.Key, backward bool) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		r.read()
		for record := range r.candidates(from, backward) {
			o := Object{r.Cluster, r.Kind, record}
			if !r.Cluster.v.Spend(1) || (r.Keep == nil || r.Keep(o)) && !yield(o) {
				return
			}
		}
	}
}

// candidates yields the records that the index selects, before Keep is applied.
func (r *Range) candidates(from *cache.Key, backward bool) iter.Seq[*cache.Record] {
	if r.table != nil && r.Keys == nil {
		return r.skipExcepted(r.table.Scan(r.index(), from, backward))
	}
	if r.Kind == ClusterKind {
		return slices.Values([]*cache.Record{r.Cluster.Object().Record})
	}
	var records []*cache.Record
	for _, key := range r.Keys {
		if record := r.table.Get(key); record != nil && r.index().Holds(record) {
			records = append(records, record)
		}
	}
	if backward {
		slices.Reverse(records)
	}
	return r.skipExcepted(slices.Values(records))
}

func (r *Range) skipExcepted(records iter.Seq[*cache.Record]) iter.Seq[*cache.Record] {
	if len(r.except) == 0 {
		return records
	}
	return func(yield func(*cache.Record) bool) {
		for record := range records {
			if sorted.Has(r.except, record.Namespace) {
				r.Cluster.v.Spend(1)
			} else if !yield(record) {
				return
			}
		}
	}
}

// Covers reports whether the index selects a record, which may be an old version.
func (r *Range) Covers(record *cache.Record) bool {
	if r.Fetched() && r.table.Get(*record.Key) != record {
		return false
	}
	_, named := slices.BinarySearchFunc(r.Keys, *record.Key, cache.Key.Compare)
	return r.index().Holds(record) && !sorted.Has(r.except, record.Namespace) && (r.Keys == nil || named)
}

// Materialize scans the range once, and replaces Keep with the keys of the matches.
func (r *Range) Materialize() {
	if r.table == nil {
		return
	}
	keys := []cache.Key{}
	for o := range r.All() {
		keys = append(keys, *o.Key)
	}
	r.Keys, r.Keep = keys, nil
}

// Count returns the number of matches.
func (r *Range) Count() (n int) {
	if r.Exact() {
		r.read()
		return r.CountTerm(r.Term, math.MaxInt)
	}
	for range r.All() {
		n++
	}
	return n
}

// CountTerm counts, up to about limit, the records in the range's namespace that
// have a term. It costs one unit for each run of the index that it visits.
func (r *Range) CountTerm(term string, limit int) int {
	if r.Cluster.v.Stopped() {
		return 0
	}
	n, runs := r.table.CountRuns(cache.Range{Term: term, Namespace: r.namespace}, limit)
	r.Cluster.v.Spend(runs)
	return n
}

// Estimate returns an upper bound of the number of matches, counting no further than about limit.
// It is for sizing buffers and choosing plans: it costs nothing and records no topic.
func (r *Range) Estimate(limit int) int {
	if r.table == nil || r.Keys != nil {
		return max(1, len(r.Keys))
	}
	return r.table.CountUpTo(r.index(), limit)
}
