package pipeline

import (
	"context"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/coerce"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
)

type streamingKey struct{}

// WithStreaming says that the transport can deliver more than one response. Without it, [Pipeline.Prepare] rejects streams.
func WithStreaming(ctx context.Context) context.Context {
	return context.WithValue(ctx, streamingKey{}, true)
}

// Streaming reports whether ctx comes from [WithStreaming].
func Streaming(ctx context.Context) bool { return ctx.Value(streamingKey{}) != nil }

// Prepare returns the operation that a request asks to run, or else why it cannot run.
func (p *Pipeline) Prepare(ctx context.Context, params *graphql.RawParams) (op *graphql.OperationContext, errs gqlerror.List) {
	defer func(began time.Time) {
		if value := recover(); value != nil {
			op, errs = nil, gqlerror.List{p.panicked(value)}
		}
		if op == nil {
			p.observeInvalid(ctx, began, params, errs)
		} else {
			op.Stats.OperationStart = began
		}
	}(time.Now())
	doc, errs := p.documents.Load(ctx, params)
	if errs != nil {
		return nil, errs
	}
	definition := doc.Operations.ForName(params.OperationName)
	if definition == nil && params.OperationName == "" {
		return nil, gqlerr.List(errcode.ValidationFailed, "the document has several operations: name one in operationName")
	}
	if definition == nil {
		return nil, gqlerr.List(errcode.ValidationFailed, "operation %s not found", params.OperationName)
	}
	variables, err := coerce.Variables(p.schema, definition, params.Variables)
	if err != nil {
		return nil, gqlerr.List(code.BadUserInput, "%v", err)
	}
	params.Variables = variables
	op, errs = p.executor.CreateOperationContext(graphql.StartOperationTrace(context.WithValue(ctx, documentKey{}, doc)), params)
	if len(errs) == 0 {
		errs = checkOperation(ctx, op)
	}
	if errs != nil {
		return nil, errs
	}
	return op, nil
}

// checkOperation applies the rules that depend on an operation's variables or on its transport.
func checkOperation(ctx context.Context, op *graphql.OperationContext) gqlerror.List {
	failed, fatal := coerce.Arguments(op.Operation, op.Variables)
	switch {
	case fatal != nil:
		return gqlerror.List{gqlerr.WithCode(fatal, code.BadUserInput)}
	case len(failed) > 0 && IsMutation(op): // Elsewhere only the field fails, but no part of such a mutation may be written.
		field := failed[0].Field
		return gqlerror.List{gqlerr.WithCode(gqlerror.ErrorPosf(field.Position, "%s: %v", field.Name, failed[0].Err), code.BadUserInput)}
	case IsStream(op) && !Streaming(ctx):
		return gqlerr.List(code.BadUserInput, "subscriptions and @live queries need a websocket, or server-sent events (Accept: text/event-stream)")
	case op.Operation.Operation == ast.Subscription:
		// Validation sees neither @skip and @include, nor one field under two aliases.
		if n := len(graphql.CollectFields(op, op.Operation.SelectionSet, []string{"Subscription"})); n != 1 {
			return gqlerr.List(code.BadUserInput, "a subscription needs exactly one root field, and after @skip and @include this has %d", n)
		}
	}
	return nil
}

type documentKey struct{}

// contextDocument stands in for gqlgen's query cache, to hand it the validated document that the context carries.
type contextDocument struct{}

func (contextDocument) Add(context.Context, string, *ast.QueryDocument) {}

func (contextDocument) Get(ctx context.Context, _ string) (*ast.QueryDocument, bool) {
	return ctx.Value(documentKey{}).(*ast.QueryDocument), true
}
