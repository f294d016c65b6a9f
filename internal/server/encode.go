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

// maxCopiedBytes is the most data that is copied into a message, to send that in one write.
const maxCopiedBytes = 32 << 10

// pieces is a text in parts, which may be shared and must not be changed.
type pieces [][]byte

func (p pieces) size() (bytes int) {
	for _, piece := range p {
		bytes += len(piece)
	}
	return bytes
}

// encodeResponse returns resp between a prefix and a suffix, as one line of valid
// UTF-8 JSON, with no "data" key if it has no data. The first piece is appended
// to the prefix. Large data is a piece of its own, and is neither copied nor parsed again.
func (s *Server) encodeResponse(prefix []byte, resp *graphql.Response, suffix string) pieces {
	rest, err := json.Marshal(struct {
		Errors     gqlerror.List  `json:"errors,omitempty"`
		Extensions map[string]any `json:"extensions,omitempty"`
	}{coded(resp.Errors), resp.Extensions})
	if err != nil {
		s.log.Error("cannot encode a response", "error", err)
		return s.encodeResponse(prefix, &graphql.Response{Errors: errorList(code.Internal, "the response could not be encoded")}, suffix)
	}
	if len(resp.Data) == 0 {
		return pieces{append(append(prefix, rest...), suffix...)}
	}
	// The rest continues the object that the data opens.
	if len(rest) > len("{}") {
		rest[0] = ','
	} else {
		rest = rest[1:]
	}
	prefix, rest = append(prefix, `{"data":`...), append(rest, suffix...)
	if len(resp.Data) > maxCopiedBytes && utf8.Valid(resp.Data) && bytes.IndexByte(resp.Data, '\n') < 0 {
		return pieces{prefix, resp.Data, rest}
	}
	return pieces{append(appendLine(prefix, resp.Data), rest...)}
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
		out[i] = err
		if given, _ := err.Extensions["code"].(string); given == "" {
			out[i] = withCode(err, cmp.Or(codeOf(err), code.Internal))
		}
	}
	return out
}
