package access

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

const (
	// maxFetches is the most lists and objects that one operation fetches.
	maxFetches = 1000
	// concurrentFetches is how many of them are under way at one API group of one cluster.
	concurrentFetches = 4
	// A stream fetches everything again this often, but takes at least refetchPace for each.
	refetchEvery, refetchPace = 5 * time.Second, 100 * time.Millisecond
	// limitRetry is how long a stream that has met a limit goes on before it starts over.
	limitRetry = time.Minute
)

var errTooManyFetches = code.Errorf(code.LimitExceeded, "the operation needs more than %d reads of aggregated APIs", maxFetches)

// Target names objects in a cluster: one, or without a name those of a
// namespace, or without that too all of the kind.
type Target struct {
	Cluster  string
	Kind     schema.GroupVersionKind
	Resource string
	cache.Key
}

// Fetcher reads objects straight from the clusters, in the caller's name, for one
// operation. It fetches each target once, and is safe for concurrent use.
type Fetcher struct {
	ctx    context.Context
	caller *Caller

	mu      sync.Mutex
	fetches map[Target]*fetch
	lanes   map[laneKey]*lane
	started int
}

// fetch is the outcome for one target, once done is closed.
type fetch struct {
	done   chan struct{}
	table  *cache.Table
	digest digest
	err    error
}

type laneKey struct{ cluster, group string }

// lane limits an operation's requests to one API server.
type lane struct {
	slots chan struct{}
	// timedOut fails further requests at once, lest a silent server make each of them wait.
	timedOut atomic.Bool
}

// Start begins a fetch that is about to be needed, so that several do not take turns.
func (f *Fetcher) Start(target Target) { f.start(target) }

// Fetch returns the target's objects. The table is empty if a named object does not exist.
// Errors have a code, and may be shown to the caller.
func (f *Fetcher) Fetch(target Target) (*cache.Table, error) {
	fetched := f.start(target)
	if fetched == nil {
		return nil, errTooManyFetches
	}
	select {
	case <-fetched.done:
		return fetched.table, fetched.err
	case <-f.ctx.Done():
		return nil, errFetchFailed
	}
}

// Forget has every target fetched anew, as after a write.
func (f *Fetcher) Forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.fetches)
}

// start returns nil if the operation may fetch no more.
func (f *Fetcher) start(target Target) *fetch {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.fetches[target]; known != nil || f.started == maxFetches {
		return known
	}
	if f.fetches == nil {
		f.fetches, f.lanes = map[Target]*fetch{}, map[laneKey]*lane{}
	}
	key := laneKey{target.Cluster, target.Kind.Group}
	if f.lanes[key] == nil {
		f.lanes[key] = &lane{slots: make(chan struct{}, concurrentFetches)}
	}
	fetched, l := &fetch{done: make(chan struct{})}, f.lanes[key]
	f.fetches[target] = fetched
	f.started++
	go func() {
		defer close(fetched.done)
		l.slots <- struct{}{}
		defer func() { <-l.slots }()
		fetched.table, fetched.digest, fetched.err = f.load(l, target)
	}()
	return fetched
}

// load holds the bytes that it reads against the caller until the operation ends.
func (f *Fetcher) load(l *lane, target Target) (*cache.Table, digest, error) {
	if l.timedOut.Load() {
		return nil, digest{}, errFetchFailed
	}
	gate, held := f.caller.gate, int64(0)
	release := func() { gate.fetched.release(f.caller.User, held) }
	d := &download{target: target, packer: &cache.Compressor{}, budget: gate.fetched.budget, reserve: func(bytes int64) error {
		err := gate.fetched.reserve(f.caller.User, bytes)
		if err == nil {
			held += bytes
		}
		return err
	}}
	if err := d.run(f.ctx, f.caller); err != nil {
		if d.timedOut {
			l.timedOut.Store(true)
		}
		release()
		return nil, digest{}, err
	}
	context.AfterFunc(f.ctx, release)
	return cache.TableOf(d.records), d.digest, nil
}

// awaitChange returns once something that was fetched reads differently, or ctx ends.
func (f *Fetcher) awaitChange(ctx context.Context) {
	for began, rest := time.Now(), refetchEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		f.mu.Lock()
		fetches, limited := maps.Clone(f.fetches), f.started == maxFetches
		f.mu.Unlock()
		for target, before := range fetches {
			select {
			case <-ctx.Done():
				return
			case <-before.done:
			}
			if code.Of(before.err) == code.LimitExceeded {
				limited = true
			} else if f.differs(ctx, target, before) {
				return
			}
		}
		if limited && time.Since(began) >= limitRetry {
			return
		}
		rest = max(refetchEvery, time.Duration(len(fetches))*refetchPace)
	}
}

// differs fetches a target again, and keeps only its digest.
func (f *Fetcher) differs(ctx context.Context, target Target, before *fetch) bool {
	budget, size := f.caller.gate.fetched.budget, int64(0)
	defer func() { budget.Drop(size) }()
	d := &download{target: target, reserve: func(bytes int64) error {
		if size+bytes > maxUserFetchedBytes {
			return errUserFetchedBytes
		}
		// The stream is open already, so it goes before new ones.
		if !budget.Keep(bytes, memory.High) {
			return errFetchMemory
		}
		size += bytes
		return nil
	}}
	err := d.run(ctx, f.caller)
	return code.Of(err) != code.Of(before.err) || err == nil && d.digest != before.digest
}
