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

// maxSeries limits the series in a bucket. A cluster's namespaces and workloads share one bucket, and its nodes another.
const maxSeries = 20_000

// seriesID is a hash of the name of a series. It is stored, so the hash function is part of the format.
type seriesID uint64

// newSeriesID gives clusters and namespaces the lower IDs, so that [maxSeries] drops them last.
func newSeriesID(kind cache.Kind, key cache.Key) seriesID {
	sum := sha256.Sum256([]byte(kind.Group + "/" + kind.Kind + "/" + key.Namespace + "/" + key.Name))
	n := seriesID(binary.BigEndian.Uint64(sum[:]) >> 1)
	if !kind.Empty() && kind != kinds.Namespace.GroupKind {
		n |= 1 << 63
	}
	return n
}

// scales keeps CPU in millicores, so that the amounts that people write are exact in a float32.
var scales = [2]float64{cache.CPU: 1000, cache.Memory: 1}

// stats holds the values of one metric. NaN means unknown.
type stats struct {
	Mean, Peak, Requests float32
	// PeakPercent is the highest usage of any poll as a percentage of the requests at that poll.
	// It cannot be derived from the other fields, because requests change with the replica count.
	PeakPercent float32
}

// aggregate summarizes the polls of one series in one bucket. Its layout is part of the stored format.
type aggregate struct {
	Stats [2]stats
	// Polls counts the polls that measured the series. In Partial of them, a running pod or node had no sample.
	Polls, Partial uint16
}

var unknown = math.NaN()

func percent(used, requests float64) float64 {
	if requests == 0 {
		return unknown
	}
	return 100 * used / requests
}

// maxKnown is max, except that it ignores NaN.
func maxKnown[T float32 | float64](a, b T) T {
	if math.IsNaN(float64(a)) || b > a {
		return b
	}
	return a
}

func (c aggregate) merge(other aggregate) aggregate {
	if c.Polls > math.MaxUint16-other.Polls {
		return c
	}
	n, m := float64(c.Polls), float64(other.Polls)
	mean := func(a, b float32) float32 { return float32((float64(a)*n + float64(b)*m) / (n + m)) }
	for metric, a := range c.Stats {
		b := other.Stats[metric]
		c.Stats[metric] = stats{mean(a.Mean, b.Mean), max(a.Peak, b.Peak), mean(a.Requests, b.Requests), maxKnown(a.PeakPercent, b.PeakPercent)}
	}
	c.Polls, c.Partial = c.Polls+other.Polls, c.Partial+other.Partial
	return c
}

// bucket holds all series of a partition for one time interval. It is immutable. A series
// exists only in buckets, so that of a deleted object expires with them.
type bucket struct {
	// start is in Unix seconds.
	start int64
	polls uint32
	// truncated means that series with IDs above the last one were dropped.
	truncated bool
	// ids is sorted, and parallel to aggregates. Buckets with the same series share it.
	ids        []seriesID
	aggregates []aggregate
}

// newBucket returns the bucket of one poll.
func newBucket(aggregates map[seriesID]aggregate) *bucket {
	ids := slices.Sorted(maps.Keys(aggregates))
	b := &bucket{polls: 1, truncated: len(ids) > maxSeries, ids: slices.Clone(ids[:min(len(ids), maxSeries)])}
	b.aggregates = make([]aggregate, len(b.ids))
	for i, series := range b.ids {
		b.aggregates[i] = aggregates[series]
	}
	return b
}

// merge returns a new bucket with the polls of both.
func (b *bucket) merge(other *bucket) *bucket {
	sum := &bucket{start: b.start, polls: b.polls + other.polls, truncated: b.truncated || other.truncated, ids: b.ids}
	if !slices.Equal(b.ids, other.ids) {
		ids := slices.Concat(b.ids, other.ids)
		slices.Sort(ids)
		ids = slices.Compact(ids)
		sum.truncated = sum.truncated || len(ids) > maxSeries
		sum.ids = slices.Clone(ids[:min(len(ids), maxSeries)])
	}
	sum.aggregates = make([]aggregate, len(sum.ids))
	i, j := 0, 0
	for k, series := range sum.ids {
		if i < len(b.ids) && b.ids[i] == series {
			sum.aggregates[k] = b.aggregates[i]
			i++
		}
		if j < len(other.ids) && other.ids[j] == series {
			if sum.aggregates[k].Polls == 0 {
				sum.aggregates[k] = other.aggregates[j]
			} else {
				sum.aggregates[k] = sum.aggregates[k].merge(other.aggregates[j])
			}
			j++
		}
	}
	return sum
}

// find returns the index of a series, or where it would be. It tries hint first, because the index seldom differs between buckets.
func (b *bucket) find(series seriesID, hint int) (int, bool) {
	if hint < len(b.ids) && b.ids[hint] == series {
		return hint, true
	}
	return slices.BinarySearch(b.ids, series)
}
