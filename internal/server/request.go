package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"

	"github.com/99designs/gqlgen/graphql"
)

const byteOrderMark = "\ufeff"

// readRequest takes a GraphQL request from a GET's URL or a POST's body.
func (s *Server) readRequest(w http.ResponseWriter, r *http.Request) (*graphql.RawParams, *refusal) {
	params := &graphql.RawParams{Headers: r.Header}
	var refused *refusal
	switch r.Method {
	case http.MethodGet:
		refused = readURL(r.URL, params)
	case http.MethodPost:
		refused = s.readBody(w, r, params)
	default:
		w.Header().Set("Allow", "GET, POST")
		refused = refusef(http.StatusMethodNotAllowed, "use GET or POST, not %s", r.Method)
	}
	if refused == nil && params.Query == "" && params.Extensions["persistedQuery"] == nil {
		refused = refusef(http.StatusBadRequest, `the request has no "query"; to write one in a browser, open /graphiql`)
	}
	return params, refused
}

func readURL(u *url.URL, params *graphql.RawParams) *refusal {
	values, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return refusef(http.StatusBadRequest, "malformed URL: %v", err)
	}
	params.Query, params.OperationName = values.Get("query"), values.Get("operationName")
	for name, target := range map[string]*map[string]any{"variables": &params.Variables, "extensions": &params.Extensions} {
		if text := values.Get(name); text != "" {
			if err := decodeObject([]byte(text), target); err != nil {
				return refusef(http.StatusBadRequest, "malformed %s: %v", name, err)
			}
		}
	}
	return nil
}

func (s *Server) readBody(w http.ResponseWriter, r *http.Request, params *graphql.RawParams) *refusal {
	contentType := r.Header.Get("Content-Type")
	if mediaType, _, _ := mime.ParseMediaType(contentType); mediaType != mediaJSON {
		return refusef(http.StatusUnsupportedMediaType, "Content-Type must be %s, not %q", mediaJSON, contentType)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, s.limits.RequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusef(http.StatusRequestEntityTooLarge, "the request body is over the limit of %d bytes", s.limits.RequestBytes)
	}
	if err == nil {
		// A body is often a saved file, byte-order mark and all.
		err = decodeRequest(bytes.TrimPrefix(body, []byte(byteOrderMark)), params)
	}
	if err != nil {
		return refusef(http.StatusBadRequest, "malformed request body: %v", err)
	}
	return nil
}

// decodeRequest reads the JSON form of a request. Decoded straight into params, a member "headers" would edit the real ones.
func decodeRequest(text []byte, params *graphql.RawParams) error {
	var request struct {
		Query         string         `json:"query"`
		OperationName string         `json:"operationName"`
		Variables     map[string]any `json:"variables"`
		Extensions    map[string]any `json:"extensions"`
	}
	err := decodeObject(text, &request)
	params.Query, params.OperationName = request.Query, request.OperationName
	params.Variables, params.Extensions = request.Variables, request.Extensions
	return err
}

// decodeObject decodes one JSON object. Numbers stay text, so that none is rounded.
func decodeObject(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(target)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("want a JSON object, got %s", wrong.Value)
		}
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("want a JSON object, got nothing")
	case err != nil:
		return fmt.Errorf("invalid JSON: %w", err)
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return errors.New("invalid JSON: text follows the object")
	}
	return nil
}
