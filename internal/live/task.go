package live

import (
	"cmp"
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// A task yields after this long, or this many objects.
const (
	timeSlice        = 10 * time.Millisecond
	timeSliceObjects = 500
)

// task is one piece of an operation's work. A long one takes several time slices,
// and queues again for each, so that it delays nobody for long.
type task struct {
	op     Operation
	parent context.Context
	// ticket is nil unless the task is part of a sync.
	ticket *syncTicket

	// ctx is that of the current time slice. Whatever outlasts a yield must not use it.
	ctx     context.Context
	release func()
	began   time.Time
	objects int
	// busy is the time spent in the time slices that have ended.
	busy time.Duration
}

// runTask calls do as one task, and returns the time that it took without its
// waits. After an error, the results of do must be discarded.
func (op Operation) runTask(ctx context.Context, ticket *syncTicket, do func(*task) error) (busy time.Duration, err error) {
	t := &task{op: op, parent: ctx, ticket: ticket}
	if err := t.beginTimeSlice(); err != nil {
		return 0, err
	}
	defer func() {
		if value := recover(); value != nil {
			err = op.Panicked(t.ctx, value)
		}
		t.endTimeSlice()
		busy = t.busy
	}()
	err = do(t)
	return 0, cmp.Or(context.Cause(t.ctx), err)
}

// yieldIfDue must be called before the work on each object. It may wait for another time slice.
func (t *task) yieldIfDue() error {
	if err := context.Cause(t.ctx); err != nil {
		return err
	}
	t.objects++
	if t.objects <= timeSliceObjects && time.Since(t.began) < timeSlice {
		return nil
	}
	return t.yield()
}

func (t *task) yield() error {
	if err := context.Cause(t.ctx); err != nil {
		return err
	}
	t.endTimeSlice()
	if t.busy > t.op.Timeout {
		return view.OverLimit("the operation ran for longer than the limit of %s", t.op.Timeout)
	}
	return t.beginTimeSlice()
}

func (t *task) beginTimeSlice() error {
	ctx, leave := t.parent, func() {}
	if t.ticket != nil {
		var err error
		leave, err = t.ticket.enter(t.parent)
		if err != nil {
			return err
		}
		ctx, leave = withLeave(ctx, leave)
	}
	ctx, done, err := t.op.Admit(ctx)
	if err != nil {
		leave()
		return err
	}
	t.ctx, t.release, t.began, t.objects = ctx, func() { done(); leave() }, time.Now(), 0
	return nil
}

func (t *task) endTimeSlice() {
	if t.release != nil {
		t.busy += time.Since(t.began)
		t.release()
		t.ctx, t.release = t.parent, nil
	}
}
