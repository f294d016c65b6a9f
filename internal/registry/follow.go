package registry

import (
	"context"
	"sync"
	"time"
)

// retryAfter is how long a registry that could not be read waits, unless the storage changes first.
const retryAfter = 5 * time.Second

// Run follows other writers of the storage until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	if r.opts.Storage == nil {
		return
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	if r.shared != nil {
		watching.Go(func() { r.shared.Watch(ctx) })
	}
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-r.opts.Storage.Changed():
		case <-retry:
		}
		r.mu.Lock()
		err := r.load(ctx)
		r.show()
		r.mu.Unlock()
		if err == nil {
			retry = nil
			continue
		}
		if retry == nil && ctx.Err() == nil {
			r.opts.Logger.Warn("the registry cannot be read again, and keeps what it has", "error", err)
		}
		retry = time.After(retryAfter)
	}
}

// showing is the version that the fleet shows, until superseded is closed.
type showing struct {
	version    uint64
	superseded chan struct{}
}

// show hands the state to the fleet, and only then wakes those who await it. The caller holds the lock.
func (r *Registry) show() {
	r.fleet.Sync()
	close(r.shown.Swap(&showing{r.Version(), make(chan struct{})}).superseded)
}

// Version returns the version of [Registry.State]. It rises with every change.
func (r *Registry) Version() uint64 { return r.State().version }

// Await waits until the fleet shows a version or a later one. It reports false if ctx ends first.
func (r *Registry) Await(ctx context.Context, version uint64) bool {
	for shown := r.shown.Load(); shown.version < version; shown = r.shown.Load() {
		select {
		case <-shown.superseded:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
