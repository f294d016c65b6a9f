package live

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Follow calls read with the caller's view of the latest snapshot, and again
// whenever something that it read changes, or their rights do. It returns when ctx ends.
type Follow func(ctx context.Context, read func(*view.View))

// Source starts a subscription that makes its own payloads, such as a log's,
// and runs until ctx ends. Its next waits for one, and ends with [io.EOF] or
// with an error for the subscriber.
type Source[T any] func(ctx context.Context, follow Follow) (next func() (T, error))

type ownPayloadKey struct{}

// Open is the body of the resolver of a subscription that is no list's. As
// with [Subscribe], the resolver runs once more for each payload, so nothing
// holds on to the view that prepare gets. Prepare itself may run twice, and
// must start nothing.
func Open[T any](ctx context.Context, prepare func(*view.View) (Source[T], error)) (<-chan T, error) {
	out := make(chan T, 1)
	defer close(out)
	if payload, ok := ctx.Value(ownPayloadKey{}).(T); ok {
		out <- payload
		return out, nil
	}
	source, err := prepare(view.FromContext(ctx))
	if err != nil {
		return nil, err
	}
	*ctx.Value(requestKey{}).(*Request) = Request{made: true, source: func(ctx context.Context, follow Follow) func() (any, error) {
		next := source(ctx, follow)
		return func() (any, error) { return next() }
	}}
	return out, nil
}

// sourceBytes is what a source counts for against its caller's memory: about
// what a log stream holds with all its connections open and its queue full.
const sourceBytes = 16 << 20

// relay returns the responses of a source, which has one subscriber.
func (h *Hub) relay(ctx context.Context, op Operation, source Source[any]) graphql.ResponseHandler {
	if err := op.holdUntilDone(ctx, sourceBytes); err != nil {
		return graphql.OneShot(Failure(err))
	}
	running, abort := context.WithCancelCause(ctx)
	next := source(running, func(ctx context.Context, read func(*view.View)) { h.follow(ctx, op, read, abort) })
	ended := false
	return func(ctx context.Context) *graphql.Response {
		if ended {
			return nil
		}
		payload, err := next()
		err = cmp.Or(context.Cause(running), err)
		switch ended = err != nil; {
		case errors.Is(err, io.EOF) || ctx.Err() != nil:
			return nil
		case ended:
			return Failure(err)
		}
		var response *graphql.Response
		_, err = op.work(ctx, nil, func(r *run) error {
			v := view.New(h.store.Snapshot(), view.Options{Rights: op.Caller.Rights(r.ctx), Budget: op.View.Budget, Context: r.ctx})
			response = op.Execute(context.WithValue(view.NewContext(r.ctx, v), ownPayloadKey{}, payload))
			return nil
		})
		if err != nil {
			response = Failure(err)
		}
		ended = len(response.Data) == 0
		return response
	}
}

// follow implements [Follow]. A round that fails aborts the subscription.
func (h *Hub) follow(ctx context.Context, op Operation, read func(*view.View), abort context.CancelCauseFunc) {
	for ctx.Err() == nil {
		s := h.newShared(ctx, op)
		s.mu.Lock()
		revoked := s.advanced // Only a failure also announces here.
		s.mu.Unlock()
		go func() {
			defer s.close()
			if !s.isRevoked() {
				select {
				case <-revoked:
				case <-ctx.Done():
				}
			}
		}()
		var topics []cache.Topic
		signal(s.watcher.wake)
		err := s.serve(func(r *run, latest update, _ *awaitedRound) error {
			s.reread(r.ctx, latest, &topics, read)
			return nil
		})
		if err != nil {
			abort(err)
			return
		}
	}
}

// reread calls read if any of the topics was touched, and replaces them with
// those that it read this time. It reports whether it did.
func (s *shared) reread(ctx context.Context, latest update, topics *[]cache.Topic, read func(*view.View)) bool {
	if latest.empty() {
		return false
	}
	v := s.op.newView(ctx, latest.snapshot)
	read(v)
	s.demands = v.Demands()

	interests := map[cache.Topic]interest{}
	for _, topic := range *topics {
		interests[topic] = none
	}
	*topics = v.Topics()
	for _, topic := range *topics {
		interests[topic] = inTopic
	}
	s.hub.watch(s.watcher, latest.snapshot, interests)
	return true
}
