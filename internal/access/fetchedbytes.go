package access

import (
	"sync"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// maxUserFetchedBytes is the most JSON that the running operations of one user may have fetched.
const maxUserFetchedBytes = 32 << 20

var (
	errUserFetchedBytes = code.Errorf(code.LimitExceeded,
		"your operations have read more than %d MiB from aggregated APIs: name fewer namespaces, or end some streams", maxUserFetchedBytes>>20)
	errFetchMemory = code.Errorf(code.LimitExceeded, "the gateway is at its limit of memory: try again later, or name fewer namespaces")
)

// fetchedBytes counts what the running operations have fetched, against their users and against the
// gateway's memory. It comes out of the streams' share, since a stream keeps it for as long as it is open.
type fetchedBytes struct {
	budget *memory.Budget

	mu     sync.Mutex
	byUser map[string]int64
}

func (b *fetchedBytes) reserve(user string, bytes int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byUser[user]+bytes > maxUserFetchedBytes {
		return errUserFetchedBytes
	}
	if !b.budget.Keep(bytes, memory.Low) {
		return errFetchMemory
	}
	b.byUser[user] += bytes
	return nil
}

func (b *fetchedBytes) release(user string, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.budget.Drop(bytes)
	b.byUser[user] -= bytes
	if b.byUser[user] == 0 {
		delete(b.byUser, user)
	}
}
