package history

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const (
	// lookEvery is far less than the time between two polls.
	lookEvery = 250 * time.Millisecond
	// recentWithin is the age up to which a sample that is not known to be new still speaks for the present.
	recentWithin = 90 * time.Second
)

// polled holds each source's kind, and what reads its series from a cluster.
var polled = [sources]struct {
	kind *kinds.Kind
	read func(*cache.Cluster) map[id]cell
}{fromPods: {kinds.Pod, readPods}, fromNodes: {kinds.Node, readNodes}}

// Recorder turns a store's usage polls into its history. It is safe for concurrent use.
type Recorder struct {
	store *cache.Store
	log   *slog.Logger
	// seen belongs to the caller of Record.
	seen map[string]*[sources]lastPoll

	mu   sync.Mutex
	book *Book
}

type lastPoll struct {
	samples *cache.Samples
	// at is the time of the newest sample in the last poll that had any.
	at   time.Time
	full bool
}

// NewRecorder gives the store an empty history, which will reach back as far as retention.
func NewRecorder(store *cache.Store, retention time.Duration, log *slog.Logger) *Recorder {
	r := &Recorder{store: store, log: log, seen: map[string]*[sources]lastPoll{}}
	r.book = &Book{retention: retention, now: tiers[0].start(time.Now().Unix()), chapters: map[string]*chapter{}}
	store.SetHistory(r.book)
	return r
}

// Run records until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.Record(time.Now())
		case <-ctx.Done():
			return
		}
	}
}

// Record moves the history on to now, and adds the polls that it has not seen.
// It is one step of [Recorder.Run], and calls must not overlap.
func (r *Recorder) Record(now time.Time) {
	snapshot := r.store.Snapshot()
	if minute := tiers[0].start(now.Unix()); minute != In(snapshot).now {
		r.edit(func(b *Book) { b.turn(minute) })
	}
	maps.DeleteFunc(r.seen, func(name string, _ *[sources]lastPoll) bool { return snapshot.Cluster(name) == nil })
	for _, c := range snapshot.Clusters {
		if r.seen[c.Name] == nil {
			r.seen[c.Name] = new([sources]lastPoll)
		}
		for s := range sources {
			if last := &r.seen[c.Name][s]; last.advance(c, s, now) {
				r.add(c, s, last)
			}
		}
	}
}

// advance reports whether the cluster has a new poll that tells of the present.
func (last *lastPoll) advance(c *cache.Cluster, s source, now time.Time) bool {
	t := c.Table(polled[s].kind.GroupKind)
	if t == nil || t.Samples == last.samples || c.State == cache.Syncing {
		return false
	}
	if last.samples = t.Samples; t.Samples.State != cache.SamplesFresh || t.Samples.At.IsZero() {
		return false
	}
	// A poll out of Redis may be hours old, and a metrics server that is stuck repeats itself. Age
	// alone cannot tell, since a cluster's clock may be wrong; but then its samples still move on.
	moved := !last.at.IsZero() && t.Samples.At.After(last.at)
	last.at = t.Samples.At
	return c.State == cache.Ready && t.State == cache.TableReady && (moved || now.Sub(last.at).Abs() <= recentWithin)
}

func (r *Recorder) add(c *cache.Cluster, s source, last *lastPoll) {
	cells := polled[s].read(c)
	poll := frameOf(cells)
	if poll.full && !last.full {
		r.log.Warn("the cluster has too many series, so some get no usage history", "cluster", c.Name, "series", len(cells), "limit", maxSeries)
	}
	last.full = poll.full
	r.edit(func(b *Book) { b.add(c.Name, s, poll) })
}

func (r *Recorder) edit(change func(*Book)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.book = r.book.next()
	change(r.book)
	r.store.SetHistory(r.book)
}
