package server

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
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

	// pendingBytes counts the requests that wait for their turn.
	pendingBytes atomic.Int64

	mu      sync.Mutex
	running map[string]*socketOperation
	// dismissed means that the socket is about to be closed.
	dismissed bool
}

func newSession(sock *socket, p protocol) *session {
	return &session{socket: sock, protocol: p, running: map[string]*socketOperation{}}
}

func (s *session) run(ctx context.Context) {
	defer s.workers.Wait()
	defer s.close(websocket.StatusInternalError, "") // Has an effect only after a panic.
	defer context.AfterFunc(s.server.closing, func() {
		s.dismiss(ctx, refusef(http.StatusServiceUnavailable, "the gateway is shutting down"), func() {
			s.close(websocket.StatusServiceRestart, "the gateway is shutting down; reconnect")
		})
	})()
	s.initTimer = time.AfterFunc(s.server.limits.InitTimeout, func() {
		s.close(closeInitTimeout, "no connection_init arrived in time")
	})
	defer s.initTimer.Stop()

	lease := s.server.accounts.memory.NewLease()
	defer lease.Release()
	for ; ; lease.Release() {
		text, ok := s.read(ctx, lease)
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

// dismiss calls leave, which closes the socket with a code after which clients reconnect. They then send again every
// operation that has had neither "error" nor "complete", so the mutations under way get an error and the others nothing.
func (s *session) dismiss(ctx context.Context, why *refusal, leave func()) {
	defer time.AfterFunc(closeGrace, leave).Stop() // The client may not be reading.
	defer leave()
	for _, id := range s.stopMutations() {
		s.reject(ctx, id, errorList(why.code(), "%s; the change may or may not have been made", why.message))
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
	s.write(ctx, func() pieces {
		if m.Payload == nil {
			return encodeMessage(m.ID, m.Type, nil)
		}
		return encodeMessage(m.ID, m.Type, rawPayload(m.Payload))
	})
}
