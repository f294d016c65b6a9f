package paging

import (
	"container/heap"
	"slices"
	"sort"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

type item struct {
	sortKey
	object view.Object
}

// topK selects the first few items that follow a position in an order.
//
// A range that can yield its objects in that order is read only until it yields one that
// is too far on, so the cost depends on the size of the page. Any other range is scanned.
type topK struct {
	order Order
	size  int
	// from and until bound the items in the direction of the scan. Either may be nil.
	from, until *sortKey
	// inclusive allows an item at from itself.
	inclusive bool
	backward  bool

	items []item
	// sorted is how many items there were at the last trim.
	sorted int
}

func (t *topK) run(ranges []view.Range) []item {
	var ranked []rankedScan
	for i := range ranges {
		r := &ranges[i]
		if t.backward {
			r = &ranges[len(ranges)-1-i]
		}
		if t.order.By == "" {
			// Ranges are in the order of their clusters, so the rest are too far on as well.
			if t.until != nil && r.Cluster.Name() != t.until.Cluster && t.beyond(&sortKey{Ref: view.Ref{Cluster: r.Cluster.Name()}}) {
				break
			}
			t.read(r, true)
		} else if scan, ok := t.startRankedScan(r); ok {
			ranked = append(ranked, scan)
		} else {
			t.read(r, false)
		}
	}
	if len(ranked) > 0 {
		t.merge(ranked)
	}
	for i := range ranked {
		// Objects without a sample come after all that have one.
		if t.backward || t.until == nil || !t.until.known {
			t.read(ranked[i].Unranked(), true)
		}
	}
	t.trim()
	return t.items
}

// startKey returns where to start reading objects of a range whose values are unknown, and so
// are in key order. Nil is the whole range. If all of them lie before from, ok is false.
func (t *topK) startKey(r *view.Range) (_ *cache.Key, ok bool) {
	switch {
	case t.from == nil:
		return nil, true
	case !t.from.known && t.from.Cluster == r.Cluster.Name():
		return &t.from.Key, true
	default:
		// Unknown values come last, so a known one precedes all of these.
		precedes := t.from.known || t.from.Cluster < r.Cluster.Name()
		return nil, precedes != t.backward
	}
}

// read offers a range's objects. Ordered says that key order is their order in the list.
func (t *topK) read(r *view.Range, ordered bool) {
	from, ok := t.startKey(r)
	if !ordered {
		from = nil
	} else if !ok {
		return
	}
	value := t.order.valueFunc(r)
	taken := 0
	if t.items == nil && r.Exact() && r.Term == "" && r.Namespace() == "" {
		t.items = make([]item, 0, r.Estimate(t.size))
	}
	for o := range r.Scan(from, ordered && t.backward) {
		it := item{sortKey{value(o), o.Ref()}, o}
		if ordered && t.beyond(&it.sortKey) {
			return
		}
		if !t.offer(it) {
			continue
		}
		taken++
		if ordered && taken == t.size {
			t.trim()
			return
		}
	}
}

func (t *topK) compare(a, b *sortKey) int {
	if t.backward {
		a, b = b, a
	}
	return t.order.compare(a, b)
}

func (t *topK) beyond(key *sortKey) bool { return t.until != nil && t.compare(key, t.until) >= 0 }

// offer takes an item if it lies within the bounds, and reports whether it did.
func (t *topK) offer(it item) bool {
	if t.from != nil {
		if c := t.compare(&it.sortKey, t.from); c < 0 || c == 0 && !t.inclusive {
			return false
		}
	}
	if t.beyond(&it.sortKey) {
		return false
	}
	t.items = append(t.items, it)
	if len(t.items) >= 2*t.size {
		t.trim()
	}
	return true
}

// trim keeps the best items. Once there are enough, the last of them becomes the bound.
func (t *topK) trim() {
	if t.sorted == len(t.items) {
		return
	}
	slices.SortFunc(t.items, func(a, b item) int { return t.compare(&a.sortKey, &b.sortKey) })
	if len(t.items) >= t.size {
		t.items = t.items[:t.size]
		t.until = new(t.items[t.size-1].sortKey)
	}
	t.sorted = len(t.items)
}

// rankedOrders are the orders that have an index: each table's ranking of its samples.
var rankedOrders = map[OrderField]cache.Metric{ByCPUUsed: cache.CPU, ByMemoryUsed: cache.Memory}

// rankedScan reads one range in the order of its table's ranking.
type rankedScan struct {
	view.Ranking
	// next is the index of the next sample, and head is its sort key.
	next int
	head sortKey
}

func (s *rankedScan) keyAt(i int) sortKey {
	return sortKey{number(s.Used(i), true), view.Ref{Cluster: s.Range.Cluster.Name(), Kind: s.Range.Kind.GroupKind, Key: s.Key(i)}}
}

// loadHead sets the head, and reports whether there is one.
func (s *rankedScan) loadHead() bool {
	if s.next < 0 || s.next >= s.Len() {
		return false
	}
	s.head = s.keyAt(s.next)
	return true
}

// startRankedScan returns a scan that starts at from, or false if the range must be read another way.
func (t *topK) startRankedScan(r *view.Range) (scan rankedScan, ok bool) {
	metric, ok := rankedOrders[t.order.By]
	if ok {
		scan.Ranking, ok = r.Ranking(metric, t.order.Descending)
	}
	if !ok {
		return scan, false
	}
	if t.from != nil {
		scan.next = sort.Search(scan.Len(), func(i int) bool {
			key := scan.keyAt(i)
			c := t.order.compare(&key, t.from)
			return c > 0 || c == 0 && !t.backward
		})
	} else if t.backward {
		scan.next = scan.Len()
	}
	if t.backward {
		scan.next--
	}
	return scan, true
}

// merge is a k-way merge of the scans, which ends at the first sample that is too far on.
// So it looks up no record that the page does not have, however many clusters there are.
func (t *topK) merge(scans []rankedScan) {
	v, h, step := scans[0].Range.Cluster.View(), &scanHeap{topK: t}, 1
	if t.backward {
		step = -1
	}
	for i := range scans {
		if scans[i].loadHead() {
			h.scans = append(h.scans, &scans[i])
		}
	}
	heap.Init(h)
	for taken := 0; taken < t.size && h.Len() > 0 && !t.beyond(&h.scans[0].head) && !v.Stopped(); {
		scan := h.scans[0]
		if o, ok := scan.Match(scan.head.Key); ok && t.offer(item{scan.head, o}) {
			taken++
		}
		scan.next += step
		if scan.loadHead() {
			heap.Fix(h, 0)
		} else {
			heap.Pop(h)
		}
	}
	t.trim()
}

// scanHeap implements [heap.Interface], with the scan whose head comes first on top.
type scanHeap struct {
	topK  *topK
	scans []*rankedScan
}

func (h *scanHeap) Len() int           { return len(h.scans) }
func (h *scanHeap) Less(i, j int) bool { return h.topK.compare(&h.scans[i].head, &h.scans[j].head) < 0 }
func (h *scanHeap) Swap(i, j int)      { h.scans[i], h.scans[j] = h.scans[j], h.scans[i] }
func (h *scanHeap) Push(scan any)      { h.scans = append(h.scans, scan.(*rankedScan)) }

func (h *scanHeap) Pop() any {
	last := h.scans[len(h.scans)-1]
	h.scans = h.scans[:len(h.scans)-1]
	return last
}
