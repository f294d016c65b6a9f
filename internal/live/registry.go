package live

import (
	"context"
	"sync"
)

// registry holds the shared operations of one sort while they have subscribers.
type registry[T interface {
	close()
	joinable() bool
}] struct {
	mu   sync.Mutex
	open map[string]*registration[T]
}

type registration[T any] struct {
	value       T
	subscribers int
}

// join returns the operation with this key, starting it if need be, and stays
// its subscriber until ctx ends.
func (r *registry[T]) join(ctx context.Context, key string, start func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.open[key]
	if entry == nil || !entry.value.joinable() {
		if r.open == nil {
			r.open = map[string]*registration[T]{}
		}
		entry = &registration[T]{value: start()}
		r.open[key] = entry
	}
	entry.subscribers++
	context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if entry.subscribers--; entry.subscribers == 0 {
			if r.open[key] == entry {
				delete(r.open, key)
			}
			entry.value.close()
		}
	})
	return entry.value
}
