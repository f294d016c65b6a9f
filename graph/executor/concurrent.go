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
	parts := make(parts, to-from)
	forEach(to-from, r.meter, func(i int) {
		parts.write(r, i, func(r *run) bool { return write(r, from+i) })
	})
	return parts.appendTo(r)
}

// parts holds consecutive pieces of a run's output, which may be written in any order, and concurrently.
type parts []struct {
	text  []byte
	valid bool
	// blocked is the count of the run that wrote the part.
	blocked int
}

func (p parts) write(parent *run, i int, write func(*run) (valid bool)) {
	child := parent.fork()
	p[i].valid = write(child)
	p[i].blocked = child.blocked
	p[i].text = child.finish(nil)
}

// appendTo appends the parts to a run's output, and reports whether all are valid.
func (p parts) appendTo(r *run) (valid bool) {
	valid = true
	for i := range p {
		r.appendReported(p[i].text)
		r.blocked += p[i].blocked
		p[i].text, valid = nil, valid && p[i].valid
	}
	return valid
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
