package view

import (
	"container/heap"
	"sort"

	"github.com/fleetgraph/fleetgraph/cache"
)

// rankedShare is the least share of its table, as a divisor, that a source
// must cover for a walk down the table's usage ranking to beat scanning it.
const rankedShare = 16

var rankedOrders = map[OrderField]cache.Metric{ByCPUUsed: cache.CPU, ByMemoryUsed: cache.Memory}

// climb is a source's way along its table's ranking.
type climb struct {
	source  *source
	samples *cache.Samples
	ranking cache.Ranking
	// at is the sample that comes next, and head is its place.
	at   int
	head place
}

// climbOf returns a climb that stands at from, or false if the source is better read another way.
func (p *picker) climbOf(s *source) (climb, bool) {
	metric, ok := rankedOrders[p.order.By]
	// The ranking is of the whole table, so the work of a walk would tell of hidden pods, or of their hidden usage.
	if !ok || s.table == nil || s.keys != nil || !s.cluster.mayList(s.kind, "") || !s.cluster.mayMeasure(s.kind, cache.Key{}) {
		return climb{}, false
	}
	samples, least := s.samples(), (s.table.Count(cache.Range{})+rankedShare-1)/rankedShare
	if samples == nil || s.countUpTo(s.in, least) < least {
		return climb{}, false
	}
	s.read()
	w := climb{source: s, samples: samples, ranking: samples.Ranked(metric, p.order.Descending)}
	if p.from != nil {
		w.at = sort.Search(w.ranking.Len(), func(i int) bool {
			at := w.place(i)
			c := p.order.compare(&at, p.from)
			return c > 0 || c == 0 && !p.backward
		})
	} else if p.backward {
		w.at = w.ranking.Len()
	}
	if p.backward {
		w.at--
	}
	return w, true
}

func (w *climb) place(i int) place {
	return place{number(w.ranking.Used(i), true), Ref{w.source.cluster.Name(), w.source.kind.GroupKind, w.ranking.Key(i)}}
}

// look sets the head, and reports whether there is one.
func (w *climb) look() bool {
	if w.at < 0 || w.at >= w.ranking.Len() {
		return false
	}
	w.head = w.place(w.at)
	return true
}

// merge offers the sampled objects of all climbs in the page's order, until one is too far on.
// So it looks up no record that the page does not have, however many clusters there are.
func (p *picker) merge(climbs []climb) {
	q, step := &climbQueue{p: p}, 1
	if p.backward {
		step = -1
	}
	for i := range climbs {
		if climbs[i].look() {
			q.climbs = append(q.climbs, &climbs[i])
		}
	}
	heap.Init(q)
	for taken := 0; taken < p.size && q.Len() > 0; {
		w := q.climbs[0]
		s := w.source
		if p.beyond(&w.head) || !s.cluster.v.spend(1) {
			break
		}
		if r := s.table.Get(w.head.Key); r != nil && w.samples.Of(r) != nil && s.covers(r) {
			if o := (Object{s.cluster, s.kind, r}); (s.keep == nil || s.keep(o)) && p.offer(item{w.head, o}) {
				taken++
			}
		}
		if w.at += step; w.look() {
			heap.Fix(q, 0)
		} else {
			heap.Pop(q)
		}
	}
	p.trim()
}

// readUnsampled offers the objects that the rankings lack, which come after all that they have.
func (p *picker) readUnsampled(w *climb) {
	if !p.backward && p.until != nil && p.until.known {
		return
	}
	p.read(w.source, true, func(yield func(*cache.Record) bool) {
		for r := range p.inKeyOrder(w.source) {
			if !w.source.cluster.v.spend(1) || w.samples.Of(r) == nil && !yield(r) {
				return
			}
		}
	})
}

// climbQueue implements [heap.Interface], with the climb whose head comes first on top.
type climbQueue struct {
	p      *picker
	climbs []*climb
}

func (q *climbQueue) Len() int { return len(q.climbs) }
func (q *climbQueue) Less(i, j int) bool {
	return q.p.compare(&q.climbs[i].head, &q.climbs[j].head) < 0
}
func (q *climbQueue) Swap(i, j int) { q.climbs[i], q.climbs[j] = q.climbs[j], q.climbs[i] }
func (q *climbQueue) Push(w any)    { q.climbs = append(q.climbs, w.(*climb)) }

func (q *climbQueue) Pop() any {
	last := q.climbs[len(q.climbs)-1]
	q.climbs = q.climbs[:len(q.climbs)-1]
	return last
}
