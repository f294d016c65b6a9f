// Package gqlhttp serves GraphQL over HTTP: a GET or a POST, answered with one JSON document or with server-sent events.
package gqlhttp

import (
	"cmp"
	"net/http"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

type handler struct {
	*transport.Base
	pipeline *pipeline.Pipeline
}

// New returns the handler of a pipeline's requests.
func New(base *transport.Base, p *pipeline.Pipeline) http.Handler {
	return base.Admit(&handler{base, p})
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ticket := admission.FromContext(r.Context())
	params, err := h.readRequest(w, r, ticket)
	if err == nil {
		err = ticket.AcquireSlot(r.Context())
	}
	if err != nil {
		h.Reject(w, r, err)
		return
	}
	accept := transport.ParseAccept(r)
	if accept.Events {
		r = r.WithContext(pipeline.WithStreaming(r.Context()))
	}
	op, errs := h.pipeline.Prepare(r.Context(), params)
	if op == nil {
		ticket.ReleaseSlot()
	}
	switch {
	case op != nil && pipeline.IsMutation(op) && r.Method == http.MethodGet:
		w.Header().Set("Allow", http.MethodPost)
		h.Reject(w, r, transport.Errorf(http.StatusMethodNotAllowed, "a mutation needs POST"))
	// Some clients accept both JSON and events with every request.
	case accept.Events && (accept.JSON == "" || op != nil && pipeline.IsStream(op)):
		h.serveEvents(w, r, op, errs)
	default:
		h.serveJSON(w, r, accept, op, errs)
	}
}

// serveJSON answers with one JSON document: errs if there are any, else op's result.
func (h *handler) serveJSON(w http.ResponseWriter, r *http.Request, accept transport.Accept, op *graphql.OperationContext, errs gqlerror.List) {
	if op != nil {
		data := memory.GetBuffer()
		defer data.Free()
		for resp := range h.pipeline.Responses(memory.WithBuffer(r.Context(), data), op) {
			transport.ReserveCompressor(w, r, resp)
			h.Reply(w, r, statusOf(resp, accept), resp)
			return // op is not a stream, so it has one response at most.
		}
		errs = gqlerr.List(code.Internal, "the operation ended without a response")
	}
	resp := &graphql.Response{Errors: errs}
	h.Reply(w, r, statusOf(resp, accept), resp)
}

func statusOf(resp *graphql.Response, accept transport.Accept) int {
	// Only under its own media type may GraphQL report failure in the status.
	if len(resp.Data) > 0 || len(resp.Errors) == 0 || accept.JSON != transport.MediaResponse {
		return http.StatusOK
	}
	switch cmp.Or(gqlerr.Code(resp.Errors[0]), code.Internal) {
	case gqlerr.PersistedQueryNotFound: // Some of Apollo's clients take a 400 to mean that persisted queries are unsupported.
		return http.StatusOK
	case code.Internal:
		return http.StatusInternalServerError
	case code.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadRequest
	}
}
