package server

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/coerce"
)

// argumentErrors holds the fields whose arguments cannot be coerced. Each fails in place of being resolved.
type argumentErrors map[*ast.Field]error

// argumentErrorsOf returns nil for an operation that has none.
func argumentErrorsOf(op *graphql.OperationContext) argumentErrors {
	failed, _ := coerce.Arguments(op.Operation, op.Variables)
	if len(failed) == 0 {
		return nil
	}
	errs := make(argumentErrors, len(failed))
	for _, failure := range failed {
		errs[failure.Field] = code.Errorf(code.BadUserInput, "%v", failure.Err)
	}
	return errs
}

// around returns a middleware that fails the fields in errs.
func (errs argumentErrors) around(inner graphql.FieldMiddleware) graphql.FieldMiddleware {
	return func(ctx context.Context, next graphql.Resolver) (any, error) {
		err := errs[graphql.GetFieldContext(ctx).Field.Field]
		if err == nil {
			return inner(ctx, next)
		}
		return inner(ctx, func(context.Context) (any, error) { return nil, err })
	}
}
