package listing

import (
	"iter"
	"slices"
	"sort"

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
	ranges := l.rangesIn(cluster)
	return func(yield func(cache.Change) bool) {
		for _, c := range changes {
			covered := slices.ContainsFunc(ranges, func(r view.Range) bool {
				return r.Kind.GroupKind == c.Kind && (c.New != nil && r.Covers(c.New) || c.Old != nil && r.Covers(c.Old))
			})
			if covered && !yield(c) {
				return
			}
		}
	}
}

// rangesIn returns the ranges of one cluster.
func (l *List) rangesIn(cluster string) []view.Range {
	start := sort.Search(len(l.Ranges), func(i int) bool { return l.Ranges[i].Cluster.Name() >= cluster })
	rest := l.Ranges[start:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Cluster.Name() > cluster })]
}

// Records is some of a list's records, with their names.
type Records = iter.Seq2[view.Ref, *cache.Record]

// Candidates yields the records in a cluster that the index cannot rule out.
func (l *List) Candidates(cluster string) Records {
	ranges := l.rangesIn(cluster)
	return recordsOf(ranges, func(i int) iter.Seq[*cache.Record] { return ranges[i].Candidates() })
}

func recordsOf(ranges []view.Range, in func(i int) iter.Seq[*cache.Record]) Records {
	return func(yield func(view.Ref, *cache.Record) bool) {
		for i := range ranges {
			for record := range in(i) {
				if !yield(ranges[i].RefOf(record), record) {
					return
				}
			}
		}
	}
}

// FiltersByColumns reports whether [List.Select] can read a cluster's matches from columns.
func (l *List) FiltersByColumns(cluster string) bool {
	return slices.ContainsFunc(l.rangesIn(cluster), func(r view.Range) bool { return r.FiltersByColumns() })
}

// Select returns the matches in a cluster, and an object behind each gap that unknown
// results leave there. Anything else that the filter reads, it reads through v.
func (l *List) Select(v *view.View, cluster string) (_ Records, unknown []view.Undecided) {
	ranges := l.rangesIn(cluster)
	matches := make([][]*cache.Record, len(ranges))
	for i := range ranges {
		var first *view.Undecided
		matches[i], first = ranges[i].Select(v)
		if first != nil {
			unknown = append(unknown, *first)
		}
	}
	return recordsOf(ranges, func(i int) iter.Seq[*cache.Record] { return slices.Values(matches[i]) }), unknown
}

// Current returns the record that ref names now, whether it matches or not, or nil if there is none.
func (l *List) Current(ref view.Ref) *cache.Record {
	return l.View.Current(ref, l.rangesIn(ref.Cluster))
}

// Matches reports whether a record, which may be nil or an old version, belongs in the list and, if
// that is unknown, the gap behind it. Anything else that the filter reads, it reads through v.
func (l *List) Matches(v *view.View, ref view.Ref, record *cache.Record) (bool, *view.Gap) {
	if record == nil {
		return false, nil
	}
	ranges := l.rangesIn(ref.Cluster)
	for i := range ranges {
		if r := &ranges[i]; r.Holds(ref.Cluster, ref.Kind) && r.Covers(record) {
			return r.Matches(v, record)
		}
	}
	return false, nil
}
