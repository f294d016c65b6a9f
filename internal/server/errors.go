package server

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// The values of extensions.code that only this package gives, beside gqlgen's
// GRAPHQL_PARSE_FAILED and GRAPHQL_VALIDATION_FAILED.
const (
	codeBadRequest   = "BAD_REQUEST"
	codeNotPersisted = "PERSISTED_QUERY_NOT_FOUND"
)

// refusal is why a request is turned down before GraphQL sees it.
type refusal struct {
	status  int
	message string
}

func refusef(status int, format string, args ...any) *refusal {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func (r *refusal) code() string {
	switch r.status {
	case http.StatusUnauthorized:
		return code.Unauthenticated
	case http.StatusForbidden:
		return code.Forbidden
	case http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		return code.LimitExceeded
	case http.StatusServiceUnavailable:
		return code.Unavailable
	default:
		return codeBadRequest
	}
}

func (r *refusal) errors() gqlerror.List { return errorList(r.code(), "%s", r.message) }

func errorList(code, format string, args ...any) gqlerror.List {
	return gqlerror.List{withCode(gqlerror.Errorf(format, args...), code)}
}

// withCode returns a copy, since other responses may hold the same error.
func withCode(err *gqlerror.Error, code string) *gqlerror.Error {
	out := *err
	out.Extensions = make(map[string]any, len(err.Extensions)+1)
	maps.Copy(out.Extensions, err.Extensions)
	out.Extensions["code"] = code
	return &out
}

// codeOf returns the code that err carries or wraps, if any.
func codeOf(err *gqlerror.Error) string {
	if code, ok := err.Extensions["code"].(string); ok {
		return code
	}
	return code.Of(err)
}

// presentError gives a code to an error raised during execution.
func (s *Server) presentError(ctx context.Context, cause error) *gqlerror.Error {
	err := graphql.DefaultErrorPresenter(ctx, cause)
	if code := codeOf(err); code != "" {
		return withCode(err, code)
	}
	if ctx.Err() == nil {
		s.log.Error("a field failed", "path", err.Path.String(), "error", err.Message)
	}
	return withCode(err, code.Internal)
}

// panicked logs a recovered value and returns what the client may see of it.
func (s *Server) panicked(value any) *gqlerror.Error {
	s.log.Error("panic in an operation", "panic", value, "stack", string(debug.Stack()))
	return withCode(gqlerror.Errorf("internal error; the gateway's log has the details"), code.Internal)
}
