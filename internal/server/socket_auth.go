package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/coder/websocket"

	"github.com/fleetgraph/fleetgraph/internal/access"
)

// admit authenticates the socket, and returns the context of its operations,
// which ends with the token. It returns nil if it has closed the socket.
func (s *session) admit(ctx context.Context, init message) context.Context {
	var payload map[string]any
	_ = decodeObject(init.Payload, &payload) // Without a payload there is still the header.
	token := bearerToken(cmp.Or(initAuthorization(payload), s.request.Header.Get("Authorization")))
	caller, refused := s.server.authenticate(ctx, s.request, token)
	if refused == nil {
		refused = s.enrol(ctx, caller)
	}
	if refused != nil {
		s.server.observer.Refused(refused.code())
		if s.protocol == legacyWS {
			s.sendJSON(ctx, message{Type: "connection_error"}, refused.errors()[0])
		}
		s.turnAway(refused)
		return nil
	}
	held, release := s.server.gate.Hold(withAccount(access.NewContext(ctx, caller), s.account), token, caller)
	s.workers.Go(func() {
		defer release()
		if <-held.Done(); ctx.Err() == nil {
			why := tokenRefusal(context.Cause(held))
			s.dismiss(ctx, why, func() { s.turnAway(why) })
		}
	})
	return held
}

// enrol counts the socket against its caller until ctx ends.
func (s *session) enrol(ctx context.Context, caller *access.Caller) *refusal {
	account, limit := s.server.accounts.open(caller.User), s.server.limits.Subscriptions
	if !take(&account.sockets, 1, int64(limit)) {
		account.close()
		return refusef(http.StatusTooManyRequests, "you are at the limit of %d open sockets", limit)
	}
	s.account = account
	context.AfterFunc(ctx, func() {
		account.sockets.Add(-1)
		account.close()
	})
	return nil
}

// turnAway closes with a code after which clients connect again, and so ask for a new token.
func (s *session) turnAway(why *refusal) {
	status := websocket.StatusTryAgainLater
	if why.status == http.StatusUnauthorized {
		status = closeForbidden
	}
	s.close(status, why.code()+": "+why.message)
}
