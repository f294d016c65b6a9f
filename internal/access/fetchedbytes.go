package access

import (
	"sync"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// The most bytes of JSON that the running operations of one user, and of all, may have fetched.
const maxUserFetchedBytes, maxFetchedBytes = 32 << 20, 128 << 20

var (
	errUserFetchedBytes = code.Errorf(code.LimitExceeded,
		"your operations have read more than %d MiB from aggregated APIs: name fewer namespaces, or end some streams", maxUserFetchedBytes>>20)
	errFetchedBytes = code.Errorf(code.LimitExceeded,
		"running operations have read more than %d MiB from aggregated APIs: try again later", maxFetchedBytes>>20)
)

// fetchedBytes counts what the running operations have fetched.
type fetchedBytes struct {
	mu     sync.Mutex
	byUser map[string]int64
	total  int64
}

func (b *fetchedBytes) reserve(user string, bytes int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.byUser[user]+bytes > maxUserFetchedBytes:
		return errUserFetchedBytes
	case b.total+bytes > maxFetchedBytes:
		return errFetchedBytes
	}
	b.byUser[user] += bytes
	b.total += bytes
	return nil
}

func (b *fetchedBytes) release(user string, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total -= bytes
	if b.byUser[user] -= bytes; b.byUser[user] == 0 {
		delete(b.byUser, user)
	}
}
