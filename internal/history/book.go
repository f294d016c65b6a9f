// Package history keeps what clusters, nodes, namespaces and workloads have used.
//
// A [Recorder] adds each usage poll to the current bucket of two tiers, and
// publishes the result as an immutable [Book] on the store's snapshots. So an
// operation reads one version of it, from memory. An [Archive] copies buckets
// to and from Redis in the background. A bucket without a poll does not exist,
// and nothing ever stands in for it.
package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// The bounds on how far back history reaches.
const (
	DefaultRetention = 24 * time.Hour
	MinRetention     = 5 * time.Minute
	MaxRetention     = 7 * 24 * time.Hour
)

// tier is one resolution, in seconds: its buckets' width, and how far back they reach at most.
type tier struct{ width, reach int64 }

var tiers = [...]tier{{60, 2 * 60 * 60}, {5 * 60, int64(MaxRetention / time.Second)}}

// start returns that of the bucket in which a moment lies.
func (t tier) start(at int64) int64 { return at - at%t.width }

// source is the poll that feeds a series.
type source uint8

const (
	fromPods source = iota
	fromNodes
	sources
)

// track names a run of frames.
type track struct {
	cluster string
	source  source
	tier    int
}

// chapter is one cluster's frames, by source and tier, oldest first.
type chapter struct {
	version uint64
	frames  [sources][len(tiers)][]*frame
}

// History is the history of a fleet at one moment. It is immutable.
type History struct {
	retention time.Duration
	// now is the start of the current minute, in Unix seconds.
	now int64
	// version counts the books so far, and turned is that of the first one of this minute.
	version, turned uint64
	chapters        map[string]*chapter
}

// In returns a snapshot's history, or nil if none is kept.
func In(snapshot *cache.Snapshot) *History {
	book, _ := snapshot.History.(*History)
	return book
}

// Version changes with every poll of a cluster, and every minute.
func (b *History) Version(cluster string) uint64 {
	if c := b.chapters[cluster]; c != nil {
		return max(c.version, b.turned)
	}
	return b.turned
}

// span returns the start of a tier's oldest bucket, and the end of its current one.
func (b *History) span(t tier) (from, to int64) {
	to = t.start(b.now) + t.width
	return to - roundUp(min(t.reach, int64(b.retention/time.Second)), t.width), to
}

func roundUp[T ~int64](n, unit T) T { return (n + unit - 1) / unit * unit }

func (b *History) frames(t track) []*frame {
	if c := b.chapters[t.cluster]; c != nil {
		return c.frames[t.source][t.tier]
	}
	return nil
}

func search(frames []*frame, start int64) (int, bool) {
	return slices.BinarySearchFunc(frames, start, func(f *frame, start int64) int { return cmp.Compare(f.start, start) })
}

// frame returns a bucket's frame, or nil.
func (b *History) frame(t track, start int64) *frame {
	frames := b.frames(t)
	if i, found := search(frames, start); found {
		return frames[i]
	}
	return nil
}

// next returns a copy, which the methods below may edit until it is published.
func (b *History) next() *History {
	next := *b
	next.version++
	next.chapters = maps.Clone(b.chapters)
	return &next
}

func (b *History) setFrames(t track, frames []*frame) {
	var c chapter
	if old := b.chapters[t.cluster]; old != nil {
		c = *old
	}
	c.version, c.frames[t.source][t.tier] = b.version, frames
	b.chapters[t.cluster] = &c
}

// put takes over a frame, in place of any in its bucket.
func (b *History) put(t track, f *frame) {
	if from, to := b.span(tiers[t.tier]); f.start < from || f.start >= to {
		return
	}
	frames := b.frames(t)
	i, found := search(frames, f.start)
	before, after := frames[:i], frames[i:]
	if found {
		after = after[1:]
	}
	if i > 0 && slices.Equal(frames[i-1].ids, f.ids) {
		f.ids = frames[i-1].ids
	}
	b.setFrames(t, slices.Concat(before, []*frame{f}, after))
}

// add counts a poll in the current buckets.
func (b *History) add(cluster string, from source, poll *frame) {
	for i, tier := range tiers {
		t, f := track{cluster, from, i}, *poll
		f.start = tier.start(b.now)
		if old := b.frame(t, f.start); old != nil {
			b.put(t, old.plus(&f))
		} else {
			b.put(t, &f)
		}
	}
}

// clear drops all frames.
func (b *History) clear() { b.chapters, b.turned = map[string]*chapter{}, b.version }

// turn moves on to another minute, and drops what has grown too old.
func (b *History) turn(now int64) {
	b.now, b.turned = now, b.version
	for name, old := range b.chapters {
		c, left := *old, 0
		for s := range sources {
			for i, frames := range c.frames[s] {
				from, _ := b.span(tiers[i])
				first, _ := search(frames, from)
				c.frames[s][i] = slices.Clone(frames[first:])
				left += len(frames) - first
			}
		}
		if b.chapters[name] = &c; left == 0 {
			delete(b.chapters, name)
		}
	}
}
