package paging

import (
	"container/heap"
	"slices"
	"sort"

	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
)

// readRanked merges the rankings of the ranges that have one, and reads the others as blocks.
func (t *topK) readRanked(plan *planner.Plan) {
	scans := make([]rankedScan, 0, len(plan.Ranges))
	others := plan.Subset(func(planner.Gap) bool { return false })
	for i := range plan.Ranges {
		if scan, ok := t.startRankedScan(&plan.Ranges[i]); ok {
			scans = append(scans, scan)
		} else {
			others.Add(plan.Ranges[i])
		}
	}
	t.readBlocks(others)
	if len(scans) > 0 {
		t.merge(scans)
	}
	// Objects without a sample come after all that have one.
	for i := 0; i < len(scans) && (t.backward || t.until == nil || !t.until.hasValue()); i++ {
		t.read(scans[i].Range, noSample, scans[i].Unranked)
	}
}

var noSample = []value.Value{{}}

// rankedScan reads one range in the order of its table's ranking.
type rankedScan struct {
	view.Ranking
	// next is the index of the next sample, and head is its sort key.
	next int
	head sortKey
	// used holds the value of the head.
	used [1]value.Value
}

// keyAt returns the sort key of a sample, which is valid until the next call.
func (s *rankedScan) keyAt(i int) sortKey {
	s.used[0] = value.OfNumber(s.Used(i))
	return sortKey{s.used[:], view.Ref{Cluster: s.Range.Cluster.Name(), Kind: s.Range.Kind.GroupKind, Key: s.Key(i)}}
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
	scan.Ranking, ok = r.Ranking(*t.order.ranked, t.order.descending[0])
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
		if o, ok := scan.Match(scan.head.Key); ok && t.offer(item{sortKey{slices.Clone(scan.head.values), scan.head.Ref}, o}) {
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
