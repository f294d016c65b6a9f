package pipeline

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
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/telemetry"
)

// observeInvalid reports a request that could not be prepared.
func (p *Pipeline) observeInvalid(ctx context.Context, began time.Time, params *graphql.RawParams, errs gqlerror.List) {
	run := p.observer.Begin(telemetry.Operation{Type: telemetry.Invalid, User: userOf(ctx), Header: params.Headers, Start: began})
	run.Answer(codesOf(errs))
	run.End()
}

func typeOf(op *graphql.OperationContext) telemetry.Type {
	switch {
	case IsMutation(op):
		return telemetry.Mutation
	case op.Operation.Operation == ast.Subscription:
		return telemetry.Subscription
	case IsStream(op):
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
		if code := cmp.Or(gqlerr.Code(err), code.Internal); !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes
}
