package view

import (
	"iter"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// The methods in this file let a stream keep track of a list one object at a
// time. None of them notes a read on the list's own view.

// Topics returns what a change to any of the list's candidates touches.
func (l *List) Topics() (topics []cache.Topic) {
	for i := range l.sources {
		topics = slices.AppendSeq(topics, l.sources[i].topics)
	}
	return topics
}

// Aliases returns the clusters whose part of the list depends on the state of other clusters.
func (l *List) Aliases() (names []string) {
	for _, c := range slices.Concat(l.aliases...) {
		names = append(names, c.Name())
	}
	return names
}

// Within yields those of a cluster's changes whose record is, or was, one of the list's candidates.
func (l *List) Within(cluster string, changes []cache.Change) iter.Seq[cache.Change] {
	var sources []*source
	for i := range l.sources {
		if s := &l.sources[i]; s.cluster.Name() == cluster {
			sources = append(sources, s)
		}
	}
	return func(yield func(cache.Change) bool) {
		for _, c := range changes {
			covered := slices.ContainsFunc(sources, func(s *source) bool {
				return s.kind.GroupKind == c.Kind && (c.New != nil && s.covers(c.New) || c.Old != nil && s.covers(c.Old))
			})
			if covered && !yield(c) {
				return
			}
		}
	}
}

// Candidates yields the records that the index cannot rule out, in the clusters that pass a test.
func (l *List) Candidates(includes func(cluster string) bool) iter.Seq2[Ref, *cache.Record] {
	return func(yield func(Ref, *cache.Record) bool) {
		for i := range l.sources {
			s := &l.sources[i]
			if !includes(s.cluster.Name()) {
				continue
			}
			for r := range s.candidates(nil, false) {
				if !yield(Object{s.cluster, s.kind, r}.Ref(), r) {
					return
				}
			}
		}
	}
}

// Current returns the record that ref names now, whether it matches or not,
// or nil if it is gone.
func (l *List) Current(ref Ref) *cache.Record {
	data := l.v.snapshot.Cluster(ref.Cluster)
	if data == nil {
		return nil
	}
	if ref.Kind == ClusterKind.GroupKind {
		return Cluster{New(l.v.snapshot, Options{}), data}.Object().Record
	}
	if !l.v.Caller().Local() && (Cluster{l.v, data}).bypassesCache(kinds.Of(ref.Kind)) {
		return l.fetchedRecord(ref)
	}
	if t := data.Table(ref.Kind); t != nil {
		return t.Get(ref.Key)
	}
	return nil
}

// Gone reports whether the lack of a record means that the object does not
// exist, and not only that the gateway no longer sees it.
func (l *List) Gone(ref Ref) bool {
	data := l.v.snapshot.Cluster(ref.Cluster)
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

// Matches reports whether a record, which may be nil or an old one, belongs in
// the list. Whatever else it has to read to tell, it reads through v.
func (l *List) Matches(v *View, ref Ref, r *cache.Record) bool {
	if r == nil {
		return false
	}
	for i := range l.sources {
		if s := &l.sources[i]; s.cluster.Name() == ref.Cluster && s.kind.GroupKind == ref.Kind && s.covers(r) {
			return s.keep == nil || s.keep(Object{Cluster{v, s.cluster.data}, s.kind, r})
		}
	}
	return false
}
