package live

import (
	"context"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// liveQuery is a live query that its subscribers share.
type liveQuery struct {
	*execution
	// topics belongs to the goroutine, which writes latest under the lock.
	topics []cache.Topic
	latest *answer
}

// answer is one result of a live query. It is immutable.
type answer struct {
	response    *graphql.Response
	fingerprint fingerprint
	// patch leads here from the answer that this follows. It is made when first asked for.
	follows fingerprint
	patch   func() *graphql.Response
	// final answers hold only the error that ends the stream.
	final bool
}

// Query returns the responses of a live query: its answer now, and the latest
// one whenever that differs from the last that was sent. With patch, all but
// the first are JSON Patches. The query runs until ctx ends.
func (h *Hub) Query(ctx context.Context, op Operation, patch bool) graphql.ResponseHandler {
	var (
		q     *liveQuery
		leave = func() {}
		sent  *answer
	)
	return func(context.Context) *graphql.Response {
		if sent != nil && sent.final {
			return nil
		}
		var next *answer
		for next == nil && ctx.Err() == nil {
			if q == nil || q.revoked.Load() {
				leave()
				q, leave = h.joinQuery(ctx, op)
			}
			next = q.after(ctx, sent)
		}
		previous := sent
		sent = next
		switch {
		case sent == nil:
			return nil
		case !patch || previous == nil || sent.final:
			return sent.response
		case sent.patch != nil && sent.follows == previous.fingerprint:
			return sent.patch()
		default:
			return op.patch(ctx, previous.response, sent.response)
		}
	}
}

// joinQuery returns the shared query, with a current answer.
func (h *Hub) joinQuery(ctx context.Context, op Operation) (_ *liveQuery, leave func()) {
	ctx, leave = context.WithCancel(ctx)
	q := h.queries.join(ctx, op.key(), func() *liveQuery {
		q := &liveQuery{execution: h.newExecution(ctx, op)}
		go func() { _ = q.serve(q.refresh) }() // Subscribers find a failure in q.failed.
		return q
	})
	q.awaitRefreshAndKinds(ctx, 0)
	return q, leave
}

// after waits for an answer that differs from sent. It returns nil once ctx
// ends or the query is revoked.
func (q *liveQuery) after(ctx context.Context, sent *answer) *answer {
	for {
		q.mu.Lock()
		latest, advanced, failed := q.latest, q.advanced, q.failed
		q.mu.Unlock()
		if ctx.Err() != nil || q.revoked.Load() {
			return nil
		}
		if failed != nil {
			return &answer{response: Failure(failed), final: true}
		}
		if latest != nil && (sent == nil || latest.fingerprint != sent.fingerprint) {
			q.delivering.Store(true)
			return latest
		}
		wait(ctx, advanced)
	}
}

// refresh runs the query again if something that it read has changed.
func (q *liveQuery) refresh(t *task, latest update, _ *syncRequest) error {
	var response *graphql.Response
	if !q.reread(t.ctx, latest, &q.topics, func(v *view.View) { response = q.op.Execute(view.NewContext(t.ctx, v)) }) {
		return nil
	}
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	// The answer before is kept too, for its patch.
	if err := q.reserve(2*sizeOf(response) + topicBytes*len(q.topics)); err != nil {
		return err
	}
	next := &answer{response: response, fingerprint: fingerprintOf(response)}
	if q.latest != nil {
		if q.latest.fingerprint == next.fingerprint {
			return nil
		}
		before := q.latest.response
		next.follows = q.latest.fingerprint
		next.patch = sync.OnceValue(func() *graphql.Response { return q.op.patch(q.ctx, before, response) })
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.latest = next
	q.broadcast()
	return nil
}
