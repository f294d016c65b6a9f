package live

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// callerJoins is the most turns that one caller's joiners have at once. It is
	// half of what a caller's streams may have by default, so the rest is left
	// for those that are up to date.
	callerJoins = 4
	// overdueAfter is how long a turn keeps the next joiner waiting. One that
	// takes longer is stuck or very heavy, and goes on beside the others.
	overdueAfter = 5 * turnTime
	// earlyTurns is how many of a joiner's turns go ahead of those who have had more.
	earlyTurns = 2
)

// joiner is the place in the queue of a subscriber who is new, resumes or has
// fallen behind, or of an operation that has only such subscribers. One goroutine uses it.
type joiner struct {
	queue   *joinQueue
	caller  string
	arrived time.Time
	turns   int
}

// before orders joiners. Early turns come first, so one who needs little never waits
// for those who need much. Those go in order of arrival: if they took turns
// evenly, all would finish last, with the most changes to make up for.
func (j *joiner) before(other *joiner) bool {
	if early := j.turns < earlyTurns; early != (other.turns < earlyTurns) {
		return early
	}
	return j.arrived.Before(other.arrived)
}

// joinQueue is where joiners wait for their turns. It lets in one for each processor,
// so a crowd of them waits here, and not ahead of the streams that are up to date.
type joinQueue struct {
	processors places

	mu      sync.Mutex
	callers map[string]*callerQueue
}

// callerQueue keeps one caller's crowd from standing ahead of the other callers' joiners.
type callerQueue struct {
	places
	// joiners counts those who wait or have a turn.
	joiners int
}

func newJoinQueue() *joinQueue {
	return &joinQueue{processors: places{free: runtime.GOMAXPROCS(0)}, callers: map[string]*callerQueue{}}
}

func (q *joinQueue) newJoiner(op Operation) *joiner {
	return &joiner{queue: q, caller: op.Caller.Key(), arrived: time.Now()}
}

// enter waits for a turn, which leave ends.
func (j *joiner) enter(ctx context.Context) (leave func(), err error) {
	q := j.queue
	own := q.count(j.caller, 1)
	if err := own.acquire(ctx, j); err != nil {
		q.count(j.caller, -1)
		return nil, err
	}
	leaveOwn := func() {
		own.release()
		q.count(j.caller, -1)
	}
	if err := q.processors.acquire(ctx, j); err != nil {
		leaveOwn()
		return nil, err
	}
	j.turns++
	overdue := time.AfterFunc(overdueAfter, q.processors.release)
	return func() {
		if overdue.Stop() {
			q.processors.release()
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
		own = &callerQueue{places: places{free: callerJoins}}
		q.callers[caller] = own
	}
	own.joiners += joiners
	if own.joiners == 0 {
		delete(q.callers, caller)
	}
	return own
}

// places is a semaphore that serves its waiters in the order of [joiner.before].
type places struct {
	mu      sync.Mutex
	free    int
	waiters []*waiter
}

type waiter struct {
	*joiner
	granted chan struct{}
}

func (p *places) acquire(ctx context.Context, j *joiner) error {
	p.mu.Lock()
	if p.free > 0 {
		p.free--
		p.mu.Unlock()
		return nil
	}
	w := &waiter{j, make(chan struct{})}
	at, _ := slices.BinarySearchFunc(p.waiters, j, func(other *waiter, j *joiner) int {
		if j.before(other.joiner) {
			return 1
		}
		return -1
	})
	p.waiters = slices.Insert(p.waiters, at, w)
	p.mu.Unlock()

	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		if !p.withdraw(w) {
			p.release() // The place came at the same time.
		}
		return context.Cause(ctx)
	}
}

// withdraw removes a waiter, and reports whether it was still waiting.
func (p *places) withdraw(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.waiters, w)
	if at >= 0 {
		p.waiters = slices.Delete(p.waiters, at, at+1)
	}
	return at >= 0
}

func (p *places) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiters) == 0 {
		p.free++
		return
	}
	close(p.waiters[0].granted)
	p.waiters = slices.Delete(p.waiters, 0, 1)
}
