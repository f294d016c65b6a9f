package live

import (
	"cmp"
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// A run gives way to others after so long, or so many objects.
const (
	turnTime    = 10 * time.Millisecond
	turnObjects = 500
)

// run is one piece of an operation's work. A long one takes several turns, and
// queues again for each, so that it keeps nobody waiting for long.
type run struct {
	op     Operation
	parent context.Context
	// joiner is nil for the work of a stream that is up to date.
	joiner *joiner

	// ctx is that of the present turn. Whatever outlasts a call of pace must not use it.
	ctx     context.Context
	release func()
	began   time.Time
	objects int
	// busy is the time spent in the turns that have ended.
	busy time.Duration
}

// work calls do as one run, and returns the time that it took without its
// waits. After an error, what do made must be thrown away.
func (op Operation) work(ctx context.Context, joiner *joiner, do func(*run) error) (busy time.Duration, err error) {
	r := &run{op: op, parent: ctx, joiner: joiner}
	if err := r.beginTurn(); err != nil {
		return 0, err
	}
	defer func() {
		if value := recover(); value != nil {
			err = op.Panicked(r.ctx, value)
		}
		r.endTurn()
		busy = r.busy
	}()
	err = do(r)
	return 0, cmp.Or(context.Cause(r.ctx), err)
}

// pace must be called before the work on each object. It may wait for another turn.
func (r *run) pace() error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	r.objects++
	if r.objects <= turnObjects && time.Since(r.began) < turnTime {
		return nil
	}
	return r.nextTurn()
}

func (r *run) nextTurn() error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	r.endTurn()
	if r.busy > r.op.Time {
		return view.OverLimit("the operation ran for longer than the limit of %s", r.op.Time)
	}
	return r.beginTurn()
}

func (r *run) beginTurn() error {
	ctx, leave := r.parent, func() {}
	if r.joiner != nil {
		var err error
		leave, err = r.joiner.enter(r.parent)
		if err != nil {
			return err
		}
		ctx, leave = withLeave(ctx, leave)
	}
	ctx, done, err := r.op.Round(ctx)
	if err != nil {
		leave()
		return err
	}
	r.ctx, r.release, r.began, r.objects = ctx, func() { done(); leave() }, time.Now(), 0
	return nil
}

func (r *run) endTurn() {
	if r.release != nil {
		r.busy += time.Since(r.began)
		r.release()
		r.ctx, r.release = r.parent, nil
	}
}
