package writetoken

import (
	"context"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// Timeout is how long an operation waits for writes to reach the cache.
	Timeout = 2 * time.Second
	// minInterval keeps a busy fleet from having every write looked up after each commit.
	minInterval = 5 * time.Millisecond
)

// Waiter waits for writes to reach a store. Want starts the watch of a kind.
type Waiter struct {
	Store *cache.Store
	Want  func(cluster string, kind cache.Kind, namespaces ...string)
}

// Wait returns the writes that became visible, and those that were still pending
// when ctx ended. A write that a view with opts may not see is in neither.
func (w Waiter) Wait(ctx context.Context, opts view.Options, writes []view.Write) (visible map[view.Write]bool, pending []view.Write) {
	visible, pending = map[view.Write]bool{}, slices.Clone(writes)
	for {
		snapshot := w.Store.Snapshot()
		v := view.New(snapshot, opts)
		pending = slices.DeleteFunc(pending, func(write view.Write) bool {
			ok, err := v.Shows(write)
			if ok {
				visible[write] = true
			}
			// An access review that timed out is not a denial.
			return ok || code.Of(err) == code.Forbidden && ctx.Err() == nil
		})
		for demand := range v.Demands() {
			w.Want(demand.Cluster, demand.Kind, demand.Namespace)
		}
		if len(pending) == 0 {
			return visible, nil
		}
		select {
		case <-snapshot.Superseded():
			time.Sleep(minInterval)
		case <-ctx.Done():
			return visible, pending
		}
	}
}
