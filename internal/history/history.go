// Package history keeps the past CPU and memory usage of clusters, nodes, namespaces and workloads.
//
// A [Recorder] is given successive snapshots of the cache. It adds each usage poll to the current
// time bucket at two resolutions, and returns an immutable [History]. The package never writes the
// cache: the fleet commits each History to it, so an operation reads one version, from memory.
// A [RedisSync] copies buckets to and from Redis in the background.
//
// A bucket without a poll does not exist, and is never interpolated.
package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// The default and the bounds of the retention.
const (
	DefaultRetention = 24 * time.Hour
	MinRetention     = 5 * time.Minute
	MaxRetention     = 7 * 24 * time.Hour
)

// tier is one resolution: the width of its buckets and its maximum retention, in seconds.
type tier struct{ width, retention int64 }

var tiers = [...]tier{{60, 2 * 60 * 60}, {5 * 60, int64(MaxRetention / time.Second)}}

// start returns the start of the bucket that contains a time.
func (t tier) start(at int64) int64 { return at - at%t.width }

// source is the usage poll that a series is computed from.
type source uint8

const (
	fromPods source = iota
	fromNodes
	sources
)

// partition identifies one sequence of buckets.
type partition struct {
	cluster string
	source  source
	tier    int
}

// clusterHistory is one cluster's buckets, by source and tier, oldest first.
type clusterHistory struct {
	version uint64
	buckets [sources][len(tiers)][]*bucket
}

// History is the history of a fleet at one moment. It is immutable.
type History struct {
	retention time.Duration
	// now is the start of the current minute, in Unix seconds.
	now int64
	// version increases with every edit. advancedAt is the last version that changed all clusters.
	version, advancedAt uint64
	clusters            map[string]*clusterHistory
}

// In returns a snapshot's history, or nil if none is kept.
func In(snapshot *cache.Snapshot) *History {
	history, _ := snapshot.History.(*History)
	return history
}

// Version changes with every poll of a cluster, and every minute.
func (h *History) Version(cluster string) uint64 {
	if c := h.clusters[cluster]; c != nil {
		return max(c.version, h.advancedAt)
	}
	return h.advancedAt
}

// span returns the start of a tier's oldest bucket, and the end of its current one.
func (h *History) span(t tier) (from, to int64) {
	to = t.start(h.now) + t.width
	return to - roundUp(min(t.retention, int64(h.retention/time.Second)), t.width), to
}

func roundUp[T ~int64](n, unit T) T { return (n + unit - 1) / unit * unit }

func (h *History) buckets(t partition) []*bucket {
	if c := h.clusters[t.cluster]; c != nil {
		return c.buckets[t.source][t.tier]
	}
	return nil
}

func search(buckets []*bucket, start int64) (int, bool) {
	return slices.BinarySearchFunc(buckets, start, func(b *bucket, start int64) int { return cmp.Compare(b.start, start) })
}

// bucket returns the bucket that starts at a time, or nil.
func (h *History) bucket(t partition, start int64) *bucket {
	buckets := h.buckets(t)
	if i, found := search(buckets, start); found {
		return buckets[i]
	}
	return nil
}

// next returns a copy, which the methods below may edit until it is published.
func (h *History) next() *History {
	next := *h
	next.version++
	next.clusters = maps.Clone(h.clusters)
	return &next
}

func (h *History) setBuckets(t partition, buckets []*bucket) {
	var c clusterHistory
	if old := h.clusters[t.cluster]; old != nil {
		c = *old
	}
	c.version, c.buckets[t.source][t.tier] = h.version, buckets
	h.clusters[t.cluster] = &c
}

// put adds or replaces a bucket, unless it is outside the retention. The caller must not use it afterwards.
func (h *History) put(t partition, b *bucket) {
	if from, to := h.span(tiers[t.tier]); b.start < from || b.start >= to {
		return
	}
	buckets := h.buckets(t)
	i, found := search(buckets, b.start)
	before, after := buckets[:i], buckets[i:]
	if found {
		after = after[1:]
	}
	if i > 0 && slices.Equal(buckets[i-1].ids, b.ids) {
		b.ids = buckets[i-1].ids
	}
	h.setBuckets(t, slices.Concat(before, []*bucket{b}, after))
}

// add merges a poll into the current bucket of each tier.
func (h *History) add(cluster string, from source, poll *bucket) {
	for i, tier := range tiers {
		t, b := partition{cluster, from, i}, *poll
		b.start = tier.start(h.now)
		if old := h.bucket(t, b.start); old != nil {
			h.put(t, old.merge(&b))
		} else {
			h.put(t, &b)
		}
	}
}

// clear drops all buckets.
func (h *History) clear() { h.clusters, h.advancedAt = map[string]*clusterHistory{}, h.version }

// advance sets the current minute, and drops the buckets that have expired.
func (h *History) advance(now int64) {
	h.now, h.advancedAt = now, h.version
	for name, old := range h.clusters {
		c, left := *old, 0
		for s := range sources {
			for i, buckets := range c.buckets[s] {
				from, _ := h.span(tiers[i])
				first, _ := search(buckets, from)
				c.buckets[s][i] = slices.Clone(buckets[first:])
				left += len(buckets) - first
			}
		}
		h.clusters[name] = &c
		if left == 0 {
			delete(h.clusters, name)
		}
	}
}
