package live

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// stream is one subscriber's place in a feed.
type stream struct {
	feed *feed
	// pending yields what remains to send before the subscriber stands at
	// mark, which is after round number count. It is nil once all is sent.
	pending func(context.Context) (next frame, more bool)
	mark    view.Mark
	count   uint64

	started, ended bool
}

// Changes returns the payloads of a list's subscription: what has changed
// since the request's cursor, or else a snapshot, and then every change. The
// subscription runs until ctx ends. A [Source] has its payloads passed on.
func (h *Hub) Changes(ctx context.Context, op Operation, request *Request) graphql.ResponseHandler {
	if request.source != nil {
		return h.relay(ctx, op, request.source)
	}
	s := &stream{mark: request.mark}
	leave := func() {}
	return func(context.Context) *graphql.Response {
		for !s.ended && ctx.Err() == nil {
			if s.feed != nil && s.feed.isRevoked() {
				// What the subscriber holds, and what is pending, may now be forbidden.
				leave()
				*s = stream{}
			}
			if s.feed == nil {
				h.awaitMark(ctx, s.mark)
				s.feed, leave = h.joinFeed(ctx, op, request.selection)
			}
			if s.pending != nil {
				return s.send(ctx)
			}
			if advanced := s.refill(); advanced != nil {
				select {
				case <-advanced:
				case <-ctx.Done():
				}
			}
		}
		return nil
	}
}

func (h *Hub) joinFeed(ctx context.Context, op Operation, selection view.Selection) (_ *feed, leave func()) {
	f, leave := h.feeds.join(ctx, op.key(), func() *feed {
		f := &feed{shared: h.newShared(ctx, op), selection: selection}
		go func() { _ = f.run(f.round) }() // Subscribers find a failure in f.failed.
		return f
	})
	// Selected edges may lead to kinds that are not being watched yet.
	h.settle(ctx, func() map[view.Demand]bool { return f.locked(f.round) })
	return f, leave
}

func (f *feed) round(ctx context.Context) error {
	_, _, err := f.advance(ctx)
	return err
}

func (s *stream) send(ctx context.Context) *graphql.Response {
	frame, more := s.pending(ctx)
	if s.ended = frame.final; !more {
		s.pending = nil
	}
	return frame.response
}

// refill finds what to send next, or returns the channel to wait on.
func (s *stream) refill() <-chan struct{} {
	f := s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	switch behind := f.count - s.count; {
	case f.isRevoked():
	case f.failed != nil:
		failed := frame{response: Failure(f.failed), final: true}
		s.pending = func(context.Context) (frame, bool) { return failed, false }
	case !s.started || behind > uint64(len(f.rounds)):
		f.attempt(s.rejoin)
	case behind == 0:
		return f.advanced
	default:
		r := f.rounds[uint64(len(f.rounds))-behind]
		s.mark, s.count = r.mark, s.count+1
		s.pending = each(len(r.frames), func(_ context.Context, i int) frame { return r.frames[i] })
	}
	return nil
}

// rejoin brings a subscriber who is new, or has fallen behind, to the feed's present moment.
func (s *stream) rejoin(ctx context.Context) error {
	f := s.feed
	list, at, err := f.advance(ctx)
	if err != nil {
		return err
	}
	if changes, ok := f.catchUp(ctx, list, at, s.mark); ok {
		batches := changes.batches()
		s.pending = f.op.inRounds(each(len(batches), func(ctx context.Context, i int) frame {
			return f.op.batch(ctx, at, Payload{Synced: true}, batches[i], i == len(batches)-1)
		}))
	} else {
		s.pending = f.op.inRounds(f.snapshot(at))
	}
	s.started, s.mark, s.count = true, at.mark, f.count
	return nil
}

// inRounds makes a round of each frame that is rendered for one subscriber alone.
func (op Operation) inRounds(render func(context.Context) (frame, bool)) func(context.Context) (frame, bool) {
	return func(ctx context.Context) (next frame, more bool) {
		if err := op.work(ctx, func(ctx context.Context) error { next, more = render(ctx); return nil }); err != nil {
			return frame{response: Failure(err), final: true}, false
		}
		return next, more
	}
}

// each returns a stream's pending function over n frames.
func each(n int, at func(context.Context, int) frame) func(context.Context) (frame, bool) {
	i := 0
	return func(ctx context.Context) (frame, bool) {
		i++
		return at(ctx, i-1), i < n
	}
}

// snapshot sends the whole list as of a moment, a page at a time.
func (f *feed) snapshot(at moment) func(context.Context) (frame, bool) {
	size := batchSize
	paging := view.Paging{First: &size}
	return func(ctx context.Context) (frame, bool) {
		page, err := f.selection.In(f.op.newView(ctx, at.snapshot)).Page(paging)
		if err != nil {
			return frame{response: Failure(err), final: true}, false
		}
		deltas := make([]delta, page.Len())
		for i := range deltas {
			deltas[i] = delta{Added, page.Object(i).Ref(), page.Object(i).Record}
		}
		more := page.HasNext()
		payload := Payload{Reset: paging.After == nil, Synced: !more}
		if more {
			after := page.Cursor(page.Len() - 1)
			paging.After = &after
		}
		return f.op.batch(ctx, at, payload, deltas, !more), more
	}
}
