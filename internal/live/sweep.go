package live

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// A filter that reads other objects, such as each pod's node, would need an entry for every candidate, since any of
// them may come to match. So where the filter can be read from columns, a stream applies it to all of a cluster's
// candidates at once, and remembers what that read as a whole. It does the same where a result is unknown, which
// gives it the gaps that a query has. A change to a candidate is still evaluated alone.

// sweep is what is kept of applying the filter to all the candidates in one cluster. It is immutable.
type sweep struct {
	// reader stands for all of them among the tracker's readers. It has no record.
	reader *entry
	topics topicSet
	// unknown has an object behind each gap. The gap lasts while that object and the topics are untouched.
	unknown []view.Undecided
}

// covers reports whether a change that touches a topic also touches one of the sweep's.
func (s *sweep) covers(topic cache.Topic) bool {
	return s.topics.Has(topic) || topic.Table() != topic.Cluster() && s.topics.Has(topic.AllRecords())
}

// hasGapsAfter reports whether the sweep's gaps are still right, now that an
// object has this gap, or none. The receiver is nil for a cluster without a sweep.
func (s *sweep) hasGapsAfter(ref view.Ref, gap *view.Gap) bool {
	known := gap == nil
	if s == nil {
		return known
	}
	for _, u := range s.unknown {
		same := gap != nil && *gap == u.Gap
		if u.Ref == ref && !same {
			return false
		}
		known = known || same
	}
	return known
}

// putSweep replaces a cluster's sweep with the one that v has read.
func (t *tracker) putSweep(cluster string, v *view.View, unknown []view.Undecided) {
	topics := v.Topics()
	reader := &entry{table: &table{cluster: cluster}, reads: &reads{filterTopics: topics, demands: t.use(v.Demands())}}
	t.retain(reader)
	t.forgetSweep(cluster)
	t.sweeps[cluster], t.listed = &sweep{reader, topicSet{}.Insert(topics...), unknown}, nil
	for e := range t.in(cluster) {
		if !e.matches {
			t.forget(e.ref())
		}
	}
}

// forgetSweep drops a cluster's sweep, if it has one.
func (t *tracker) forgetSweep(cluster string) {
	if old := t.sweeps[cluster]; old != nil {
		t.release(old.reader)
		delete(t.sweeps, cluster)
		t.listed = nil
	}
}

// gaps returns those behind the objects that are left out because the filter's result is unknown.
func (t *tracker) gaps() (gaps []view.Gap) {
	for _, s := range t.sweeps {
		for _, u := range s.unknown {
			gaps = append(gaps, u.Gap)
		}
	}
	return gaps
}
