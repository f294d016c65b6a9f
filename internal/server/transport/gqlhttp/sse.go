package gqlhttp

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/server/auth"
	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

const (
	eventPing = ":\n\n"
	// EventSource ignores an event that has no data field.
	eventComplete = "event: complete\ndata:\n\n"
)

// serveEvents runs one operation in the "distinct connections" mode of
// GraphQL over SSE. That protocol sends even errs inside the stream, because
// EventSource hides the body of a failed request.
func (h *handler) serveEvents(w http.ResponseWriter, r *http.Request, op *graphql.OperationContext, errs gqlerror.List) {
	w.Header().Set("Content-Type", transport.MediaEvents+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // Otherwise nginx buffers the events.

	ctx, cancel := context.WithCancel(r.Context())
	// A client retries an operation that was cut short, so a mutation is left to finish at shutdown.
	mutation := op != nil && pipeline.IsMutation(op)
	if !mutation {
		defer context.AfterFunc(h.Closing, cancel)()
	}
	var pinger sync.WaitGroup
	defer pinger.Wait() // Nothing may write to w once this function returns.
	defer cancel()

	var writing sync.Mutex
	send := func(text ...[]byte) {
		writing.Lock()
		defer writing.Unlock()
		if ctx.Err() == nil && !h.Write(w, r, text...) {
			cancel()
		}
	}
	next := func(resp *graphql.Response) {
		send(h.Encode([]byte("event: next\ndata: "), resp, "\n\n")...)
	}

	send([]byte(eventPing)) // The client learns at once that it is connected.
	pinger.Go(func() { h.KeepAlive(ctx, func() { send([]byte(eventPing)) }) })
	switch {
	case op == nil:
		next(&graphql.Response{Errors: errs})
	case !pipeline.IsStream(op):
		for resp := range h.pipeline.Responses(ctx, op) {
			next(resp)
		}
	default:
		watched, stop := h.Auth.WatchToken(ctx)
		defer stop()
		for resp := range h.pipeline.Responses(watched, op) {
			next(resp)
		}
		if watched.Err() != nil && ctx.Err() == nil {
			// Clients ignore a comment and reconnect, with a new token if they have one. An error would end the operation.
			lapse := auth.TokenLapse(watched)
			send(fmt.Appendf(nil, ": %s: %s\n\n", code.Of(lapse), strings.Join(strings.Fields(lapse.Error()), " ")))
			return
		}
	}
	// A stream that ends without "complete" is what makes a client reconnect.
	if mutation || h.Closing.Err() == nil {
		send([]byte(eventComplete))
	}
}
