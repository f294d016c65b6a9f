package live

import (
	"context"
	"sync"
)

type leaveQueueKey struct{}

// withLeave lets [LeaveQueue] call leave early. It returns a leave that may still be called after that.
func withLeave(ctx context.Context, leave func()) (context.Context, func()) {
	leave = sync.OnceFunc(leave)
	return context.WithValue(ctx, leaveQueueKey{}, leave), leave
}

// LeaveQueue gives up the place that the turn of ctx has among the joiners, and reports
// whether it is a joiner's. A turn that is about to wait for long calls it, so that others can join.
func LeaveQueue(ctx context.Context) (joining bool) {
	leave, ok := ctx.Value(leaveQueueKey{}).(func())
	if ok {
		leave()
	}
	return ok
}
