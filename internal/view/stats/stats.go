// Package stats summarizes the numbers at a path, over all of a list's matches.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
)

// Stats describes some numbers. Its figures are nil if there are none. It is safe for concurrent use.
type Stats struct {
	Count               int
	Sum, Min, Max, Mean *float64
	// Coverage has the gaps of the list, and those behind unknown values.
	Coverage view.Coverage

	blocks []view.Block
	mu     sync.Mutex
	// samples is filled for the first percentile.
	samples []sample
}

// sample is a number, and how many objects have it.
type sample struct {
	number float64
	count  int
}

// Of returns the statistics of a path. A quantity counts as its number.
func Of(plan *planner.Plan, path string) (*Stats, error) {
	reader, err := view.CompileReader(plan.Paths, path, view.Numbers, plan.Kinds)
	if err != nil {
		return nil, err
	}
	blocks, gaps := plan.Blocks(view.ByMeaning(reader))
	plan.ReportUnknown(gaps...)
	s := &Stats{Coverage: view.CoverageOf(plan.Gaps(), gaps), blocks: blocks}
	// Compensated summation keeps a million small amounts from drifting.
	sum, lost, least, most := 0.0, 0.0, math.Inf(1), math.Inf(-1)
	for e := range s.each {
		term := e.number*float64(e.count) - lost
		next := sum + term
		sum, lost = next, next-sum-term
		s.Count, least, most = s.Count+e.count, min(least, e.number), max(most, e.number)
	}
	if s.Count == 0 {
		return s, plan.View.Err()
	}
	if math.IsInf(sum, 0) || math.IsNaN(sum) {
		return nil, view.OverLimit("stats: the sum of %.100q is too large for a Float", path)
	}
	s.Sum, s.Min, s.Max, s.Mean = &sum, &least, &most, new(sum/float64(s.Count))
	return s, plan.View.Err()
}

func (s *Stats) each(yield func(sample) bool) {
	var counts []int32
	for i := range s.blocks {
		counts = s.blocks[i].Counts(counts)
		for code, count := range counts {
			v := s.blocks[i].Values[0].Value(uint16(code))
			if count > 0 && v.Kind == value.Number && !yield(sample{v.Number, int(count)}) {
				return
			}
		}
	}
}

// Percentile returns a percentile by nearest rank.
func (s *Stats) Percentile(p float64) (*float64, error) {
	if p < 0 || p > 100 {
		return nil, view.BadInput("percentile: p is %v, but must be from 0 to 100", p)
	}
	if s.Count == 0 {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.samples == nil {
		size := 0
		for i := range s.blocks {
			size += s.blocks[i].Values[0].Len()
		}
		s.samples = slices.AppendSeq(make([]sample, 0, min(size, s.Count)), s.each)
	}
	// The small term keeps a rounding error from raising the rank by one.
	rank := int(math.Ceil(p*float64(s.Count)/100 - 1e-9))
	return new(quickselect(s.samples, max(rank, 1))), nil
}

// quickselect returns the number with a rank, counted from 1. It reorders samples.
func quickselect(samples []sample, rank int) float64 {
	for {
		pivot := samples[rand.IntN(len(samples))].number
		// samples[:low] are below the pivot, and samples[high:] above it.
		low, high, below, equal := 0, len(samples), 0, 0
		for i := 0; i < high; {
			switch e := samples[i]; {
			case e.number < pivot:
				samples[i], samples[low] = samples[low], e
				i, low, below = i+1, low+1, below+e.count
			case e.number > pivot:
				high--
				samples[i], samples[high] = samples[high], e
			default:
				i, equal = i+1, equal+e.count
			}
		}
		switch {
		case rank <= below:
			samples = samples[:low]
		case rank <= below+equal:
			return pivot
		default:
			samples, rank = samples[high:], rank-below-equal
		}
	}
}
