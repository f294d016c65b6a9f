package live

import (
	"context"
	"slices"
	"sync"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Hub connects operations to a store. It is safe for concurrent use.
type Hub struct {
	store *cache.Store
	want  func(cluster string, kind cache.Kind, namespaces ...string)

	feeds   registry[*feed]
	queries registry[*query]
	joiners *joinQueue

	mu sync.Mutex
	// snapshot is how far the watchers have been told of changes.
	snapshot *cache.Snapshot
	watchers map[*watcher]struct{}
	byTopic  map[cache.Topic]map[*watcher]struct{}
}

// NewHub returns a hub. It calls want to have an on-demand kind watched.
func NewHub(store *cache.Store, want func(cluster string, kind cache.Kind, namespaces ...string)) *Hub {
	return &Hub{
		store: store, want: want, joiners: newJoinQueue(), snapshot: store.Snapshot(),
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

// dispatch tells the watchers of all changes up to the latest snapshot.
func (h *Hub) dispatch() {
	from, to := h.snapshot, h.store.Snapshot()
	h.snapshot = to
	if from == to || len(h.watchers) == 0 {
		return
	}
	unlogged := between(from, to, func(topic cache.Topic, cluster string, change cache.Change) {
		for w := range h.byTopic[topic] {
			w.news.note(topic, cluster, change, w.topics[topic])
			signal(w.wake)
		}
	})
	if unlogged.empty() {
		return
	}
	for w := range h.watchers {
		for topic := range w.topics {
			if unlogged.touches(topic) {
				w.news.touch(topic)
			}
		}
		if unlogged.fleet {
			// One execution of each live query is a small price for not depending on every reader to note the topic.
			w.news.touch(cache.FleetTopic)
		}
		w.news.everything = w.news.everything || unlogged.everything
		if !w.news.empty() {
			signal(w.wake)
		}
	}
}

func (h *Hub) newWatcher() *watcher {
	w := &watcher{wake: make(chan struct{}, 1), topics: map[cache.Topic]bool{}, news: news{everything: true}}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers[w] = struct{}{}
	return w
}

// dropWatcher must be called by the watcher's own goroutine, as [Hub.watch] is.
func (h *Hub) dropWatcher(w *watcher) {
	h.mu.Lock()
	delete(h.watchers, w)
	h.mu.Unlock()
	topics := make([]cache.Topic, 0, len(w.topics))
	for topic := range w.topics {
		topics = append(topics, topic)
	}
	h.eachLocked(topics, func(topic cache.Topic) { h.unwatch(w, topic) })
}

// update is a snapshot, and a watcher's news up to it.
type update struct {
	snapshot *cache.Snapshot
	news
}

// take returns the latest snapshot, and the watcher's news since the last call.
func (h *Hub) take(w *watcher) update {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dispatch()
	taken := w.news
	w.news = news{}
	select {
	case <-w.wake:
	default:
	}
	return update{h.snapshot, taken}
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
	// Only this goroutine writes the watcher's topics, so it can read them without the lock.
	var changed []cache.Topic
	for topic, wanted := range interests {
		if wanted != w.interestIn(topic) {
			changed = append(changed, topic)
		}
	}
	// From this snapshot on, the hub tells the watcher of all the new topics.
	var told *cache.Snapshot
	h.eachLocked(changed, func(topic cache.Topic) {
		if interests[topic] == none {
			h.unwatch(w, topic)
			return
		}
		if h.byTopic[topic] == nil {
			h.byTopic[topic] = map[*watcher]struct{}{}
		}
		h.byTopic[topic][w], w.topics[topic], told = struct{}{}, interests[topic] == inRecords, h.snapshot
	})
	if told == nil || told == read {
		return
	}

	// After a long first round this reads much of the logs, so it takes no lock.
	var missed news
	unlogged := between(read, told, func(topic cache.Topic, cluster string, change cache.Change) {
		if wanted := interests[topic]; wanted != none {
			missed.note(topic, cluster, change, wanted == inRecords)
		}
	})
	missed.everything = unlogged.everything
	for _, topic := range changed {
		if interests[topic] != none && unlogged.touches(topic) {
			missed.touch(topic)
		}
	}
	if !missed.empty() {
		h.mu.Lock()
		defer h.mu.Unlock()
		missed.add(w.news)
		w.news = missed
		signal(w.wake)
	}
}

func (w *watcher) interestIn(topic cache.Topic) interest {
	switch records, known := w.topics[topic]; {
	case !known:
		return none
	case records:
		return inRecords
	default:
		return inTopic
	}
}

// eachLocked visits topics under the lock, which it lets go of between batches.
func (h *Hub) eachLocked(topics []cache.Topic, visit func(cache.Topic)) {
	const batch = 1024
	for topics := range slices.Chunk(topics, batch) {
		h.mu.Lock()
		for _, topic := range topics {
			visit(topic)
		}
		h.mu.Unlock()
	}
}

func (h *Hub) unwatch(w *watcher, topic cache.Topic) {
	delete(w.topics, topic)
	delete(h.byTopic[topic], w)
	if len(h.byTopic[topic]) == 0 {
		delete(h.byTopic, topic)
	}
}
