package view

import (
	"iter"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
)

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
	// sorted is how many were picked at the last trim.
	sorted int
}

func (p *picker) compare(a, b *place) int {
	if p.backward {
		a, b = b, a
	}
	return p.order.compare(a, b)
}

func (p *picker) run(sources []source) []item {
	var climbs []climb
	for i := range sources {
		s := &sources[i]
		if p.backward {
			s = &sources[len(sources)-1-i]
		}
		if p.order.By == "" {
			// Sources are in the order of their clusters, so the rest are too far on as well.
			if p.until != nil && s.cluster.Name() != p.until.Cluster && p.beyond(&place{Ref: Ref{Cluster: s.cluster.Name()}}) {
				break
			}
			p.read(s, true, p.inKeyOrder(s))
		} else if w, ok := p.climbOf(s); ok {
			climbs = append(climbs, w)
		} else {
			p.read(s, false, s.candidates(nil, false))
		}
	}
	if len(climbs) > 0 {
		p.merge(climbs)
	}
	for i := range climbs {
		p.readUnsampled(&climbs[i])
	}
	p.trim()
	return p.picked
}

// read offers a source's records. Ordered ones come in the direction of travel, and start near from.
func (p *picker) read(s *source, ordered bool, records iter.Seq[*cache.Record]) {
	value := p.order.valuer(s)
	taken := 0
	if p.picked == nil && s.exact() && s.in == (cache.Range{}) {
		p.picked = make([]item, 0, s.table.CountUpTo(s.in, p.size))
	}
	for o := range s.matches(records) {
		it := item{place{value(o), o.Ref()}, o}
		if ordered && p.beyond(&it.place) {
			return
		}
		if !p.offer(it) {
			continue
		}
		if taken++; ordered && taken == p.size {
			p.trim()
			return
		}
	}
}

func (p *picker) beyond(at *place) bool { return p.until != nil && p.compare(at, p.until) >= 0 }

// offer takes an item if it lies within the bounds, and reports whether it did.
func (p *picker) offer(it item) bool {
	if p.from != nil {
		if c := p.compare(&it.place, p.from); c < 0 || c == 0 && !p.inclusive {
			return false
		}
	}
	if p.beyond(&it.place) {
		return false
	}
	if p.picked = append(p.picked, it); len(p.picked) >= 2*p.size {
		p.trim()
	}
	return true
}

// trim keeps the best items. Once there are enough, nothing beyond the last can matter.
func (p *picker) trim() {
	if p.sorted == len(p.picked) {
		return
	}
	slices.SortFunc(p.picked, func(a, b item) int { return p.compare(&a.place, &b.place) })
	if len(p.picked) >= p.size {
		p.picked = p.picked[:p.size]
		last := p.picked[p.size-1].place
		p.until = &last
	}
	p.sorted = len(p.picked)
}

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
