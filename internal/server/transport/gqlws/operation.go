package gqlws

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

const (
	// pendingRequests is how many requests of the largest size may wait to be admitted on one socket.
	pendingRequests = 2
	// minPendingBytes is about what a goroutine takes, and is added for each request that waits.
	minPendingBytes = 4 << 10
)

func maxPendingBytes(limits *admission.Limits) int64 {
	return pendingRequests*limits.RequestBytes + int64(limits.SocketOperations)*minPendingBytes
}

// operation is the holder of an ID on a socket.
type operation struct {
	cancel context.CancelFunc
	// mutation is set once the operation is known to be one, and before it writes anything.
	mutation bool
}

// start handles the message that begins an operation. It leaves all waiting to the operation's own goroutine, so that
// the socket goes on answering pings and stopping other operations.
func (s *session) start(ctx context.Context, m message) {
	if s.protocol == legacyWS {
		s.stop(m.ID) // There, a reused ID replaces its operation.
	}
	s.mu.Lock()
	_, duplicate := s.running[m.ID]
	count := len(s.running)
	s.mu.Unlock()

	limits := s.Admission.Limits()
	size := int64(len(m.ID)+len(m.Payload)) + minPendingBytes
	switch {
	case s.initTimer != nil:
		s.close(closeNotInitialised, "send connection_init first")
	case m.ID == "":
		s.close(closeBadMessage, `an operation needs an "id"`)
	case duplicate:
		s.close(closeDuplicateID, "an operation with this ID is running")
	case count >= limits.SocketOperations:
		s.reject(ctx, m.ID, gqlerr.List(code.LimitExceeded, "this socket is at its limit of %d operations; end one, or open another socket", count))
	case !s.pendingBytes.TryAcquire(size):
		s.reject(ctx, m.ID, gqlerr.List(code.LimitExceeded, "this socket is at its limit of %d bytes of operations that wait to start", maxPendingBytes(limits)))
	default:
		s.launch(ctx, m, size)
	}
}

// launch runs an operation that has been counted in pendingBytes with the given size.
func (s *session) launch(socketCtx context.Context, m message, size int64) {
	// This covers the time in which it has no ticket: while it waits for one, or its rejection waits for the client.
	pending, err := s.Admission.ReservePending(size)
	if err != nil {
		s.pendingBytes.Release(size)
		s.Observer.Refused(code.Of(err))
		s.reject(socketCtx, m.ID, gqlerr.From(err))
		return
	}
	ctx, cancel := context.WithCancel(s.authenticated)
	id := m.ID
	s.mu.Lock()
	s.running[id] = &operation{cancel: cancel}
	s.mu.Unlock()

	s.workers.Go(func() {
		defer cancel()
		op, ticket, errs := s.prepare(ctx, m)
		if errs != nil && s.release(ctx, id) {
			s.reject(socketCtx, id, errs)
		}
		// Only now, so that rejections cannot pile up for a client that does not read.
		s.pendingBytes.Release(size)
		pending.Release()
		m.Payload = nil
		if errs == nil {
			defer ticket.Release()
			s.execute(admission.NewContext(ctx, ticket), id, op)
		}
	})
}

// prepare waits until an operation is admitted and prepares it, or returns why it cannot start.
func (s *session) prepare(ctx context.Context, m message) (op *graphql.OperationContext, _ *admission.Ticket, errs gqlerror.List) {
	ticket, err := s.account.Admit(ctx, admission.JSONMemory(m.Payload)+int64(len(m.ID)))
	if err == nil {
		defer func() {
			if op == nil {
				ticket.Release()
			}
		}()
		err = ticket.AcquireSlot(ctx)
	}
	if err != nil {
		if ctx.Err() == nil {
			s.Observer.Refused(code.Of(err))
		}
		return nil, nil, gqlerr.From(err)
	}
	params := &graphql.RawParams{Headers: s.request.Header}
	if err := transport.DecodeRequest(m.Payload, params); err != nil {
		return nil, nil, gqlerr.List(gqlerr.BadRequest, "malformed payload: %v", err)
	}
	op, errs = s.pipeline.Prepare(admission.NewContext(ctx, ticket), params)
	return op, ticket, errs
}

func (s *session) execute(ctx context.Context, id string, op *graphql.OperationContext) {
	mutation := pipeline.IsMutation(op)
	if !s.commit(ctx, id, mutation) {
		return
	}
	for resp := range s.pipeline.Responses(ctx, op) {
		s.write(ctx, func() [][]byte { return s.Encode(message{ID: id, Type: s.protocol.next}.payloadPrefix(), resp, "}") })
	}
	// At shutdown a query or a stream gets no "complete", since a client would not start a completed one again.
	if s.Closing.Err() != nil && !mutation {
		return
	}
	// The ID is freed before the client is told, but under the write lock: until then drain must find a mutation.
	s.write(ctx, func() [][]byte {
		if !s.release(ctx, id) {
			return nil
		}
		return message{ID: id, Type: "complete"}.encode()
	})
}

// commit reports whether an operation may still run, and if so records whether it is a mutation.
func (s *session) commit(ctx context.Context, id string, mutation bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil || s.draining {
		return false
	}
	s.running[id].mutation = mutation
	return true
}

// release frees the ID of an operation that ended by itself. It reports false
// if the operation was stopped: the ID may be another's by now.
func (s *session) release(ctx context.Context, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	delete(s.running, id)
	return true
}

func (s *session) stop(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if op, ok := s.running[id]; ok {
		op.cancel()
		delete(s.running, id)
	}
}

// stopMutations stops the mutations under way and returns their IDs. No operation starts after that.
func (s *session) stopMutations() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining = true
	for id, op := range s.running {
		if op.mutation {
			op.cancel()
			delete(s.running, id)
			ids = append(ids, id)
		}
	}
	return ids
}
