package view

import (
	"iter"
	"slices"
	"sort"

	"github.com/fleetgraph/fleetgraph/cache"
)

// rankedShare is the least share of its table, as a divisor, that a source
// must cover for a walk down the table's usage ranking to beat scanning it.
const rankedShare = 16

// picker finds the first few items that follow a place in an order.
//
// A source that can yield its objects in that order is read only until it
// offers one that is too far on, so the cost follows the page. Any other
// source is scanned.
type picker struct {
	order Order
	size  int
	// from and until bound the items in the direction of travel. Either may be nil.
	from, until *place
	// inclusive lets an item stand at from itself.
	inclusive bool
	backward  bool

	picked []item
}

func (p *picker) compare(a, b *place) int {
	if p.backward {
		a, b = b, a
	}
	return p.order.compare(a, b)
}

func (p *picker) run(sources []source) []item {
	for i := range sources {
		s := &sources[i]
		if p.backward {
			s = &sources[len(sources)-1-i]
		}
		p.read(s)
	}
	p.trim()
	return p.picked
}

func (p *picker) read(s *source) {
	value := p.order.valuer(s)
	records, ordered := p.candidates(s)
	taken := 0
	for o := range s.matches(records) {
		it := item{place{value(o), o.Ref()}, o}
		if p.from != nil {
			if c := p.compare(&it.place, p.from); c < 0 || c == 0 && !p.inclusive {
				continue
			}
		}
		if p.until != nil && p.compare(&it.place, p.until) >= 0 {
			if ordered {
				return
			}
			continue
		}
		if p.picked = append(p.picked, it); len(p.picked) >= 2*p.size {
			p.trim()
		}
		if taken++; ordered && taken == p.size {
			p.trim()
			return
		}
	}
}

// trim keeps the best items. Once there are enough, nothing beyond the last can matter.
func (p *picker) trim() {
	slices.SortFunc(p.picked, func(a, b item) int { return p.compare(&a.place, &b.place) })
	if len(p.picked) >= p.size {
		p.picked = p.picked[:p.size]
		last := p.picked[p.size-1].place
		p.until = &last
	}
}

// candidates returns a source's records, and whether they come in the
// direction of travel. If so they start near from.
func (p *picker) candidates(s *source) (records iter.Seq[*cache.Record], ordered bool) {
	if p.order.By == "" {
		return p.inKeyOrder(s), true
	}
	// The ranking is of the whole table, so the work of a walk would tell of hidden pods.
	if metric, ok := rankedOrders[p.order.By]; ok && s.table != nil && s.keys == nil && s.cluster.mayList(s.kind, "") {
		if samples := s.samples(); samples != nil && s.table.Count(s.in)*rankedShare >= s.table.Count(cache.Range{}) {
			return p.byUsage(s, samples, metric), true
		}
	}
	return s.candidates(nil, false), false
}

var rankedOrders = map[OrderField]cache.Metric{ByCPUUsed: cache.CPU, ByMemoryUsed: cache.Memory}

// inKeyOrder yields a source's records as they stand where their values are unknown.
func (p *picker) inKeyOrder(s *source) iter.Seq[*cache.Record] {
	// Unknown values come last, so a known one lies before all of these.
	before := p.from != nil && (p.from.known || p.from.Cluster < s.cluster.Name())
	switch {
	case p.from == nil:
	case !before && p.from.Cluster == s.cluster.Name():
		return s.candidates(&p.from.Key, p.backward)
	case before == p.backward:
		return func(func(*cache.Record) bool) {}
	}
	return s.candidates(nil, p.backward)
}

// byUsage yields a source's records by the table's ranking, with those that
// have no sample at its end.
func (p *picker) byUsage(s *source, samples *cache.Samples, metric cache.Metric) iter.Seq[*cache.Record] {
	ranked := samples.Ranked(metric, p.order.Descending)
	if p.from != nil {
		// Cut off what lies behind from, keeping from itself.
		at := sort.Search(len(ranked), func(i int) bool {
			ref := Ref{s.cluster.Name(), s.kind.GroupKind, ranked[i].Key}
			c := p.order.compare(&place{number(ranked[i].Used[metric].Float(), true), ref}, p.from)
			return c > 0 || c == 0 && !p.backward
		})
		if p.backward {
			ranked = ranked[:at]
		} else {
			ranked = ranked[at:]
		}
	}
	sampled := func(yield func(*cache.Record) bool) bool {
		for i := range ranked {
			if p.backward {
				i = len(ranked) - 1 - i
			}
			r := s.table.Get(ranked[i].Key)
			if !s.cluster.v.spend(1) || r != nil && samples.Of(r) != nil && s.in.Holds(r) && !yield(r) {
				return false
			}
		}
		return true
	}
	unsampled := func(yield func(*cache.Record) bool) bool {
		if !p.backward && p.until != nil && p.until.known {
			return true
		}
		for r := range p.inKeyOrder(s) {
			if !s.cluster.v.spend(1) || samples.Of(r) == nil && !yield(r) {
				return false
			}
		}
		return true
	}
	return func(yield func(*cache.Record) bool) {
		if p.backward {
			_ = unsampled(yield) && sampled(yield)
		} else {
			_ = sampled(yield) && unsampled(yield)
		}
	}
}
