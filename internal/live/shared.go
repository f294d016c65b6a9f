package live

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// minPause is the least rest between two rounds of one operation. The first
// change after a quiet time goes out at once, and those that follow in batches.
const minPause = 25 * time.Millisecond

// Operation is a GraphQL operation that can be run many times.
type Operation struct {
	// Key is equal for operations that always give the same answer as each other.
	Key string
	// Caller is whom it runs for. Operations of different callers share nothing.
	Caller *access.Caller
	// View is how it reads. The hub sets its rights.
	View view.Options
	// Execute runs the operation once, reading through the view in ctx. It
	// must be safe for concurrent use, and must not panic.
	Execute func(ctx context.Context) *graphql.Response
	// Round waits until the operation may work. It returns the context of that
	// work, which ends when its time is up, and what to call afterwards.
	Round func(ctx context.Context) (_ context.Context, done func(), _ error)
	// Hold counts memory that the operation keeps, or with a negative number
	// lets go. An error ends the stream.
	Hold func(ctx context.Context, bytes int64) error
	// Compiled returns the bytes that Execute keeps from one run to the next.
	Compiled func() int
	// Panicked logs a recovered value, and returns what subscribers are told.
	Panicked func(ctx context.Context, value any) error
}

// work calls do as one round. After an error, what do made must be thrown away.
func (op Operation) work(ctx context.Context, do func(context.Context) error) (err error) {
	ctx, done, err := op.Round(ctx)
	if err != nil {
		return err
	}
	defer done()
	defer func() {
		if value := recover(); value != nil {
			err = op.Panicked(ctx, value)
		}
	}()
	err = do(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

func (op Operation) newView(ctx context.Context, snapshot *cache.Snapshot) *view.View {
	opts := op.View
	opts.Live, opts.Context = true, ctx
	return view.New(snapshot, opts)
}

// shared is what the subscribers of one operation have in common: a goroutine
// that runs a round whenever there is news.
type shared struct {
	hub     *Hub
	op      Operation
	watcher *watcher
	// ctx is the first subscriber's, but ends only when the last one leaves.
	ctx  context.Context
	stop context.CancelFunc

	mu sync.Mutex
	// advanced is closed and replaced when there is something new to send.
	advanced chan struct{}
	// revoked is set once the caller's rights have changed. The subscribers
	// then join the operation again, which starts afresh with their new rights.
	revoked atomic.Bool
	// demands holds the on-demand kinds in use.
	demands map[view.Demand]bool
	// failed, once set, ends the stream of every subscriber.
	failed error
	// held is the bytes counted against the caller.
	held int64
}

func (h *Hub) newShared(ctx context.Context, op Operation) *shared {
	s := &shared{hub: h, op: op, watcher: h.newWatcher(), advanced: make(chan struct{}), demands: map[view.Demand]bool{}}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.op.View.Rights = op.Caller.Rights(s.ctx)
	if !op.Caller.Local() {
		go s.guard()
	}
	return s
}

func (op Operation) key() string { return op.Caller.Key() + op.Key }

func (s *shared) guard() {
	defer func() {
		if value := recover(); value != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.fail(s.op.Panicked(s.ctx, value))
		}
	}()
	if s.op.View.Rights.AwaitChange(s.ctx) {
		s.revoked.Store(true)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.announce()
	}
}

func (s *shared) isRevoked() bool { return s.revoked.Load() }

func (s *shared) close() {
	s.stop()
	s.hub.dropWatcher(s.watcher)
}

// run calls round, under the lock, for as long as the operation has subscribers.
// It returns the error of the round that failed, if one did.
func (s *shared) run(round func(context.Context) error) (failed error) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !errors.Is(s.failed, context.Canceled) {
			failed = s.failed
		}
		s.fail(context.Canceled) // No later round may hold anything.
	}()
	renew := time.NewTicker(renewEvery)
	defer renew.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return nil
		case <-renew.C:
		case <-s.watcher.wake:
		}
		started := time.Now()
		for demand := range s.locked(round) {
			s.hub.want(demand.Cluster, demand.Kind, demand.Namespace)
		}
		// Resting as long as the round took keeps one operation to half a core.
		select {
		case <-s.ctx.Done():
		case <-time.After(max(minPause, time.Since(started))):
		}
	}
}

// locked runs a round, and returns the kinds in use and whether it awaited them.
func (s *shared) locked(round func(context.Context) error) map[view.Demand]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempt(round)
	return maps.Clone(s.demands)
}

// attempt runs a round unless one has failed. The lock is held.
func (s *shared) attempt(round func(context.Context) error) {
	if s.failed == nil {
		if err := s.op.work(s.ctx, round); err != nil {
			s.fail(err)
		}
	}
}

func (s *shared) fail(err error) {
	s.failed = cmp.Or(s.failed, err)
	_ = s.holdInAll(0) // Letting go cannot fail.
	s.announce()
}

// hold says how many bytes the operation now keeps, besides its compiled form.
func (s *shared) hold(bytes int) error { return s.holdInAll(bytes + s.op.Compiled()) }

func (s *shared) holdInAll(bytes int) error {
	err := s.op.Hold(s.ctx, int64(bytes)-s.held)
	if err == nil {
		s.held = int64(bytes)
	}
	return err
}

func (s *shared) announce() {
	close(s.advanced)
	s.advanced = make(chan struct{})
}

// registry holds the shared operations of one sort while they have subscribers.
type registry[T interface {
	close()
	isRevoked() bool
}] struct {
	mu   sync.Mutex
	open map[string]*registration[T]
}

type registration[T any] struct {
	value       T
	subscribers int
}

// join returns the operation with this key, starting it if need be, and stays
// its subscriber until ctx ends or leave is called.
func (r *registry[T]) join(ctx context.Context, key string, start func() T) (_ T, leave func()) {
	ctx, leave = context.WithCancel(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.open[key]
	if entry == nil || entry.value.isRevoked() {
		if r.open == nil {
			r.open = map[string]*registration[T]{}
		}
		entry = &registration[T]{value: start()}
		r.open[key] = entry
	}
	entry.subscribers++
	context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if entry.subscribers--; entry.subscribers == 0 {
			if r.open[key] == entry {
				delete(r.open, key)
			}
			entry.value.close()
		}
	})
	return entry.value, leave
}

// fingerprint tells responses apart.
type fingerprint [16]byte

func fingerprintOf(r *graphql.Response) fingerprint {
	// Fields resolve concurrently, so their errors come in any order.
	problems := make([]string, len(r.Errors))
	for i, err := range r.Errors {
		problems[i] = err.Error()
	}
	slices.Sort(problems)
	hash := sha256.Sum256(append(bytes.Clone(r.Data), strings.Join(problems, "\n")...))
	return fingerprint(hash[:])
}

// Failure returns a response that holds only an error.
func Failure(err error) *graphql.Response {
	return &graphql.Response{Errors: gqlerror.List{gqlerror.WrapIfUnwrapped(err)}}
}
