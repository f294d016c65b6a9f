package fleet

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// firstPause is how soon a first failure is retried.
const firstPause = 200 * time.Millisecond

// sleep waits for d, and reports whether ctx outlasted it.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// pause returns how long to wait after so many failures in a row. It doubles
// up to limit, and is spread so that clusters do not retry in step.
func pause(failures int, limit time.Duration) time.Duration {
	full := min(firstPause<<min(max(failures-1, 0), 16), limit)
	return wait.Jitter(full*4/5, 0.25)
}

// signal wakes one goroutine. Signals that it has not yet seen count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// background runs a function until the returned one is called, which waits for it to end.
func background(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}
