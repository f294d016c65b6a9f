package execution

import (
	"context"
	"sync"
	"sync/atomic"
)

const (
	// freeBytes is what an operation may use without a reservation. The limit on running operations bounds the sum.
	freeBytes = 256 << 10
	// growthBytes is how much more than it needs an operation reserves, so that it seldom has to.
	growthBytes = 256 << 10
	// parallelBytes bounds the large allocations that an operation's goroutines should work on at once.
	parallelBytes = 16 << 20
)

// footprint estimates the memory of a query, a mutation or one run of a stream
// while it executes, and reserves the peak of that estimate. It is safe for concurrent use.
type footprint struct {
	// reserve waits for more bytes.
	reserve func(bytes int64) error
	// needed is the estimate, and reserved how far it may rise without another reservation.
	needed, reserved atomic.Int64

	// workers counts the goroutines at work besides the first.
	workers atomic.Int64
	// largest is the size of the largest allocation so far.
	largest atomic.Int64

	mu      sync.Mutex
	refused error
	// allocated is the sum of all allocations, and working how much of it is assumed to be in use at once.
	allocated, working int64
}

func newFootprint(reserve func(bytes int64) error) *footprint {
	f := &footprint{reserve: reserve}
	f.reserved.Store(freeBytes)
	return f
}

type footprintKey struct{}

// footprintFrom returns an unlimited footprint if ctx has none.
func footprintFrom(ctx context.Context) *footprint {
	if f, ok := ctx.Value(footprintKey{}).(*footprint); ok {
		return f
	}
	return newFootprint(func(int64) error { return nil })
}

// add raises the estimate, and returns once that much is reserved. Lowering it never fails.
func (f *footprint) add(bytes int64) error {
	if f.needed.Add(bytes) <= f.reserved.Load() || bytes <= 0 {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reserveNeeded()
}

// reserveNeeded raises the reservation to the estimate. The lock is held, so the operation's other goroutines wait as well.
func (f *footprint) reserveNeeded() error {
	lacking := f.needed.Load() - f.reserved.Load()
	if lacking > 0 && f.refused == nil {
		f.refused = f.reserve(lacking + growthBytes)
		if f.refused == nil {
			f.reserved.Add(lacking + growthBytes)
		}
	}
	return f.refused
}

// allocate is the operation's [view.Allocator]. Nothing says when an allocation
// is dropped, so each goroutine is assumed to hold one of the largest.
func (f *footprint) allocate(bytes int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.largest.Store(max(f.largest.Load(), int64(bytes)))
	f.allocated += int64(bytes)
	working := max(f.working, min(f.allocated, f.largest.Load()*(1+f.workers.Load())))
	f.needed.Add(working - f.working)
	f.working = working
	return f.reserveNeeded()
}

// AddWorker implements [executor.Meter]. An operation that works on large objects gets fewer workers.
func (f *footprint) AddWorker() bool {
	if (1+f.workers.Add(1))*f.largest.Load() > parallelBytes {
		f.RemoveWorker()
		return false
	}
	return true
}

// RemoveWorker implements [executor.Meter].
func (f *footprint) RemoveWorker() { f.workers.Add(-1) }
