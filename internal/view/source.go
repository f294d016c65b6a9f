package view

import (
	"iter"
	"math"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// source is one index range that a list draws on. A list's sources never
// overlap, and the caller may list all of each.
type source struct {
	cluster Cluster
	kind    *kinds.Kind
	// table is nil where the source is the cluster's own object.
	table *cache.Table
	in    cache.Range
	// except, which is sorted, names the namespaces of the range that are left to an alias of the cluster.
	except []string
	// keys, if not nil, are the only ones to look at, in order.
	keys []cache.Key
	// keep, if not nil, is what the index cannot answer.
	keep func(Object) bool
}

func (c Cluster) readRange(kind *kinds.Kind, in cache.Range) {
	c.v.read(func() cache.Topic { return cache.RangeTopic(c.Name(), kind.GroupKind, in) })
}

// topics yields what a change to any of the source's records touches.
func (s *source) topics(yield func(cache.Topic) bool) {
	if s.keys == nil {
		yield(cache.RangeTopic(s.cluster.Name(), s.kind.GroupKind, s.in))
	}
	for _, key := range s.keys {
		if !yield(cache.KeyTopic(s.cluster.Name(), s.kind.GroupKind, key)) {
			return
		}
	}
}

func (s *source) read() {
	if v := s.cluster.v; v.opts.Live {
		for topic := range s.topics {
			v.read(func() cache.Topic { return topic })
		}
	}
}

// exact reports whether the range holds the matches and nothing else, so that
// its stored count and totals are the source's.
func (s *source) exact() bool {
	return s.table != nil && s.keys == nil && s.keep == nil && len(s.except) == 0
}

// covers reports whether the source looks at r.
func (s *source) covers(r *cache.Record) bool {
	if s.fetched() && s.table.Get(*r.Key) != r {
		return false
	}
	_, named := slices.BinarySearchFunc(s.keys, *r.Key, cache.Key.Compare)
	return s.in.Holds(r) && !inSet(s.except, r.Namespace) && (s.keys == nil || named)
}

// candidates yields the records that the source looks at, as [cache.Table.Scan] does.
func (s *source) candidates(from *cache.Key, backward bool) iter.Seq[*cache.Record] {
	if s.table != nil && s.keys == nil {
		return s.skipExcepted(s.table.Scan(s.in, from, backward))
	}
	var records []*cache.Record
	if s.table == nil {
		records = append(records, s.cluster.Object().Record)
	}
	for _, key := range s.keys {
		if r := s.table.Get(key); r != nil && s.in.Holds(r) {
			records = append(records, r)
		}
	}
	if backward {
		slices.Reverse(records)
	}
	return s.skipExcepted(slices.Values(records))
}

func (s *source) skipExcepted(records iter.Seq[*cache.Record]) iter.Seq[*cache.Record] {
	if len(s.except) == 0 {
		return records
	}
	return func(yield func(*cache.Record) bool) {
		for r := range records {
			if inSet(s.except, r.Namespace) {
				s.cluster.v.spend(1)
			} else if !yield(r) {
				return
			}
		}
	}
}

// matches yields the objects of the records that match, until the budget ends.
func (s *source) matches(records iter.Seq[*cache.Record]) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		s.read()
		for r := range records {
			o := Object{s.cluster, s.kind, r}
			if !s.cluster.v.spend(1) || (s.keep == nil || s.keep(o)) && !yield(o) {
				return
			}
		}
	}
}

func (s *source) all() iter.Seq[Object] { return s.matches(s.candidates(nil, false)) }

// resolve narrows the source to the keys of its matches.
func (s *source) resolve() {
	if s.table == nil {
		return
	}
	keys := []cache.Key{}
	for o := range s.all() {
		keys = append(keys, *o.Key)
	}
	s.keys, s.keep = keys, nil
}

func (s *source) count() (n int) {
	if s.exact() {
		s.read()
		return s.countUpTo(s.in, math.MaxInt)
	}
	for range s.all() {
		n++
	}
	return n
}

// countUpTo counts a range of the source's table, and pays for the runs that this visits.
func (s *source) countUpTo(in cache.Range, limit int) int {
	if s.cluster.v.Stopped() {
		return 0
	}
	n, runs := s.table.CountRuns(in, limit)
	s.cluster.v.spend(runs)
	return n
}

// totals adds up a source of pods or nodes.
func (s *source) totals() (sum cache.Totals) {
	if s.exact() {
		if stored, ok := s.table.Totals(s.in); ok {
			s.read()
			return stored
		}
	}
	for o := range s.all() {
		sum = sum.Add(cache.TotalsOf(o.Record, s.table.Samples.Of(o.Record)))
	}
	return sum
}
