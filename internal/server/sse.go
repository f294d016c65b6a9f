package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/access"
)

const (
	eventPing = ":\n\n"
	// EventSource ignores an event that has no data field.
	eventComplete = "event: complete\ndata:\n\n"
)

// serveEvents runs one operation in the "distinct connections" mode of
// GraphQL over SSE. That protocol sends even errs inside the stream, because
// EventSource hides the body of a failed request.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request, token string, turn *turn, op *graphql.OperationContext, errs gqlerror.List) {
	w.Header().Set("Content-Type", mediaEvents+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx holds events back.

	ctx, cancel := context.WithCancel(r.Context())
	// A client sends again what was cut short, so a mutation is left to finish.
	mutation := op != nil && op.Operation.Operation == ast.Mutation
	if !mutation {
		defer context.AfterFunc(s.closing, cancel)()
	}
	var pinger sync.WaitGroup
	defer pinger.Wait() // Nothing may write to w once this function returns.
	defer cancel()

	var writing sync.Mutex
	send := func(text ...[]byte) {
		writing.Lock()
		defer writing.Unlock()
		if ctx.Err() != nil {
			return
		}
		if err := s.write(w, text...); err != nil {
			s.log.Debug("client dropped", "client", r.RemoteAddr, "error", err)
			cancel()
		}
	}
	next := func(resp *graphql.Response) {
		send(s.encodeResponse([]byte("event: next\ndata: "), resp, "\n\n")...)
	}

	send([]byte(eventPing)) // The client learns at once that it is connected.
	pinger.Go(func() { every(ctx, s.limits.KeepAlive, func() { send([]byte(eventPing)) }) })
	switch {
	case op == nil:
		next(&graphql.Response{Errors: errs})
	case !isStream(op.Operation):
		for resp := range s.responses(ctx, op, turn) {
			next(resp)
		}
	default:
		held, release := s.gate.Hold(ctx, token, access.FromContext(ctx))
		defer release()
		for resp := range s.responses(held, op, turn) {
			next(resp)
		}
		if held.Err() != nil && ctx.Err() == nil {
			// Clients ignore a comment and reconnect, with a new token if they have one. An error would end the operation.
			why := tokenRefusal(context.Cause(held))
			send(fmt.Appendf(nil, ": %s: %s\n\n", why.code(), strings.Join(strings.Fields(why.message), " ")))
			return
		}
	}
	// A stream that ends without "complete" is what makes a client reconnect.
	if mutation || s.closing.Err() == nil {
		send([]byte(eventComplete))
	}
}

// every calls do after each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}
