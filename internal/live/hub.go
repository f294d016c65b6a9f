package live

import (
	"context"
	"slices"
	"sync"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Hub connects operations to a store. It is safe for concurrent use.
type Hub struct {
	store *cache.Store
	want  func(cluster string, kind cache.Kind, namespaces ...string)

	feeds   registry[*feed]
	queries registry[*query]

	mu sync.Mutex
	// snapshot is how far the watchers have been told of changes.
	snapshot *cache.Snapshot
	watchers map[*watcher]struct{}
	byTopic  map[cache.Topic]map[*watcher]struct{}
}

// NewHub returns a hub. It calls want to have an on-demand kind watched.
func NewHub(store *cache.Store, want func(cluster string, kind cache.Kind, namespaces ...string)) *Hub {
	return &Hub{
		store: store, want: want, snapshot: store.Snapshot(),
		watchers: map[*watcher]struct{}{}, byTopic: map[cache.Topic]map[*watcher]struct{}{},
	}
}

// Run passes changes on until ctx ends. Streams stand still without it.
func (h *Hub) Run(ctx context.Context) {
	go h.keepTime(ctx)
	for {
		h.mu.Lock()
		h.dispatch()
		superseded := h.snapshot.Superseded()
		h.mu.Unlock()
		select {
		case <-superseded:
		case <-ctx.Done():
			return
		}
	}
}

// watcher is one shared operation's interest in changes. The hub's lock guards it.
type watcher struct {
	// wake holds a token while there is news.
	wake chan struct{}
	// topics is true for those where the watcher needs to know which record changed.
	topics map[cache.Topic]bool
	news   news
}

// news is what has happened to a watcher's topics. The zero value is nothing.
type news struct {
	topics  topicSet
	records history
	// everything means that the details were lost: anything may have changed.
	everything bool
}

// maxNewsRecords bounds what is noted for a watcher that is busy.
const maxNewsRecords = 1 << 16

func (w *watcher) tell(topic cache.Topic, cluster string, change cache.Change) {
	n := &w.news
	if n.topics == nil {
		n.topics, n.records = topicSet{}, history{}
	}
	n.topics[topic] = struct{}{}
	if w.topics[topic] && change.Subject == cache.RecordChanged && !n.everything {
		n.records.note(view.Ref{Cluster: cluster, Kind: change.Kind, Key: change.Key()}, change)
		n.everything = len(n.records) > maxNewsRecords
	}
	w.rouse()
}

func (w *watcher) lose() {
	w.news.everything = true
	w.rouse()
}

func (w *watcher) rouse() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// dispatch tells the watchers of all changes up to the latest snapshot.
func (h *Hub) dispatch() {
	from, to := h.snapshot, h.store.Snapshot()
	if h.snapshot = to; from == to || len(h.watchers) == 0 {
		return
	}
	whole := between(from, to, func(topic cache.Topic, cluster string, change cache.Change) {
		for w := range h.byTopic[topic] {
			w.tell(topic, cluster, change)
		}
	})
	if !whole {
		for w := range h.watchers {
			w.lose()
		}
	}
}

// between visits the topics touched between two snapshots, and reports whether
// the logs still held them all.
func between(from, to *cache.Snapshot, visit func(cache.Topic, string, cache.Change)) (whole bool) {
	if !slices.EqualFunc(from.Clusters, to.Clusters, func(a, b *cache.Cluster) bool {
		return a.Incarnation == b.Incarnation && a.Revision == b.Revision
	}) {
		// Clusters come and go too seldom for this to need any finer grain.
		return false
	}
	if from.Groups.Digest != to.Groups.Digest {
		// Resource groups change as seldom.
		return false
	}
	for i, cluster := range to.Clusters {
		changes, ok := cluster.Since(from.Clusters[i].Position)
		if !ok {
			return false
		}
		if to.HistoryMoved(from, cluster.Name) {
			visit(cache.HistoryTopic(cluster.Name), cluster.Name, cache.Change{Subject: cache.SamplesChanged})
		}
		for _, change := range changes {
			for topic := range change.Topics(cluster.Name) {
				visit(topic, cluster.Name, change)
			}
		}
	}
	return secondsBetween(from, to, visit)
}

func (h *Hub) newWatcher() *watcher {
	w := &watcher{wake: make(chan struct{}, 1), topics: map[cache.Topic]bool{}, news: news{everything: true}}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers[w] = struct{}{}
	return w
}

func (h *Hub) dropWatcher(w *watcher) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.watchers, w)
	for topic := range w.topics {
		h.unwatch(w, topic)
	}
}

// take returns the latest snapshot, and the watcher's news up to it.
func (h *Hub) take(w *watcher) (*cache.Snapshot, news) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dispatch()
	taken := w.news
	w.news = news{}
	select {
	case <-w.wake:
	default:
	}
	return h.snapshot, taken
}

// interest says how a watcher now cares about a topic.
type interest uint8

const (
	none interest = iota
	inTopic
	inRecords
)

// watch changes a watcher's topics after it has read a snapshot, and tells it
// of whatever has touched the new ones since.
func (h *Hub) watch(w *watcher, read *cache.Snapshot, interests map[cache.Topic]interest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, live := h.watchers[w]; !live {
		return
	}
	added := false
	for topic, interest := range interests {
		if interest == none {
			h.unwatch(w, topic)
		} else if records, known := w.topics[topic]; !known || records != (interest == inRecords) {
			if h.byTopic[topic] == nil {
				h.byTopic[topic] = map[*watcher]struct{}{}
			}
			h.byTopic[topic][w], w.topics[topic], added = struct{}{}, interest == inRecords, true
		}
	}
	if !added {
		return
	}
	whole := between(read, h.snapshot, func(topic cache.Topic, cluster string, change cache.Change) {
		if interests[topic] != none {
			w.tell(topic, cluster, change)
		}
	})
	if !whole {
		w.lose()
	}
}

func (h *Hub) unwatch(w *watcher, topic cache.Topic) {
	delete(w.topics, topic)
	if delete(h.byTopic[topic], w); len(h.byTopic[topic]) == 0 {
		delete(h.byTopic, topic)
	}
}
