package listing

import (
	"iter"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// The methods in this file let a stream track a list one object at a time.
// None of them records a topic on the list's own view.

// Selection is what a list asks for, apart from any view. That of a root
// field keeps no snapshot alive.
type Selection struct {
	scope scopes.Scope
	query *filters.Query
}

// Selection returns what the list asks for.
func (l *List) Selection() Selection { return Selection{l.Scope, l.query} }

// In returns the selection's matches in a view. The result cannot be paged.
func (s Selection) In(v *view.View) *List {
	return &List{Plan: planner.New(v, s.scope, &s.query.Conditions), query: s.query}
}

// Topics returns the topics that a change to any of the list's candidates touches.
func (l *List) Topics() (topics []cache.Topic) {
	for i := range l.Ranges {
		topics = slices.AppendSeq(topics, l.Ranges[i].Topics)
	}
	return topics
}

// Aliases returns the clusters whose part of the list depends on the state of other clusters.
func (l *List) Aliases() (names []string) {
	for _, c := range slices.Concat(l.AliasSets...) {
		names = append(names, c.Name())
	}
	return names
}

// Within yields those of a cluster's changes whose record is, or was, one of the list's candidates.
func (l *List) Within(cluster string, changes []cache.Change) iter.Seq[cache.Change] {
	var ranges []*view.Range
	for i := range l.Ranges {
		if r := &l.Ranges[i]; r.Cluster.Name() == cluster {
			ranges = append(ranges, r)
		}
	}
	return func(yield func(cache.Change) bool) {
		for _, c := range changes {
			covered := slices.ContainsFunc(ranges, func(r *view.Range) bool {
				return r.Kind.GroupKind == c.Kind && (c.New != nil && r.Covers(c.New) || c.Old != nil && r.Covers(c.Old))
			})
			if covered && !yield(c) {
				return
			}
		}
	}
}

// Candidates yields the records that the index cannot rule out, in the clusters that pass a test.
func (l *List) Candidates(includes func(cluster string) bool) iter.Seq2[view.Ref, *cache.Record] {
	return func(yield func(view.Ref, *cache.Record) bool) {
		for i := range l.Ranges {
			r := &l.Ranges[i]
			if !includes(r.Cluster.Name()) {
				continue
			}
			for ref, record := range r.Candidates {
				if !yield(ref, record) {
					return
				}
			}
		}
	}
}

// Current returns the record that ref names now, whether it matches or not, or nil if there is none.
func (l *List) Current(ref view.Ref) *cache.Record { return l.View.Current(ref, l.Ranges) }

// Matches reports whether a record, which may be nil or an old version, belongs in
// the list. Anything else that the filter reads, it reads through v.
func (l *List) Matches(v *view.View, ref view.Ref, record *cache.Record) bool {
	if record == nil {
		return false
	}
	for i := range l.Ranges {
		if r := &l.Ranges[i]; r.Holds(ref.Cluster, ref.Kind) && r.Covers(record) {
			return r.Matches(v, record)
		}
	}
	return false
}
