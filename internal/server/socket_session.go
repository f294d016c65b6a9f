package server

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/coder/websocket"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// session speaks GraphQL on one socket. One goroutine reads, one pings, and
// each operation has one of its own.
type session struct {
	*socket
	protocol protocol
	workers  sync.WaitGroup
	// initTimer closes the socket unless connection_init comes first, and is nil after that.
	initTimer *time.Timer
	// admitted carries the caller and ends with their token. It is set by connection_init.
	admitted context.Context
	account  *account

	mu      sync.Mutex
	running map[string]context.CancelFunc
	// mutations holds the IDs of those that are running.
	mutations map[string]bool
}

func newSession(sock *socket, p protocol) *session {
	return &session{socket: sock, protocol: p, running: map[string]context.CancelFunc{}, mutations: map[string]bool{}}
}

func (s *session) run(ctx context.Context) {
	defer s.workers.Wait()
	defer s.close(websocket.StatusInternalError, "") // Has an effect only after a panic.
	defer context.AfterFunc(s.server.closing, func() { s.dismiss(ctx) })()
	s.initTimer = time.AfterFunc(s.server.limits.InitTimeout, func() {
		s.close(closeInitTimeout, "no connection_init arrived in time")
	})
	defer s.initTimer.Stop()

	for {
		text, ok := s.read(ctx)
		if !ok {
			return
		}
		var m message
		if decodeObject(text, &m) != nil {
			s.close(closeBadMessage, `a message must be a JSON object whose "type" and "id" are strings`)
			return
		}
		s.handle(ctx, m)
	}
}

// dismiss tells the client to reconnect. It then sends again whatever has not
// ended, so each mutation under way is ended first.
func (s *session) dismiss(ctx context.Context) {
	leave := func() { s.close(websocket.StatusServiceRestart, "the gateway is shutting down; reconnect") }
	defer time.AfterFunc(closeGrace, leave).Stop() // The client may not be reading.
	defer leave()
	s.mu.Lock()
	mutations := slices.Collect(maps.Keys(s.mutations))
	s.mu.Unlock()
	for _, id := range mutations {
		s.stop(id)
		s.reject(ctx, id, errorList(code.Unavailable, "the gateway is shutting down; the change may or may not have been made"))
	}
}

func (s *session) handle(ctx context.Context, m message) {
	legacy := s.protocol == legacyWS
	switch {
	case m.Type == "connection_init":
		s.initialise(ctx, m)
	case m.Type == s.protocol.start:
		s.start(ctx, m)
	case m.Type == s.protocol.stop:
		s.stop(m.ID)
	case m.Type == "ping" && !legacy:
		s.send(ctx, message{Type: "pong", Payload: m.Payload})
	case m.Type == "pong" && !legacy:
	case m.Type == "connection_terminate" && legacy:
		s.close(websocket.StatusNormalClosure, "")
	default:
		s.close(closeBadMessage, "unknown message type for "+s.protocol.name)
	}
}

func (s *session) initialise(ctx context.Context, m message) {
	if s.initTimer == nil {
		s.close(closeSecondInit, "connection_init was sent twice")
		return
	}
	s.initTimer.Stop()
	s.initTimer = nil
	if s.admitted = s.admit(ctx, m); s.admitted == nil {
		return
	}
	s.send(ctx, message{Type: "connection_ack"})

	// The older client cannot see ping frames, and starts to watch for "ka"
	// messages when it gets the first.
	keepAlive := func() {
		if s.protocol == legacyWS {
			s.send(ctx, message{Type: "ka"})
		}
	}
	keepAlive()
	s.workers.Go(func() {
		every(ctx, s.server.limits.KeepAlive, func() {
			keepAlive()
			s.ping(ctx)
		})
	})
}

// start parses on the reading goroutine, so that a client cannot queue
// documents faster than they are checked.
func (s *session) start(ctx context.Context, m message) {
	if s.protocol == legacyWS {
		s.stop(m.ID) // There, a reused ID replaces its operation.
	}
	s.mu.Lock()
	_, duplicate := s.running[m.ID]
	count := len(s.running)
	s.mu.Unlock()

	params := &graphql.RawParams{Headers: s.request.Header}
	switch err := decodeObject(m.Payload, params); {
	case s.initTimer != nil:
		s.close(closeNotInitialised, "send connection_init first")
	case m.ID == "":
		s.close(closeBadMessage, `an operation needs an "id"`)
	case duplicate:
		s.close(closeDuplicateID, "an operation with this ID is running")
	case err != nil:
		s.reject(ctx, m.ID, errorList(codeBadRequest, "malformed payload: %v", err))
	case count >= s.server.limits.SocketOperations:
		s.reject(ctx, m.ID, errorList(code.LimitExceeded, "this socket is at its limit of %d operations; end one, or open another socket", count))
	default:
		if errs := s.begin(m.ID, params); errs != nil {
			s.reject(ctx, m.ID, errs)
		}
	}
}

// begin launches an operation once it is its turn, or returns why it cannot start.
func (s *session) begin(id string, params *graphql.RawParams) gqlerror.List {
	turn, refused := s.account.begin(s.admitted)
	if refused == nil {
		if refused = turn.run(s.admitted); refused != nil {
			turn.end()
		}
	}
	if refused != nil {
		s.server.observer.Refused(refused.code())
		return refused.errors()
	}
	op, errs := s.server.prepare(s.admitted, params)
	if op == nil {
		turn.end()
		return errs
	}
	s.launch(s.admitted, id, op, turn)
	return nil
}

func (s *session) launch(socketCtx context.Context, id string, op *graphql.OperationContext, turn *turn) {
	ctx, cancel := context.WithCancel(socketCtx)
	s.mu.Lock()
	if s.running[id] = cancel; op.Operation.Operation == ast.Mutation {
		s.mutations[id] = true
	}
	s.mu.Unlock()

	s.workers.Go(func() {
		defer cancel()
		for resp := range s.server.responses(ctx, op, turn) {
			s.write(ctx, func() []byte {
				return encodeMessage(id, s.protocol.next, func(dst []byte) []byte { return s.server.appendResponse(dst, resp) })
			})
		}
		// The ID is free before the client hears so. At shutdown it hears
		// nothing, since it would not start a completed operation again.
		if s.release(ctx, id) && (s.server.closing.Err() == nil || op.Operation.Operation == ast.Mutation) {
			s.send(ctx, message{ID: id, Type: "complete"})
		}
	})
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
	delete(s.mutations, id)
	return true
}

func (s *session) stop(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel, ok := s.running[id]; ok {
		cancel()
		delete(s.running, id)
		delete(s.mutations, id)
	}
}

// reject ends an operation that could not start.
func (s *session) reject(ctx context.Context, id string, errs gqlerror.List) {
	var payload any = coded(errs)
	if s.protocol == legacyWS {
		payload = coded(errs)[0] // Its payload is a single error.
	}
	s.sendJSON(ctx, message{ID: id, Type: "error"}, payload)
}

func (s *session) sendJSON(ctx context.Context, m message, payload any) {
	var err error
	m.Payload, err = json.Marshal(payload)
	if err != nil {
		s.server.log.Error("cannot encode an error", "error", err)
		s.reject(ctx, m.ID, errorList(code.Internal, "the response could not be encoded"))
		return
	}
	s.send(ctx, m)
}

func (s *session) send(ctx context.Context, m message) {
	s.write(ctx, func() []byte {
		if m.Payload == nil {
			return encodeMessage(m.ID, m.Type, nil)
		}
		return encodeMessage(m.ID, m.Type, func(dst []byte) []byte { return appendLine(dst, m.Payload) })
	})
}
