package paths

import (
	"sync"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// memo remembers results and errors. The zero value is empty.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
	count   int
}

// get returns a key's result, which it computes only once. A new key counts as some of what is limited, and fails beyond the limit.
func (m *memo[K, V]) get(key K, count, limit int, what string, compute func() (V, error)) (none V, _ error) {
	m.mu.Lock()
	result := m.results[key]
	if result == nil && m.count+count <= limit {
		if m.results == nil {
			m.results = map[K]func() (V, error){}
		}
		result = sync.OnceValues(compute)
		m.results[key], m.count = result, m.count+count
	}
	m.mu.Unlock()
	if result == nil {
		return none, view.OverLimit("an operation may have at most %d different %s", limit, what)
	}
	return result()
}
