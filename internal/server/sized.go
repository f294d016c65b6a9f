package server

import (
	"sync"

	"k8s.io/utils/lru"
)

// entryOverhead keeps a flood of tiny entries from being free.
const entryOverhead = 256

// sizedCache keeps the most recently used values, up to a total size. It is safe for concurrent use.
type sizedCache[V any] struct {
	entries *lru.Cache

	mu   sync.Mutex
	room int
}

type sizedEntry[V any] struct {
	value V
	size  int
}

func newSizedCache[V any](capacity int) *sizedCache[V] {
	c := &sizedCache[V]{room: capacity}
	// Only add evicts, and it holds the lock.
	c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, entry any) { c.room += entry.(sizedEntry[V]).size })
	return c
}

func (c *sizedCache[V]) get(key string) (V, bool) {
	found, ok := c.entries.Get(key)
	entry, _ := found.(sizedEntry[V])
	return entry.value, ok
}

func (c *sizedCache[V]) add(key string, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	entry := sizedEntry[V]{value, size + entryOverhead}
	c.entries.Add(key, entry)
	for c.room -= entry.size; c.room < 0; {
		c.entries.RemoveOldest()
	}
}
