package live

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// maxCallerSyncs is the most time slices that one caller's syncs have at once. It is half
	// of a caller's default limit, so the rest is left for subscribers that are up to date.
	maxCallerSyncs = 4
	// overdueAfter is how long a time slice keeps the next sync waiting. One that
	// takes longer is blocked or very heavy, and goes on beside the others.
	overdueAfter = 5 * timeSlice
	// earlyTimeSlices is how many of a sync's time slices have priority.
	earlyTimeSlices = 2
)

// syncTicket orders one sync in the queue: that of a subscriber that is new, resumes or has
// fallen behind, or of an execution that has only such subscribers. One goroutine uses it.
type syncTicket struct {
	queue      *syncQueue
	caller     string
	arrived    time.Time
	timeSlices int
}

// before puts early time slices first, so that a short sync never waits for long ones. Those go in order
// of arrival: with round-robin all of them would finish last, with the most changes to catch up on.
func (t *syncTicket) before(other *syncTicket) bool {
	if early := t.timeSlices < earlyTimeSlices; early != (other.timeSlices < earlyTimeSlices) {
		return early
	}
	return t.arrived.Before(other.arrived)
}

// syncQueue admits one sync for each processor, so that a burst of
// them waits here, and not ahead of the subscribers that are up to date.
type syncQueue struct {
	processors prioritySemaphore

	mu      sync.Mutex
	callers map[string]*callerQueue
}

// callerQueue keeps one caller's burst of syncs from delaying other callers'.
type callerQueue struct {
	prioritySemaphore
	// tickets counts the syncs that are waiting or running.
	tickets int
}

func newSyncQueue() *syncQueue {
	return &syncQueue{processors: prioritySemaphore{free: runtime.GOMAXPROCS(0)}, callers: map[string]*callerQueue{}}
}

func (q *syncQueue) newTicket(op Operation) *syncTicket {
	return &syncTicket{queue: q, caller: op.Caller.Key(), arrived: time.Now()}
}

// enter waits for a time slice, which leave ends.
func (t *syncTicket) enter(ctx context.Context) (leave func(), err error) {
	q := t.queue
	own := q.count(t.caller, 1)
	if err := own.acquire(ctx, t); err != nil {
		q.count(t.caller, -1)
		return nil, err
	}
	leaveOwn := func() {
		own.release()
		q.count(t.caller, -1)
	}
	if err := q.processors.acquire(ctx, t); err != nil {
		leaveOwn()
		return nil, err
	}
	t.timeSlices++
	overdue := time.AfterFunc(overdueAfter, q.processors.release)
	return func() {
		if overdue.Stop() {
			q.processors.release()
		}
		leaveOwn()
	}, nil
}

// count adds to a caller's number of syncs, and returns their queue, which exists while they have any.
func (q *syncQueue) count(caller string, tickets int) *callerQueue {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.callers[caller]
	if own == nil {
		own = &callerQueue{prioritySemaphore: prioritySemaphore{free: maxCallerSyncs}}
		q.callers[caller] = own
	}
	own.tickets += tickets
	if own.tickets == 0 {
		delete(q.callers, caller)
	}
	return own
}

// prioritySemaphore serves its waiters in the order of [syncTicket.before].
type prioritySemaphore struct {
	mu      sync.Mutex
	free    int
	waiters []*waiter
}

type waiter struct {
	*syncTicket
	granted chan struct{}
}

func (p *prioritySemaphore) acquire(ctx context.Context, t *syncTicket) error {
	p.mu.Lock()
	if p.free > 0 {
		p.free--
		p.mu.Unlock()
		return nil
	}
	w := &waiter{t, make(chan struct{})}
	at, _ := slices.BinarySearchFunc(p.waiters, t, func(other *waiter, t *syncTicket) int {
		if t.before(other.syncTicket) {
			return 1
		}
		return -1
	})
	p.waiters = slices.Insert(p.waiters, at, w)
	p.mu.Unlock()

	if wait(ctx, w.granted) {
		return nil
	}
	if !p.withdraw(w) {
		p.release() // The permit came at the same time.
	}
	return context.Cause(ctx)
}

// withdraw removes a waiter, and reports whether it was still waiting.
func (p *prioritySemaphore) withdraw(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.waiters, w)
	if at >= 0 {
		p.waiters = slices.Delete(p.waiters, at, at+1)
	}
	return at >= 0
}

func (p *prioritySemaphore) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiters) == 0 {
		p.free++
		return
	}
	close(p.waiters[0].granted)
	p.waiters = slices.Delete(p.waiters, 0, 1)
}

type leaveQueueKey struct{}

// withLeave lets [LeaveSyncQueue] call leave early. It returns a leave that may still be called after that.
func withLeave(ctx context.Context, leave func()) (context.Context, func()) {
	leave = sync.OnceFunc(leave)
	return context.WithValue(ctx, leaveQueueKey{}, leave), leave
}

// LeaveSyncQueue releases the sync queue's permit for the time slice of ctx, and reports whether that belongs
// to a sync. A time slice that is about to block for long calls it, so that other syncs can proceed.
func LeaveSyncQueue(ctx context.Context) (syncing bool) {
	leave, ok := ctx.Value(leaveQueueKey{}).(func())
	if ok {
		leave()
	}
	return ok
}
