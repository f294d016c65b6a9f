package live

import (
	"context"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

// subscriber is one client's position in a change stream.
type subscriber struct {
	stream    *changeStream
	selection listing.Selection
	// pending yields what remains to send before the subscriber is at
	// cursor, which follows batch number count. It is nil once all is sent.
	pending func() (next frame, more bool)
	cursor  listing.Cursor
	count   uint64

	started, ended bool
	// waited is how long its request waited for kinds.
	waited time.Duration
}

// Changes returns the payloads of a list's subscription: what has changed
// since the request's cursor, or else a snapshot, and then every change. The
// subscription runs until ctx ends. For a [Source], it relays that source's payloads.
func (h *Hub) Changes(ctx context.Context, op Operation, request *Request) graphql.ResponseHandler {
	if request.source != nil {
		return h.relay(ctx, op, request.source)
	}
	s := &subscriber{selection: request.selection, cursor: request.cursor, waited: request.waited}
	// joined ends when the subscriber leaves its stream.
	var (
		joined context.Context
		leave  context.CancelFunc
	)
	return func(context.Context) *graphql.Response {
		for !s.ended && ctx.Err() == nil {
			if s.stream != nil && s.stream.revoked.Load() {
				// What the subscriber holds, and what is pending, may now be forbidden.
				leave()
				*s = subscriber{selection: s.selection}
			}
			if s.stream == nil {
				h.awaitCursor(ctx, s.cursor)
				joined, leave = context.WithCancel(ctx)
				s.stream = h.joinChangeStream(joined, op, s.selection)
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

// joinChangeStream returns the operation's change stream, which stays open until ctx ends.
func (h *Hub) joinChangeStream(ctx context.Context, op Operation, selection listing.Selection) *changeStream {
	return h.changeStreams.join(ctx, op.key(), func() *changeStream {
		stream := &changeStream{execution: h.newExecution(ctx, op), selection: selection}
		stream.initialSync.Store(true)
		go func() { _ = stream.serve(stream.refresh) }() // Subscribers find a failure in stream.failed.
		return stream
	})
}

// send returns the next pending response, or nil if the caller's rights changed while it waited for a time slice.
func (s *subscriber) send() *graphql.Response {
	frame, more := s.pending()
	if s.stream.revoked.Load() {
		return nil
	}
	s.stream.delivering.Store(true)
	s.ended = frame.final
	if !more {
		s.pending = nil
	}
	return frame.response
}

// refill sets what to send next, or else waits until there may be something.
func (s *subscriber) refill(ctx context.Context) {
	stream := s.stream
	stream.mu.Lock()
	batches, behind, failed, advanced := stream.batches, stream.count-s.count, stream.failed, stream.advanced
	stream.mu.Unlock()
	switch {
	case stream.revoked.Load():
	case failed != nil:
		s.pending = each([]frame{failedFrame(failed)})
	case !s.started || behind > uint64(len(batches)):
		if !s.sync(ctx) {
			wait(ctx, advanced) // The stream broadcasts its failure.
		}
	case behind == 0:
		wait(ctx, advanced)
	default:
		next := batches[uint64(len(batches))-behind]
		s.pending, s.cursor, s.count = each(next.frames), next.cursor, s.count+1
	}
}

// each returns a subscriber's pending function over frames.
func each(frames []frame) func() (frame, bool) {
	return func() (frame, bool) {
		next := frames[0]
		frames = frames[1:]
		return next, len(frames) > 0
	}
}

// sync brings a subscriber that is new, or has fallen behind, to the stream's
// next checkpoint. It reports false if the stream fails first, or ctx ends.
func (s *subscriber) sync(ctx context.Context) bool {
	stream := s.stream
	ticket := stream.hub.syncQueue.newTicket(stream.op)
	var to *checkpoint
	if s.started {
		to = stream.awaitRefresh(ctx).checkpoint
	} else {
		// Selected edges may lead to kinds that are not being watched yet.
		to = stream.awaitRefreshAndKinds(ctx, s.waited).checkpoint
	}
	if to == nil {
		return false
	}
	from := s.cursor
	s.started, s.cursor, s.count = true, to.cursor, to.count

	ctx, finish := context.WithCancel(ctx)
	var remaining *payloads
	s.pending = func() (next frame, more bool) {
		_, err := stream.op.runTask(ctx, ticket, func(t *task) error {
			if remaining == nil {
				if err := to.objects.reserveUntilDone(ctx, stream); err != nil {
					return err
				}
				remaining = to.from(ctx, t, s.selection, from)
				if err := t.yieldIfDue(); err != nil {
					return err
				}
			}
			next, more = remaining.next(t.ctx)
			return nil
		})
		if err != nil {
			next, more = failedFrame(err), false
		}
		if !more {
			stream.initialSync.Store(false)
			finish()
		}
		return next, more
	}
	return true
}
