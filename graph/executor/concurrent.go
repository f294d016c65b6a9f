package executor

import (
	"sync"
	"sync/atomic"
)

// maxListWorkers bounds the extra goroutines of one list or object, and maxWorkers those of the process.
const maxListWorkers, maxWorkers = 15, 256

var workers = make(chan struct{}, maxWorkers)

// concurrently calls write for each index in [from, to), each with a run of its
// own, and appends their outputs in order. It reports whether all are valid.
func (r *run) concurrently(from, to int, write func(*run, int) (valid bool)) bool {
	texts := make([][]byte, to-from)
	var invalid atomic.Bool
	forEach(len(texts), r.meter, func(i int) {
		child := r.fork()
		if !write(child, from+i) {
			invalid.Store(true)
		}
		texts[i] = child.finish(nil)
	})
	for i, text := range texts {
		r.appendReported(text)
		texts[i] = nil
	}
	return !invalid.Load()
}

// forEach calls do for each index below n, on this goroutine and on as many
// others as are free and the meter allows. It returns when all calls have.
func forEach(n int, meter Meter, do func(int)) {
	var taken atomic.Int64
	doNext := func() (more bool) {
		i := int(taken.Add(1)) - 1
		if i < n {
			do(i)
		}
		return i < n-1
	}
	var running sync.WaitGroup
	defer running.Wait()
	for range min(maxListWorkers, n-1) {
		select {
		case workers <- struct{}{}:
			running.Go(func() {
				defer func() { <-workers }()
				for more := true; more && meter.AddWorker(); meter.RemoveWorker() {
					more = doNext()
				}
			})
		default:
		}
	}
	for more := true; more; {
		more = doNext()
	}
}
