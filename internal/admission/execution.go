package admission

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

var (
	errNoMemory = overLimit("the gateway is at its limit of memory for operations: try again shortly, or ask for smaller pages or fewer fields")
	errTooLarge = overLimit("the operation needs more memory than the gateway's limit leaves for one: ask for smaller pages or fewer fields")
)

// Reserve waits for more memory for an executing operation. Only one call may be in progress at a time.
type Reserve func(ctx context.Context, bytes int64) error

// ReserveFrom returns the Reserve of the query or mutation in ctx, or nil if ctx has no ticket.
func ReserveFrom(ctx context.Context) Reserve {
	if t := FromContext(ctx); t != nil {
		return t.grow
	}
	return nil
}

// BeginRun waits until the stream in ctx may execute once more. Calling done gives back the run's slots and memory.
// If ctx has no ticket, it returns at once with a nil Reserve.
func BeginRun(ctx context.Context) (reserve Reserve, done func(), err error) {
	t := FromContext(ctx)
	if t == nil {
		return nil, func() {}, nil
	}
	a, c := t.account, t.account.controller
	if err := a.runSlots.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	if err := c.slots.Acquire(ctx, 1); err != nil {
		a.runSlots.Release(1)
		return nil, nil, err
	}
	lease := c.budget.NewLease()
	reserve = func(ctx context.Context, bytes int64) error { return a.growRun(ctx, lease, bytes) }
	return reserve, func() {
		lease.Release()
		c.slots.Release(1)
		a.runSlots.Release(1)
	}, nil
}

// waitPolicy bounds a wait for memory.
type waitPolicy struct {
	timeout time.Duration
	// quarters is the fraction of the caller's slots, and of the gateway's, that may wait. The rest is left for small operations.
	quarters int
}

func (w waitPolicy) maxWaiters(slots int) int64 { return int64(slots*w.quarters+3) / 4 }

func (c *Controller) requestWait() waitPolicy {
	return waitPolicy{timeout: c.limits.QueueTime, quarters: 2}
}

// grow adds to a request's lease. It waits for as long as a request may queue.
func (t *Ticket) grow(ctx context.Context, bytes int64) error {
	if t.lease.TryGrow(bytes) {
		return nil
	}
	a := t.account
	return a.awaitMemory(ctx, &a.waitingRequests, t.lease, bytes, a.controller.requestWait())
}

// growRun adds to the lease of a stream's run. It waits for as long as the run may take.
func (a *Account) growRun(ctx context.Context, lease *memory.Lease, bytes int64) error {
	if lease.TryGrow(bytes) {
		return nil
	}
	// A rejection ends the stream, so some waiting slots are kept for streams that are up to date.
	wait := waitPolicy{timeout: a.controller.limits.Time, quarters: 3}
	catchingUp := live.LeaveSyncQueue(ctx)
	if catchingUp {
		wait.quarters = 2
	}
	return a.awaitMemory(ctx, &a.waitingRuns, lease, bytes, wait)
}

// awaitMemory adds to a lease, unless too many of the caller's operations are waiting already.
func (a *Account) awaitMemory(ctx context.Context, waiting *atomic.Int64, lease *memory.Lease, bytes int64, wait waitPolicy) error {
	if !tryAdd(waiting, 1, wait.maxWaiters(a.controller.limits.CallerOperations)) {
		return errNoMemory
	}
	defer waiting.Add(-1)
	return a.controller.awaitMemory(ctx, lease, bytes, wait)
}

// awaitMemory adds to a lease, unless that means waiting and too many of the gateway's operations are waiting already.
func (c *Controller) awaitMemory(ctx context.Context, lease *memory.Lease, bytes int64, wait waitPolicy) error {
	if lease.TryGrow(bytes) {
		return nil
	}
	if !tryAdd(&c.waiting, 1, wait.maxWaiters(c.limits.Operations)) {
		return errNoMemory
	}
	defer c.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, wait.timeout)
	defer cancel()
	switch err := lease.Grow(ctx, bytes); {
	case err == nil:
		return nil
	case errors.Is(err, memory.ErrTooLarge):
		return errTooLarge
	default:
		return errNoMemory
	}
}
