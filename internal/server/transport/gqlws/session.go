package gqlws

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"golang.org/x/sync/semaphore"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

// session speaks GraphQL on one socket. One goroutine reads, one pings, and
// each operation has one of its own.
type session struct {
	*socket
	protocol protocol
	workers  sync.WaitGroup
	// initTimer closes the socket unless connection_init comes first, and is nil after that.
	initTimer *time.Timer
	// authenticated carries the caller and ends with their token. It is set by connection_init.
	authenticated context.Context
	account       *admission.Account

	// pendingBytes bounds the requests that wait to be admitted.
	pendingBytes *semaphore.Weighted

	mu      sync.Mutex
	running map[string]*operation
	// draining means that the socket is about to be closed.
	draining bool
}

func newSession(sock *socket, p protocol) *session {
	return &session{socket: sock, protocol: p, pendingBytes: semaphore.NewWeighted(maxPendingBytes(sock.Admission.Limits())), running: map[string]*operation{}}
}

func (s *session) run(ctx context.Context) {
	defer s.workers.Wait()
	defer s.close(websocket.StatusInternalError, "") // Has an effect only after a panic.
	defer context.AfterFunc(s.Closing, func() {
		s.drain(ctx, code.Errorf(code.Unavailable, "the gateway is shutting down"), func() {
			s.close(websocket.StatusServiceRestart, "the gateway is shutting down; reconnect")
		})
	})()
	s.initTimer = time.AfterFunc(s.Admission.Limits().InitTimeout, func() {
		s.close(closeInitTimeout, "no connection_init arrived in time")
	})
	defer s.initTimer.Stop()

	lease := s.Admission.NewLease()
	defer lease.Release()
	for ; ; lease.Release() {
		text, ok := s.read(ctx, lease)
		if !ok {
			return
		}
		var m message
		if transport.DecodeObject(text, &m) != nil {
			s.close(closeBadMessage, `a message must be a JSON object whose "type" and "id" are strings`)
			return
		}
		s.handle(ctx, m)
	}
}

// drain ends with closeSocket, which must use a close code after which clients reconnect. They then retry every
// operation that has had neither "error" nor "complete", so the mutations under way get an error and the others nothing.
func (s *session) drain(ctx context.Context, cause error, closeSocket func()) {
	defer time.AfterFunc(closeGrace, closeSocket).Stop() // The client may not be reading.
	defer closeSocket()
	for _, id := range s.stopMutations() {
		s.reject(ctx, id, gqlerr.List(code.Of(cause), "%v; the change may or may not have been made", cause))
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
	if err := s.authenticate(ctx, m); err != nil {
		s.Observer.Refused(code.Of(err))
		if s.protocol == legacyWS {
			s.sendJSON(ctx, message{Type: "connection_error"}, gqlerr.From(err)[0])
		}
		s.closeWithError(err)
		return
	}
	s.send(ctx, message{Type: "connection_ack"})

	// The legacy client cannot see ping frames, and starts to watch for "ka"
	// messages when it gets the first.
	keepAlive := func() {
		if s.protocol == legacyWS {
			s.send(ctx, message{Type: "ka"})
		}
	}
	keepAlive()
	s.workers.Go(func() {
		s.KeepAlive(ctx, func() {
			keepAlive()
			s.ping(ctx)
		})
	})
}

// reject ends an operation that could not start.
func (s *session) reject(ctx context.Context, id string, errs gqlerror.List) {
	errs = transport.WithCodes(errs)
	var payload any = errs
	if s.protocol == legacyWS {
		payload = errs[0] // Its payload is a single error.
	}
	s.sendJSON(ctx, message{ID: id, Type: "error"}, payload)
}

func (s *session) sendJSON(ctx context.Context, m message, payload any) {
	var err error
	m.Payload, err = json.Marshal(payload)
	if err != nil {
		s.Log.Error("cannot encode an error", "error", err)
		s.reject(ctx, m.ID, gqlerr.List(code.Internal, "the response could not be encoded"))
		return
	}
	s.send(ctx, m)
}

func (s *session) send(ctx context.Context, m message) { s.write(ctx, m.encode) }
