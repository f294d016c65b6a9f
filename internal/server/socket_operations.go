package server

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	// pendingRequests is how many requests of the largest size may wait for their turn on one socket.
	pendingRequests = 2
	// minPendingBytes is about what a goroutine takes, and is added for each request that waits.
	minPendingBytes = 4 << 10
)

// socketOperation is an operation that holds an ID on a socket.
type socketOperation struct {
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

	limits := &s.server.limits
	size := int64(len(m.ID)+len(m.Payload)) + minPendingBytes
	maxPending := pendingRequests*limits.RequestBytes + int64(limits.SocketOperations)*minPendingBytes
	switch {
	case s.initTimer != nil:
		s.close(closeNotInitialised, "send connection_init first")
	case m.ID == "":
		s.close(closeBadMessage, `an operation needs an "id"`)
	case duplicate:
		s.close(closeDuplicateID, "an operation with this ID is running")
	case count >= limits.SocketOperations:
		s.reject(ctx, m.ID, errorList(code.LimitExceeded, "this socket is at its limit of %d operations; end one, or open another socket", count))
	case !take(&s.pendingBytes, size, maxPending):
		s.reject(ctx, m.ID, errorList(code.LimitExceeded, "this socket is at its limit of %d bytes of operations that wait to start", maxPending))
	default:
		s.launch(ctx, m, size)
	}
}

// launch runs an operation that has been counted in pendingBytes with the given size.
func (s *session) launch(socketCtx context.Context, m message, size int64) {
	// This covers the time in which it has no turn: while it waits for one, or its refusal waits for the client.
	pending := s.server.accounts.memory.NewLease()
	if !pending.TryGrow(size) {
		s.pendingBytes.Add(-size)
		s.server.observer.Refused(code.LimitExceeded)
		s.reject(socketCtx, m.ID, errorList(code.LimitExceeded, "%v", errNoMemory))
		return
	}
	pending.Settle(size)
	ctx, cancel := context.WithCancel(s.admitted)
	id := m.ID
	s.mu.Lock()
	s.running[id] = &socketOperation{cancel: cancel}
	s.mu.Unlock()

	s.workers.Go(func() {
		defer cancel()
		op, turn, errs := s.begin(ctx, m)
		if errs != nil && s.release(ctx, id) {
			s.reject(socketCtx, id, errs)
		}
		// Only now, so that refusals cannot pile up for a client that does not read.
		s.pendingBytes.Add(-size)
		pending.Release()
		m.Payload = nil
		if errs == nil {
			s.execute(ctx, id, op, turn)
		}
	})
}

// begin waits for an operation's turn and prepares it, or returns why it cannot start.
func (s *session) begin(ctx context.Context, m message) (*graphql.OperationContext, *turn, gqlerror.List) {
	turn, refused := s.account.begin(ctx, textMemory(m.Payload)+int64(len(m.ID)))
	if refused == nil {
		if refused = turn.run(ctx); refused != nil {
			turn.end()
		}
	}
	if refused != nil {
		if ctx.Err() == nil {
			s.server.observer.Refused(refused.code())
		}
		return nil, nil, refused.errors()
	}
	params := &graphql.RawParams{Headers: s.request.Header}
	if err := decodeRequest(m.Payload, params); err != nil {
		turn.end()
		return nil, nil, errorList(codeBadRequest, "malformed payload: %v", err)
	}
	op, errs := s.server.prepare(withTurn(ctx, turn), params)
	if op == nil {
		turn.end()
	}
	return op, turn, errs
}

func (s *session) execute(ctx context.Context, id string, op *graphql.OperationContext, turn *turn) {
	mutation := op.Operation.Operation == ast.Mutation
	if !s.commit(ctx, id, mutation) {
		turn.end()
		return
	}
	for resp := range s.server.responses(ctx, op, turn) {
		s.write(ctx, func() pieces {
			return encodeMessage(id, s.protocol.next, func(prefix []byte, suffix string) pieces {
				return s.server.encodeResponse(prefix, resp, suffix)
			})
		})
	}
	// At shutdown a client hears nothing of a query or a stream, since it would not start a completed one again.
	if s.server.closing.Err() != nil && !mutation {
		return
	}
	// The ID is free before the client hears so, but not before the message's turn: until then dismiss must find a mutation.
	s.write(ctx, func() pieces {
		if !s.release(ctx, id) {
			return nil
		}
		return encodeMessage(id, "complete", nil)
	})
}

// commit reports whether an operation may still run, and if so records whether it is a mutation.
func (s *session) commit(ctx context.Context, id string, mutation bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil || s.dismissed {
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
	s.dismissed = true
	for id, op := range s.running {
		if op.mutation {
			op.cancel()
			delete(s.running, id)
			ids = append(ids, id)
		}
	}
	return ids
}
