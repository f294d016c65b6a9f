package live

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// minPause is the least rest between two rounds of one operation. The first
// change after a quiet time goes out at once, and those that follow in batches.
const minPause = 25 * time.Millisecond

// shared is what the subscribers of one operation have in common: a goroutine
// that runs a round whenever there is news. No subscriber runs a round, and the
// lock is never held during one, so none of them can hold up the others.
type shared struct {
	hub     *Hub
	op      Operation
	watcher *watcher
	// ctx is the first subscriber's, but ends only when the last one leaves or a round fails.
	ctx  context.Context
	stop context.CancelCauseFunc
	// revoked is set once the caller's rights have changed. The subscribers
	// then join the operation again, which starts afresh with their new rights.
	revoked atomic.Bool
	// delivering is set once any subscriber has had a response.
	delivering atomic.Bool
	// joining holds a token while joiners wait for a round.
	joining chan struct{}
	// unfollowed is set until a feed's first subscriber has all that it was owed.
	// So long, and in any operation's first round, the goroutine queues as joiner.
	unfollowed atomic.Bool
	joiner     *joiner

	// These belong to the goroutine. Demands holds the on-demand kinds in use, and is
	// replaced, never edited. Held is the bytes counted against the caller.
	demands map[view.Demand]bool
	held    int

	mu sync.Mutex
	// advanced is closed and replaced when there is something new to send.
	advanced chan struct{}
	// failed, once set, ends the stream of every subscriber.
	failed error
	// awaited is the next round, if any joiner waits for it.
	awaited *awaitedRound
}

// awaitedRound is what one round hands to all the joiners who arrived before it began.
type awaitedRound struct {
	// done is closed once the other fields are set, or the operation has failed.
	done    chan struct{}
	demands map[view.Demand]bool
	// checkpoint is set by a feed.
	checkpoint *checkpoint
}

// roundFunc brings an operation up to a snapshot. Awaited is nil if no joiner waits.
type roundFunc func(r *run, latest update, awaited *awaitedRound) error

func (h *Hub) newShared(ctx context.Context, op Operation) *shared {
	s := &shared{
		hub: h, op: op, watcher: h.newWatcher(), joiner: h.joiners.newJoiner(op),
		joining: make(chan struct{}, 1), advanced: make(chan struct{}),
	}
	s.ctx, s.stop = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), deliveringKey{}, &s.delivering))
	s.op.View.Rights = op.Caller.Rights(s.ctx)
	if !op.Caller.Local() {
		go s.guard()
	}
	return s
}

type deliveringKey struct{}

// Delivering reports whether ctx is that of a shared operation which has given a response to any of its subscribers.
func Delivering(ctx context.Context) bool {
	delivering, ok := ctx.Value(deliveringKey{}).(*atomic.Bool)
	return ok && delivering.Load()
}

func (s *shared) guard() {
	defer func() {
		if value := recover(); value != nil {
			s.stop(s.op.Panicked(s.ctx, value))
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

// joinable is false once it has failed, although a slow subscriber may not have left yet. The cause may pass, as a lack of memory does.
func (s *shared) joinable() bool { return !s.isRevoked() && s.ctx.Err() == nil }

func (s *shared) close() { s.stop(nil) }

// serve runs rounds for as long as the operation has subscribers. It returns
// the error of the round that failed, if one did.
func (s *shared) serve(round roundFunc) error {
	err := s.loop(round)
	s.stop(err)
	err = context.Cause(s.ctx)
	s.hub.dropWatcher(s.watcher)
	_ = s.holdInAll(0) // Letting go cannot fail.

	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = err
	if s.awaited != nil {
		close(s.awaited.done)
	}
	s.announce()
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (s *shared) loop(round roundFunc) error {
	renew := time.NewTicker(renewEvery)
	defer renew.Stop()
	for first := true; ; first = false {
		select {
		case <-s.ctx.Done():
			return nil
		case <-renew.C:
		case <-s.watcher.wake:
		case <-s.joining:
		}
		rest, err := s.runRound(round, first)
		if err != nil {
			return err
		}
		for demand := range s.demands {
			s.hub.want(demand.Cluster, demand.Kind, demand.Namespace)
		}
		select {
		case <-s.ctx.Done():
		case <-time.After(rest):
		}
	}
}

// runRound runs one round, and returns how long to rest afterwards.
func (s *shared) runRound(round roundFunc, first bool) (rest time.Duration, err error) {
	var (
		joiner  *joiner
		awaited *awaitedRound
		hadNews bool
	)
	if first || s.unfollowed.Load() {
		joiner = s.joiner
	}
	busy, err := s.op.work(s.ctx, joiner, func(r *run) error {
		// In this order, so that a joiner never gets a snapshot from before it came.
		awaited = s.takeAwaited()
		latest := s.hub.take(s.watcher)
		hadNews = !latest.empty()
		return round(r, latest, awaited)
	})
	if awaited != nil {
		if err == nil {
			awaited.demands = s.demands
		} else {
			awaited.checkpoint = nil
		}
		close(awaited.done)
	}
	if first || !hadNews {
		return 0, err
	}
	// Resting as long as the round took keeps one operation to half a core.
	return max(minPause, busy), err
}

func (s *shared) takeAwaited() *awaitedRound {
	s.mu.Lock()
	defer s.mu.Unlock()
	awaited := s.awaited
	s.awaited = nil
	select {
	case <-s.joining:
	default:
	}
	return awaited
}

// nextRound waits for a round that begins after the call. If the operation
// fails or ctx ends, the result is empty.
func (s *shared) nextRound(ctx context.Context) *awaitedRound {
	s.mu.Lock()
	if s.failed != nil {
		s.mu.Unlock()
		return &awaitedRound{}
	}
	awaited := cmp.Or(s.awaited, &awaitedRound{done: make(chan struct{})})
	s.awaited = awaited
	signal(s.joining)
	s.mu.Unlock()
	select {
	case <-awaited.done:
		return awaited
	case <-ctx.Done():
		return &awaitedRound{}
	}
}

// settledRound is nextRound, but waits briefly for the kinds that were not being
// watched, less what the subscriber has waited already.
func (s *shared) settledRound(ctx context.Context, waited time.Duration) (latest *awaitedRound) {
	s.hub.settle(ctx, time.Now().Add(-waited), func() map[view.Demand]bool {
		latest = s.nextRound(ctx)
		return latest.demands
	})
	return latest
}

// hold says how many bytes the operation now keeps, besides its compiled form.
func (s *shared) hold(bytes int) error { return s.holdInAll(bytes + s.op.Compiled()) }

func (s *shared) holdInAll(bytes int) error {
	if bytes == s.held {
		return nil
	}
	err := s.op.Hold(s.ctx, int64(bytes-s.held))
	if err == nil {
		s.held = bytes
	}
	return err
}

// announce wakes the subscribers. The lock is held.
func (s *shared) announce() {
	close(s.advanced)
	s.advanced = make(chan struct{})
}

// signal leaves a token in a channel that holds one.
func signal(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
