package gqlhttp

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

// readRequest takes a GraphQL request from a GET's URL or a POST's body, and charges its memory to the ticket.
func (h *handler) readRequest(w http.ResponseWriter, r *http.Request, ticket *admission.Ticket) (*graphql.RawParams, error) {
	if r.URL.RawQuery != "" {
		query, _ := url.QueryUnescape(r.URL.RawQuery) // A malformed one is never decoded, and so takes no memory.
		if err := ticket.Reserve(r.Context(), admission.JSONMemory([]byte(query))); err != nil {
			return nil, err
		}
	}
	params := &graphql.RawParams{Headers: r.Header}
	var err error
	switch r.Method {
	case http.MethodGet:
		err = readURL(r.URL, params)
	case http.MethodPost:
		body := io.NopCloser(ticket.Reader(r.Context(), r.Body)) // The HTTP server closes the original.
		err = readBody(r.Header.Get("Content-Type"), http.MaxBytesReader(w, body, h.Admission.Limits().RequestBytes), params)
	default:
		w.Header().Set("Allow", "GET, POST")
		err = transport.Errorf(http.StatusMethodNotAllowed, "use GET or POST, not %s", r.Method)
	}
	if err == nil && params.Query == "" && params.Extensions["persistedQuery"] == nil {
		err = transport.Errorf(http.StatusBadRequest, `the request has no "query"; to write one in a browser, open /graphiql`)
	}
	return params, err
}

func readURL(u *url.URL, params *graphql.RawParams) error {
	values, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return transport.Errorf(http.StatusBadRequest, "malformed URL: %v", err)
	}
	params.Query, params.OperationName = values.Get("query"), values.Get("operationName")
	for name, target := range map[string]*map[string]any{"variables": &params.Variables, "extensions": &params.Extensions} {
		if text := values.Get(name); text != "" {
			if err := transport.DecodeObject([]byte(text), target); err != nil {
				return transport.Errorf(http.StatusBadRequest, "malformed %s: %v", name, err)
			}
		}
	}
	return nil
}

func readBody(contentType string, body io.Reader, params *graphql.RawParams) error {
	if mediaType, _, _ := mime.ParseMediaType(contentType); mediaType != transport.MediaJSON {
		return transport.Errorf(http.StatusUnsupportedMediaType, "Content-Type must be %s, not %q", transport.MediaJSON, contentType)
	}
	text, err := io.ReadAll(body)
	switch tooLarge, isTooLarge := errors.AsType[*http.MaxBytesError](err); {
	case isTooLarge:
		return transport.Errorf(http.StatusRequestEntityTooLarge, "the request body is over the limit of %d bytes", tooLarge.Limit)
	case code.Of(err) == code.LimitExceeded: // There is no memory for it.
		return err
	case err == nil:
		err = transport.DecodeRequest(textfile.TrimBOM(text), params) // A body is often a saved file.
	}
	if err != nil {
		return transport.Errorf(http.StatusBadRequest, "malformed request body: %v", err)
	}
	return nil
}
