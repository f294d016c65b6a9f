package server

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// writeChunk is how much a client must take within its timeout. Renewing the
// deadline by chunk lets a large answer cross a slow link.
const writeChunk = 256 << 10

// serveGraphQL picks the transport for a request to /graphql.
func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		s.admitSocket(w, r)
		return
	}
	token := bearerToken(r.Header.Get("Authorization"))
	caller, refused := s.authenticate(r.Context(), r, token)
	if refused != nil {
		s.refuse(w, r, refused)
		return
	}
	account := s.accounts.open(caller.User)
	defer account.close()
	turn, refused := account.begin(r.Context(), connectionBytes+headMemory(r))
	if refused != nil {
		s.refuse(w, r, refused)
		return
	}
	defer turn.end()
	s.serveRequest(w, r.WithContext(withAccount(access.NewContext(r.Context(), caller), account)), token, turn)
}

// admitSocket serves a websocket if there is memory to keep it open.
func (s *Server) admitSocket(w http.ResponseWriter, r *http.Request) {
	budget, bytes := s.accounts.memory, connectionBytes+headMemory(r)
	if !budget.Keep(bytes, memory.Normal) {
		s.refuse(w, r, refusef(http.StatusTooManyRequests, "%v", errNoStreamMemory))
		return
	}
	defer budget.Drop(bytes)
	s.serveSocket(w, r)
}

// serveRequest reads and answers the request of a caller whose turn it is.
func (s *Server) serveRequest(w http.ResponseWriter, r *http.Request, token string, turn *turn) {
	params, refused := s.readReserving(w, r, turn)
	if refused == nil {
		refused = turn.run(r.Context())
	}
	if refused != nil {
		s.refuse(w, r, refused)
		return
	}
	accept := parseAccept(r)
	if accept.events {
		r = r.WithContext(withStreaming(r.Context()))
	}
	op, errs := s.prepare(withTurn(r.Context(), turn), params)
	if op == nil {
		turn.rest()
	}
	switch {
	case op != nil && op.Operation.Operation == ast.Mutation && r.Method == http.MethodGet:
		w.Header().Set("Allow", http.MethodPost)
		s.refuse(w, r, refusef(http.StatusMethodNotAllowed, "a mutation needs POST"))
	// Some clients offer both JSON and events with every request.
	case accept.events && (accept.json == "" || op != nil && isStream(op.Operation)):
		s.serveEvents(w, r, token, turn, op, errs)
	default:
		s.serveOnce(w, r, turn, op, errs)
	}
}

// readReserving reads a request as far as there is memory for it.
func (s *Server) readReserving(w http.ResponseWriter, r *http.Request, turn *turn) (*graphql.RawParams, *refusal) {
	if r.URL.RawQuery != "" {
		query, _ := url.QueryUnescape(r.URL.RawQuery) // A malformed one is not decoded either.
		if refused := turn.reserve(r.Context(), textMemory([]byte(query))); refused != nil {
			return nil, refused
		}
	}
	body := &reservingReader{text: r.Body, reserve: func(bytes int64) *refusal { return turn.reserve(r.Context(), bytes) }}
	r.Body = io.NopCloser(body) // The HTTP server closes the original.
	params, refused := s.readRequest(w, r)
	return params, cmp.Or(body.refused, refused)
}

// serveOnce answers with one JSON document: errs if there are any, else op's result.
func (s *Server) serveOnce(w http.ResponseWriter, r *http.Request, turn *turn, op *graphql.OperationContext, errs gqlerror.List) {
	resp := &graphql.Response{Errors: errs}
	if op != nil {
		data := takeRoom()
		defer data.free()
		for answer := range s.responses(withRoom(r.Context(), data), op, turn) {
			reserveCompressor(w, r, turn, answer)
			s.answer(w, r, answer) // There is one at most: op is no stream.
			return
		}
		resp.Errors = errorList(code.Internal, "the operation ended without an answer")
	}
	s.answer(w, r, resp)
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, resp *graphql.Response) {
	// Only under its own media type may GraphQL use the status for failure.
	status := http.StatusOK
	if len(resp.Data) == 0 && len(resp.Errors) > 0 && parseAccept(r).json == mediaResponse {
		switch cmp.Or(codeOf(resp.Errors[0]), code.Internal) {
		case codeNotPersisted: // Some of Apollo's clients take a 400 to mean that the protocol is not spoken.
		case code.Internal:
			status = http.StatusInternalServerError
		case code.Unavailable:
			status = http.StatusServiceUnavailable
		default:
			status = http.StatusBadRequest
		}
	}
	s.reply(w, r, status, resp)
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, why *refusal) {
	s.observer.Refused(why.code())
	s.log.Debug("request refused", "client", r.RemoteAddr, "reason", why.message)
	if why.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1") // Every rate is at least one a second.
	}
	if why.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="fleetgraph"`)
	}
	s.reply(w, r, why.status, &graphql.Response{Errors: why.errors()})
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, status int, resp *graphql.Response) {
	lent := takeRoom()
	defer lent.free()
	body := s.encodeResponse(lent.bytes, resp, "")
	lent.bytes = body[0]
	w.Header().Set("Content-Type", cmp.Or(parseAccept(r).json, mediaJSON)+"; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(body.size()))
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	if err := s.write(w, body...); err != nil {
		s.log.Debug("client dropped", "client", r.RemoteAddr, "error", err)
	}
}

// write sends pieces of text at once, and fails if the client stops taking them.
func (s *Server) write(w http.ResponseWriter, pieces ...[]byte) error {
	control := http.NewResponseController(w)
	for _, text := range pieces {
		for chunk := range slices.Chunk(text, writeChunk) {
			// This fails on a dead connection, which the write reports, and on a
			// writer that has no connection to wait for.
			_ = control.SetWriteDeadline(time.Now().Add(s.limits.ClientTimeout))
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
	}
	return control.Flush()
}
