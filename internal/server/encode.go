package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"unicode/utf8"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// appendResponse appends resp to dst as one line of valid UTF-8 JSON, with no
// "data" key if it has no data. It only reads resp, which subscribers may
// share, and copies its data where json.Marshal would parse it again.
func (s *Server) appendResponse(dst []byte, resp *graphql.Response) []byte {
	rest, err := json.Marshal(struct {
		Errors     gqlerror.List  `json:"errors,omitempty"`
		Extensions map[string]any `json:"extensions,omitempty"`
	}{coded(resp.Errors), resp.Extensions})
	if err != nil {
		s.log.Error("cannot encode a response", "error", err)
		return s.appendResponse(dst, &graphql.Response{Errors: errorList(code.Internal, "the response could not be encoded")})
	}
	if len(resp.Data) == 0 {
		return append(dst, rest...)
	}
	dst = appendLine(append(dst, `{"data":`...), resp.Data)
	if len(rest) > len("{}") {
		dst = append(dst, ',')
	}
	return append(dst, rest[1:]...)
}

// appendLine appends JSON text without what would break a stream: a line break
// ends an event's data, and a browser closes a websocket on invalid UTF-8.
func appendLine(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	// In JSON a raw line break is never inside a string.
	for line := range bytes.Lines(text) {
		dst = append(dst, bytes.TrimRight(line, "\r\n")...)
	}
	return dst
}

// coded returns errs with a code on each, also on those that an extension made
// without going through presentError.
func coded(errs gqlerror.List) gqlerror.List {
	out := make(gqlerror.List, len(errs))
	for i, err := range errs {
		out[i] = withCode(err, cmp.Or(codeOf(err), code.Internal))
	}
	return out
}
