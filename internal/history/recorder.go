package history

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// maxSampleAge is the age up to which a sample counts as current, if it is not known to be newer than the last.
const maxSampleAge = 90 * time.Second

// polled holds each source's kind, and what reads its series from a cluster.
var polled = [sources]struct {
	kind *kinds.Kind
	read func(*cache.Cluster) map[id]cell
}{fromPods: {kinds.Pod, readPods}, fromNodes: {kinds.Node, readNodes}}

// Recorder computes the history from successive snapshots. It is safe for concurrent use.
type Recorder struct {
	log     *slog.Logger
	changed chan struct{}
	// seen belongs to the caller of Record.
	seen map[string]*[sources]lastPoll

	mu   sync.Mutex
	book *History
	// clusters names those in the last recorded snapshot. The slice is replaced, never edited.
	clusters []string
}

type lastPoll struct {
	samples *cache.Samples
	// at is the time of the newest sample in the last poll that had any.
	at   time.Time
	full bool
}

// NewRecorder returns a recorder with an empty history, which will reach back as far as retention.
func NewRecorder(retention time.Duration, log *slog.Logger) *Recorder {
	return &Recorder{
		log: log, changed: make(chan struct{}, 1), seen: map[string]*[sources]lastPoll{},
		book: &History{retention: retention, chapters: map[string]*chapter{}},
	}
}

// Record advances the history to now, adds the snapshot's polls that it has not seen yet, and returns
// the result. If nothing has changed, that is the same value as before. Calls must not overlap.
func (r *Recorder) Record(snapshot *cache.Snapshot, now time.Time) cache.History {
	if minute := tiers[0].start(now.Unix()); minute != r.current().now {
		r.edit(func(b *History) { b.turn(minute) })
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
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clusters = slices.Sorted(maps.Keys(r.seen))
	return r.book
}

// Changed receives after the history has changed, which an [Archive] can cause between calls of Record.
func (r *Recorder) Changed() <-chan struct{} { return r.changed }

func (r *Recorder) current() *History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.book
}

func (r *Recorder) clusterNames() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.clusters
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
	return c.State == cache.Ready && t.State == cache.TableReady && (moved || now.Sub(last.at).Abs() <= maxSampleAge)
}

func (r *Recorder) add(c *cache.Cluster, s source, last *lastPoll) {
	cells := polled[s].read(c)
	poll := frameOf(cells)
	if poll.full && !last.full {
		r.log.Warn("the cluster has too many series, so some get no usage history", "cluster", c.Name, "series", len(cells), "limit", maxSeries)
	}
	last.full = poll.full
	r.edit(func(b *History) { b.add(c.Name, s, poll) })
}

func (r *Recorder) edit(change func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.book = r.book.next()
	change(r.book)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}
