package live

import (
	"context"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// stream is one subscriber's place in a feed.
type stream struct {
	feed      *feed
	selection listing.Selection
	// pending yields what remains to send before the subscriber stands at
	// mark, which is after round number count. It is nil once all is sent.
	pending func() (next frame, more bool)
	mark    listing.Cursor
	count   uint64

	started, ended bool
	// waited is how long its request waited for kinds.
	waited time.Duration
}

// Changes returns the payloads of a list's subscription: what has changed
// since the request's cursor, or else a snapshot, and then every change. The
// subscription runs until ctx ends. A [Source] has its payloads passed on.
func (h *Hub) Changes(ctx context.Context, op Operation, request *Request) graphql.ResponseHandler {
	if request.source != nil {
		return h.relay(ctx, op, request.source)
	}
	s := &stream{selection: request.selection, mark: request.mark, waited: request.waited}
	// joined ends when the subscriber leaves its feed.
	var (
		joined context.Context
		leave  context.CancelFunc
	)
	return func(context.Context) *graphql.Response {
		for !s.ended && ctx.Err() == nil {
			if s.feed != nil && s.feed.isRevoked() {
				// What the subscriber holds, and what is pending, may now be forbidden.
				leave()
				*s = stream{selection: s.selection}
			}
			if s.feed == nil {
				h.awaitMark(ctx, s.mark)
				joined, leave = context.WithCancel(ctx)
				s.feed = h.joinFeed(joined, op, s.selection)
			}
			if s.pending == nil {
				s.refill(joined)
			} else if response := s.send(); response != nil {
				return response
			}
		}
		return nil
	}
}

// joinFeed returns the operation's feed, which stays open until ctx ends.
func (h *Hub) joinFeed(ctx context.Context, op Operation, selection listing.Selection) *feed {
	return h.feeds.join(ctx, op.key(), func() *feed {
		f := &feed{shared: h.newShared(ctx, op), selection: selection}
		f.unfollowed.Store(true)
		go func() { _ = f.serve(f.advance) }() // Subscribers find a failure in f.failed.
		return f
	})
}

// send returns the next pending response, or nil if the caller's rights changed while it waited for its turn.
func (s *stream) send() *graphql.Response {
	frame, more := s.pending()
	if s.feed.isRevoked() {
		return nil
	}
	s.feed.delivering.Store(true)
	s.ended = frame.final
	if !more {
		s.pending = nil
	}
	return frame.response
}

// refill sets what to send next, or else waits until there may be something.
func (s *stream) refill(ctx context.Context) {
	f := s.feed
	f.mu.Lock()
	rounds, behind, failed, advanced := f.rounds, f.count-s.count, f.failed, f.advanced
	f.mu.Unlock()
	switch {
	case f.isRevoked():
	case failed != nil:
		s.pending = each([]frame{failedFrame(failed)})
	case !s.started || behind > uint64(len(rounds)):
		if !s.rejoin(ctx) {
			wait(ctx, advanced) // The feed announces its failure.
		}
	case behind == 0:
		wait(ctx, advanced)
	default:
		r := rounds[uint64(len(rounds))-behind]
		s.pending, s.mark, s.count = each(r.frames), r.mark, s.count+1
	}
}

func wait(ctx context.Context, event <-chan struct{}) {
	select {
	case <-event:
	case <-ctx.Done():
	}
}

// each returns a stream's pending function over frames.
func each(frames []frame) func() (frame, bool) {
	return func() (frame, bool) {
		next := frames[0]
		frames = frames[1:]
		return next, len(frames) > 0
	}
}

// rejoin brings a subscriber who is new, or has fallen behind, to the feed's
// next checkpoint. It reports false if the feed fails first, or ctx ends.
func (s *stream) rejoin(ctx context.Context) bool {
	f := s.feed
	joiner := f.hub.joiners.newJoiner(f.op)
	var to *checkpoint
	if s.started {
		to = f.nextRound(ctx).checkpoint
	} else {
		// Selected edges may lead to kinds that are not being watched yet.
		to = f.settledRound(ctx, s.waited).checkpoint
	}
	if to == nil {
		return false
	}
	from := s.mark
	s.started, s.mark, s.count = true, to.mark, to.count

	ctx, finish := context.WithCancel(ctx)
	var remaining *payloads
	s.pending = func() (next frame, more bool) {
		_, err := f.op.work(ctx, joiner, func(r *run) error {
			if remaining == nil {
				if err := to.members.holdUntilDone(ctx, f); err != nil {
					return err
				}
				remaining = to.from(ctx, r, s.selection, from)
				if err := r.pace(); err != nil {
					return err
				}
			}
			next, more = remaining.next(r.ctx)
			return nil
		})
		if err != nil {
			next, more = failedFrame(err), false
		}
		if !more {
			f.unfollowed.Store(false)
			finish()
		}
		return next, more
	}
	return true
}
