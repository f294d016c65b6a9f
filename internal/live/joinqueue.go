package live

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// callerJoins is the most turns that one caller's joiners have at once. It is
	// half of what a caller's streams may have by default, so the rest is left
	// for those that are up to date.
	callerJoins = 4
	// overdueAfter is how long a turn keeps the next joiner waiting. One that
	// takes longer is stuck or very heavy, and goes on beside the others.
	overdueAfter = 5 * turnTime
)

// joinQueue is where joiners wait for their turns: subscribers who are new,
// resume or have fallen behind. It lets in one for each processor, so a crowd
// of them waits here, and not ahead of the streams that are up to date.
type joinQueue struct {
	processors *semaphore.Weighted

	mu      sync.Mutex
	callers map[string]*callerQueue
}

// callerQueue keeps one caller's crowd from standing ahead of the other callers' joiners.
type callerQueue struct {
	turns *semaphore.Weighted
	// joiners counts those who wait or have a turn.
	joiners int
}

func newJoinQueue() *joinQueue {
	return &joinQueue{processors: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))), callers: map[string]*callerQueue{}}
}

// enter waits for a turn, which leave ends.
func (q *joinQueue) enter(ctx context.Context, caller string) (leave func(), err error) {
	own := q.count(caller, 1)
	if err := own.turns.Acquire(ctx, 1); err != nil {
		q.count(caller, -1)
		return nil, err
	}
	leaveOwn := func() {
		own.turns.Release(1)
		q.count(caller, -1)
	}
	if err := q.processors.Acquire(ctx, 1); err != nil {
		leaveOwn()
		return nil, err
	}
	overdue := time.AfterFunc(overdueAfter, func() { q.processors.Release(1) })
	return func() {
		if overdue.Stop() {
			q.processors.Release(1)
		}
		leaveOwn()
	}, nil
}

// count adds to a caller's joiners, and returns their queue, which lasts while they have any.
func (q *joinQueue) count(caller string, joiners int) *callerQueue {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.callers[caller]
	if own == nil {
		own = &callerQueue{turns: semaphore.NewWeighted(callerJoins)}
		q.callers[caller] = own
	}
	own.joiners += joiners
	if own.joiners == 0 {
		delete(q.callers, caller)
	}
	return own
}
