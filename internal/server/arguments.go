package server

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/coerce"
)

// argumentErrorsKey names an operation's [argumentErrors] among its statistics.
const argumentErrorsKey = "argumentErrors"

// argumentErrors holds the fields whose arguments cannot be coerced. Each fails in place of being resolved.
type argumentErrors map[*ast.Field]error

// coerceVariables replaces a request's variables by their coerced values.
func (s *Server) coerceVariables(doc *ast.QueryDocument, params *graphql.RawParams) gqlerror.List {
	op := doc.Operations.ForName(params.OperationName)
	if op == nil {
		return nil // gqlgen reports that.
	}
	variables, err := coerce.Variables(s.documents.schema, op, params.Variables)
	if err != nil {
		return errorList(code.BadUserInput, "%v", err)
	}
	params.Variables = variables
	return nil
}

// checkArguments notes the fields that must fail. It refuses a mutation that has any, so that no part of it is written.
func checkArguments(op *graphql.OperationContext) gqlerror.List {
	failed, fatal := coerce.Arguments(op.Operation, op.Variables)
	switch {
	case fatal != nil:
		return gqlerror.List{withCode(fatal, code.BadUserInput)}
	case len(failed) == 0:
		return nil
	case op.Operation.Operation == ast.Mutation:
		field := failed[0].Field
		return gqlerror.List{withCode(gqlerror.ErrorPosf(field.Position, "%s: %v", field.Name, failed[0].Err), code.BadUserInput)}
	}
	errs := make(argumentErrors, len(failed))
	for _, failure := range failed {
		errs[failure.Field] = code.Errorf(code.BadUserInput, "%v", failure.Err)
	}
	op.Stats.SetExtension(argumentErrorsKey, errs)
	return nil
}

// argumentErrorsOf returns nil for an operation that has none.
func argumentErrorsOf(op *graphql.OperationContext) argumentErrors {
	errs, _ := op.Stats.GetExtension(argumentErrorsKey).(argumentErrors)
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
