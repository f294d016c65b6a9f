// Package task runs a function in a goroutine that its owner can stop and wait for.
package task

import "context"

// Task is a running goroutine.
type Task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// Start calls run in a new goroutine, with a context that ends with ctx or at [Task.Stop].
func Start(ctx context.Context, run func(context.Context)) *Task {
	ctx, cancel := context.WithCancel(ctx)
	t := &Task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(t.done)
		run(ctx)
	}()
	return t
}

// Stop cancels the task and waits until it has returned. It may be called again, and on a nil Task.
func (t *Task) Stop() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}

// Done is closed when the task has returned.
func (t *Task) Done() <-chan struct{} { return t.done }
