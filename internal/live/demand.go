package live

import (
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

const (
	// firstListWait is the longest that an operation waits for kinds that were
	// not being watched. After that it answers with a SYNCING gap.
	firstListWait = 3 * time.Second
	// cursorWait is the longest that a subscription waits for its cursor. After that it starts over.
	cursorWait = 2 * time.Second
	// renewEvery is how often a stream says that it still uses its on-demand kinds.
	renewEvery = 30 * time.Second
)

// Read calls read with a view of the latest snapshot. If that used kinds that
// were not being watched, it waits briefly for them and calls read again with
// a newer view, so that the last call has its whole answer from one snapshot.
func (h *Hub) Read(ctx context.Context, opts view.Options, read func(*view.View)) {
	h.retryForKinds(ctx, time.Now(), func() map[view.Demand]bool {
		v := view.New(h.store.Snapshot(), opts)
		read(v)
		return v.Demands()
	})
}

// Prepare is [Hub.Read] for validating a subscription's request, which may scan and wait for access reviews.
// It goes through the sync queue, and holds no time slice while it waits for kinds. Read fills in the
// request, and the time spent waiting counts towards the subscription's own wait.
func (h *Hub) Prepare(ctx context.Context, op Operation, request *Request, read func(*view.View)) (err error) {
	request.waited = h.retryForKinds(ctx, time.Now(), func() (demands map[view.Demand]bool) {
		_, err = op.runTask(ctx, h.syncQueue.newTicket(op), func(t *task) error {
			op.View.Rights = op.Caller.Rights(t.ctx)
			v := op.newView(t.ctx, h.store.Snapshot())
			read(v)
			demands = v.Demands()
			return nil
		})
		if err != nil {
			return nil
		}
		return demands
	})
	return err
}

// Once calls write exactly once, with a view whose [view.View.Fresh] follows
// the store. Kinds that it finds unwatched are started, but not waited for.
func (h *Hub) Once(opts view.Options, write func(*view.View)) {
	opts.Latest = h.store.Snapshot
	v := view.New(h.store.Snapshot(), opts)
	write(v)
	for demand := range v.Demands() {
		h.want(demand.Cluster, demand.Kind, demand.Namespace)
	}
}

// retryForKinds repeats an attempt until it lacks no kind, or firstListWait has passed
// since began. It returns how long it waited between attempts.
func (h *Hub) retryForKinds(ctx context.Context, began time.Time, attempt func() map[view.Demand]bool) (waited time.Duration) {
	deadline := began.Add(firstListWait)
	for {
		var awaited []view.Demand
		for demand, await := range attempt() {
			h.want(demand.Cluster, demand.Kind, demand.Namespace)
			if await {
				awaited = append(awaited, demand)
			}
		}
		now := time.Now()
		if len(awaited) == 0 || !now.Before(deadline) {
			return waited
		}
		listed := h.awaitKinds(ctx, awaited, deadline)
		waited += time.Since(now)
		if !listed {
			return waited
		}
	}
}

// awaitKinds waits until all of the kinds are listed or the deadline passes, and
// reports whether any of them was.
func (h *Hub) awaitKinds(ctx context.Context, kinds []view.Demand, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for {
		snapshot, listed, syncing := h.store.Snapshot(), 0, 0
		for _, demand := range kinds {
			if c := snapshot.Cluster(demand.Cluster); c != nil {
				// There is no table until the replica that watches the cluster has heard of the demand.
				if t := c.Table(demand.Kind); t == nil || t.In(demand.Namespace).State == cache.TableSyncing {
					syncing++
				} else {
					listed++
				}
			}
		}
		if syncing == 0 || !wait(ctx, snapshot.Superseded()) {
			return listed > 0
		}
	}
}

// awaitCursor waits briefly for this replica to catch up with the one that issued a cursor.
func (h *Hub) awaitCursor(ctx context.Context, cursor listing.Cursor) {
	ctx, cancel := context.WithTimeout(ctx, cursorWait)
	defer cancel()
	snapshot := h.store.Snapshot()
	for cursor.Ahead(snapshot) && wait(ctx, snapshot.Superseded()) {
		snapshot = h.store.Snapshot()
	}
}

// wait waits for an event. It returns false if ctx ends first.
func wait(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}
