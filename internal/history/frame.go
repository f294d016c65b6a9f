package history

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// maxSeries is the most series that a bucket holds of one cluster's namespaces
// and workloads, and again of its nodes.
const maxSeries = 20_000

// id is a hash of a series' name. It is stored, so how it is made is part of the format.
type id uint64

// idOf puts the cluster and its namespaces first, so that they are the last to lose their place.
func idOf(kind cache.Kind, key cache.Key) id {
	sum := sha256.Sum256([]byte(kind.Group + "/" + kind.Kind + "/" + key.Namespace + "/" + key.Name))
	n := id(binary.BigEndian.Uint64(sum[:]) >> 1)
	if !kind.Empty() && kind != kinds.Namespace.GroupKind {
		n |= 1 << 63
	}
	return n
}

// scales keeps CPU in millicores, so that the amounts that people write are exact in a float32.
var scales = [2]float64{cache.CPU: 1000, cache.Memory: 1}

// gauge is one metric of a cell. NaN is unknown.
type gauge struct {
	Mean, Peak, Requests float32
	// PeakPercent is the greatest percentage of its own requests that any poll
	// used. The others cannot give it, since requests move with the replica count.
	PeakPercent float32
}

// cell is one series in one bucket.
type cell struct {
	Gauges [2]gauge
	// Polls are those that measured the series. In Partial of them, something that was running had no sample.
	Polls, Partial uint16
}

var unknown = math.NaN()

func percent(used, requests float64) float64 {
	if requests == 0 {
		return unknown
	}
	return 100 * used / requests
}

// greater is max, but for ignoring an unknown.
func greater[T float32 | float64](a, b T) T {
	if math.IsNaN(float64(a)) || b > a {
		return b
	}
	return a
}

func (c cell) plus(other cell) cell {
	if c.Polls > math.MaxUint16-other.Polls {
		return c
	}
	n, m := float64(c.Polls), float64(other.Polls)
	mean := func(a, b float32) float32 { return float32((float64(a)*n + float64(b)*m) / (n + m)) }
	for metric, a := range c.Gauges {
		b := other.Gauges[metric]
		c.Gauges[metric] = gauge{mean(a.Mean, b.Mean), max(a.Peak, b.Peak), mean(a.Requests, b.Requests), greater(a.PeakPercent, b.PeakPercent)}
	}
	c.Polls, c.Partial = c.Polls+other.Polls, c.Partial+other.Partial
	return c
}

// frame is all the series of a track in one bucket. It is immutable. As a series
// lives only in frames, that of a deleted object is gone with the last of them.
type frame struct {
	// start is in Unix seconds.
	start int64
	polls uint32
	// full says that series beyond the last were left out.
	full bool
	// ids is sorted, and parallel to cells. Frames with the same series share it.
	ids   []id
	cells []cell
}

// frameOf returns the frame of one poll.
func frameOf(cells map[id]cell) *frame {
	ids := slices.Sorted(maps.Keys(cells))
	f := &frame{polls: 1, full: len(ids) > maxSeries, ids: slices.Clone(ids[:min(len(ids), maxSeries)])}
	f.cells = make([]cell, len(f.ids))
	for i, series := range f.ids {
		f.cells[i] = cells[series]
	}
	return f
}

// plus returns the frame with another's polls added.
func (f *frame) plus(other *frame) *frame {
	sum := &frame{start: f.start, polls: f.polls + other.polls, full: f.full || other.full, ids: f.ids}
	if !slices.Equal(f.ids, other.ids) {
		ids := slices.Concat(f.ids, other.ids)
		slices.Sort(ids)
		ids = slices.Compact(ids)
		sum.full = sum.full || len(ids) > maxSeries
		sum.ids = slices.Clone(ids[:min(len(ids), maxSeries)])
	}
	sum.cells = make([]cell, len(sum.ids))
	i, j := 0, 0
	for k, series := range sum.ids {
		if i < len(f.ids) && f.ids[i] == series {
			sum.cells[k] = f.cells[i]
			i++
		}
		if j < len(other.ids) && other.ids[j] == series {
			if sum.cells[k].Polls == 0 {
				sum.cells[k] = other.cells[j]
			} else {
				sum.cells[k] = sum.cells[k].plus(other.cells[j])
			}
			j++
		}
	}
	return sum
}

// find returns a series' index, or where it would be. It tries hint first: series seldom move between frames.
func (f *frame) find(series id, hint int) (int, bool) {
	if hint < len(f.ids) && f.ids[hint] == series {
		return hint, true
	}
	return slices.BinarySearch(f.ids, series)
}
