package cache

import (
	"strings"

	"github.com/tidwall/btree"
)

// Totals adds up pods or nodes. The zero value is the sum of none.
type Totals struct {
	Requests, Limits, Allocatable, Used Amount
	// Restarts counts finished pods' too.
	Restarts int64
	// Count is the number of objects, and Active those of them that have not finished.
	Count, Active int32
	// Sampled objects are in Used. Awaited ones are running but have no sample.
	Sampled, Awaited int32
	// Degraded counts the active objects with that health.
	Degraded int32
	// Unbounded counts, for each [Metric], the active objects without a full limit.
	Unbounded [2]int32
}

// Add returns t + other.
func (t Totals) Add(other Totals) Totals { return t.combine(other, Amount.Add, 1) }

// Sub returns t - other.
func (t Totals) Sub(other Totals) Totals { return t.combine(other, Amount.Sub, -1) }

func (t Totals) combine(o Totals, op func(Amount, Amount) Amount, sign int32) Totals {
	t.Requests, t.Limits = op(t.Requests, o.Requests), op(t.Limits, o.Limits)
	t.Allocatable, t.Used = op(t.Allocatable, o.Allocatable), op(t.Used, o.Used)
	t.Restarts += int64(sign) * o.Restarts
	t.Count += sign * o.Count
	t.Active += sign * o.Active
	t.Sampled += sign * o.Sampled
	t.Awaited += sign * o.Awaited
	t.Degraded += sign * o.Degraded
	t.Unbounded[CPU] += sign * o.Unbounded[CPU]
	t.Unbounded[Memory] += sign * o.Unbounded[Memory]
	return t
}

// TotalsOf returns one record's share of any sum, given its sample or nil.
func TotalsOf(r *Record, sample *Sample) Totals {
	t := Totals{Count: 1, Restarts: int64(r.Restarts)}
	if r.Load == nil || r.Activity == Finished {
		return t
	}
	t.Active = 1
	t.Requests, t.Limits, t.Allocatable = r.Load.Requests, r.Load.Limits, r.Load.Allocatable
	for metric, unbounded := range r.Load.Unbounded {
		if unbounded {
			t.Unbounded[metric] = 1
		}
	}
	if r.Health == Degraded {
		t.Degraded = 1
	}
	if sample != nil {
		t.Sampled, t.Used = 1, sample.Used
	} else if r.Activity == Running {
		t.Awaited = 1
	}
	return t
}

// Totals returns the stored sum over a range of pods or nodes. Sums are kept
// for the whole table, each namespace, each node, and each controller within
// its namespace; for any other range ok is false.
func (t *Table) Totals(in Range) (sum Totals, ok bool) {
	switch {
	case in.Term == "":
	case in.Namespace == "" && strings.HasPrefix(in.Term, nodePrefix):
	case in.Namespace != "" && strings.HasPrefix(in.Term, controllerPrefix):
	default:
		return Totals{}, false
	}
	if stored, found := t.totals.Get(&subtotal{Range: in}); found {
		sum = stored.Totals
	}
	return sum, true
}

type subtotal struct {
	Range
	Totals
}

func newTotalsTree() *btree.BTreeG[*subtotal] {
	return newTree(func(a, b *subtotal) bool {
		if c := strings.Compare(a.Term, b.Term); c != 0 {
			return c < 0
		}
		return a.Namespace < b.Namespace
	})
}

// summedIn returns the ranges whose stored sums include r.
func summedIn(r *Record) []Range {
	if r == nil || r.Load == nil {
		return nil
	}
	ranges := append(make([]Range, 0, 4), Range{}, Range{Term: NodeTerm(r.Node)})
	if r.Namespace != "" {
		ranges = append(ranges, Range{Namespace: r.Namespace})
		if controller := r.Controller(); controller != nil {
			ranges = append(ranges, Range{Term: ControllerTerm(controller.UID), Namespace: r.Namespace})
		}
	}
	return ranges
}

// count adds r to its sums, or takes it out of them.
func (t *Table) count(r *Record, op func(Totals, Totals) Totals) {
	for _, in := range summedIn(r) {
		next := &subtotal{Range: in}
		if stored, found := t.totals.Get(next); found {
			*next = *stored
		}
		if next.Totals = op(next.Totals, TotalsOf(r, t.Samples.Of(r))); next.Count == 0 {
			t.totals.Delete(next)
		} else {
			t.totals.Set(next)
		}
	}
}

// recount builds every sum again, as it must be after new samples.
func (t *Table) recount() {
	sums := make(map[Range]*subtotal, t.totals.Len())
	t.totals = newTotalsTree()
	for r := range t.All(Range{}) {
		share := TotalsOf(r, t.Samples.Of(r))
		for _, in := range summedIn(r) {
			sum := sums[in]
			if sum == nil {
				sum = &subtotal{Range: in}
				sums[in] = sum
				t.totals.Set(sum)
			}
			sum.Totals = sum.Add(share)
		}
	}
}
