package planner

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// minParallelRanges is the least number of ranges that are read on several cores.
const minParallelRanges = 8

// parallel reports whether the plan is large, and its ranges need more than a look at the index.
func (p *Plan) parallel() bool {
	return len(p.Ranges) >= minParallelRanges && slices.ContainsFunc(p.Ranges, func(r view.Range) bool { return !r.Exact() }) && p.columnar()
}

func (p *Plan) columnar() bool {
	return slices.ContainsFunc(p.Ranges, func(r view.Range) bool { return r.Columnar() })
}

// Map returns the result of read for each of a plan's ranges. A large plan is read on every core.
func Map[T any](p *Plan, read func(*view.Range) T) []T {
	results := make([]T, len(p.Ranges))
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(results)); i = next.Add(1) - 1 {
			results[i] = read(&p.Ranges[i])
		}
	}
	if len(results) < minParallelRanges || !p.columnar() {
		work()
		return results
	}
	var workers sync.WaitGroup
	var failure atomic.Pointer[string]
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			// A panic must fail the operation, as it would on the caller's goroutine, and not end the process.
			defer func() {
				if cause := recover(); cause != nil {
					failure.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
				}
			}()
			work()
		})
	}
	workers.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
	return results
}
