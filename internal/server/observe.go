package server

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/telemetry"
)

// notePrepared starts the clock of an operation that may run, and reports one that may not.
func (s *Server) notePrepared(ctx context.Context, began time.Time, params *graphql.RawParams, op *graphql.OperationContext, errs gqlerror.List) {
	if op != nil {
		op.Stats.OperationStart = began
		return
	}
	run := s.observer.Begin(telemetry.Operation{Type: telemetry.Invalid, User: userOf(ctx), Header: params.Headers, Start: began})
	run.Answer(codesOf(errs))
	run.End()
}

// observe returns a yield that reports each of op's responses, and what reports op's end.
func (s *Server) observe(ctx context.Context, op *graphql.OperationContext, yield func(*graphql.Response) bool) (func(*graphql.Response) bool, func()) {
	run := s.observer.Begin(telemetry.Operation{
		Type: typeOf(op.Operation), Name: op.Operation.Name, User: userOf(ctx), Header: op.Headers, Start: op.Stats.OperationStart,
	})
	return func(resp *graphql.Response) bool {
		run.Answer(codesOf(resp.Errors))
		return yield(resp)
	}, run.End
}

func typeOf(op *ast.OperationDefinition) telemetry.Type {
	switch {
	case op.Operation == ast.Mutation:
		return telemetry.Mutation
	case op.Operation == ast.Subscription:
		return telemetry.Subscription
	case isStream(op):
		return telemetry.Live
	default:
		return telemetry.Query
	}
}

func userOf(ctx context.Context) string {
	if caller := access.FromContext(ctx); caller != nil {
		return caller.User
	}
	return ""
}

// codesOf returns the distinct codes that the client will see on errs.
func codesOf(errs gqlerror.List) (codes []string) {
	for _, err := range errs {
		if code := cmp.Or(codeOf(err), code.Internal); !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes
}
