package history

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// maxSampleAge is the age up to which a sample counts as current, if it is not known to be newer than the last.
const maxSampleAge = 90 * time.Second

// polled holds each source's kind, and the function that computes its series.
var polled = [sources]struct {
	kind *kinds.Kind
	read func(*cache.Cluster) map[seriesID]aggregate
}{fromPods: {kinds.Pod, readPods}, fromNodes: {kinds.Node, readNodes}}

// Recorder computes the history from successive snapshots. It is safe for concurrent use.
type Recorder struct {
	log     *slog.Logger
	changed async.Signal
	// seen belongs to the caller of Record.
	seen map[string]*[sources]lastPoll

	mu      sync.Mutex
	history *History
	// clusters names those in the last recorded snapshot. The slice is replaced, never edited.
	clusters []string
}

type lastPoll struct {
	samples *cache.Samples
	// at is the time of the newest sample in the last poll that had any.
	at        time.Time
	truncated bool
}

// NewRecorder returns a recorder with an empty history and the given retention.
func NewRecorder(retention time.Duration, log *slog.Logger) *Recorder {
	return &Recorder{
		log: log, changed: async.NewSignal(), seen: map[string]*[sources]lastPoll{},
		history: &History{retention: retention, clusters: map[string]*clusterHistory{}},
	}
}

// Record advances the history to now, adds the snapshot's polls that it has not seen yet, and returns
// the result. If nothing has changed, that is the same value as before. Calls must not overlap.
func (r *Recorder) Record(snapshot *cache.Snapshot, now time.Time) cache.History {
	if minute := tiers[0].start(now.Unix()); minute != r.current().now {
		r.edit(func(h *History) { h.advance(minute) })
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
	return r.history
}

// Changed receives after the history has changed, which a [RedisSync] can cause between calls of Record.
func (r *Recorder) Changed() <-chan struct{} { return r.changed }

func (r *Recorder) current() *History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history
}

func (r *Recorder) clusterNames() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.clusters
}

// advance reports whether the cluster has a new poll with current samples.
func (last *lastPoll) advance(c *cache.Cluster, s source, now time.Time) bool {
	t := c.Table(polled[s].kind.GroupKind)
	if t == nil || t.Samples == last.samples || c.State == cache.Syncing {
		return false
	}
	last.samples = t.Samples
	if t.Samples.State != cache.SamplesFresh || t.Samples.At.IsZero() {
		return false
	}
	// A poll loaded from Redis may be hours old, and a stuck metrics server repeats its samples. Age alone
	// is no test, because a cluster's clock may be wrong; but in that case its timestamps still advance.
	newer := !last.at.IsZero() && t.Samples.At.After(last.at)
	last.at = t.Samples.At
	return c.State == cache.Ready && t.State == cache.TableReady && (newer || now.Sub(last.at).Abs() <= maxSampleAge)
}

func (r *Recorder) add(c *cache.Cluster, s source, last *lastPoll) {
	aggregates := polled[s].read(c)
	poll := newBucket(aggregates)
	if poll.truncated && !last.truncated {
		r.log.Warn("the cluster has too many series, so some get no usage history", "cluster", c.Name, "series", len(aggregates), "limit", maxSeries)
	}
	last.truncated = poll.truncated
	r.edit(func(h *History) { h.add(c.Name, s, poll) })
}

func (r *Recorder) edit(change func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = r.history.next()
	change(r.history)
	r.changed.Send()
}
