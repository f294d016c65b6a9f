package server

import (
	"context"
	"iter"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/live"
)

type streamingKey struct{}

func withStreaming(ctx context.Context) context.Context {
	return context.WithValue(ctx, streamingKey{}, true)
}

// streaming reports whether the operation's transport can deliver more than
// one response: true over websockets and server-sent events.
func streaming(ctx context.Context) bool {
	return ctx.Value(streamingKey{}) != nil
}

// isStream reports whether op goes on after its first response.
func isStream(op *ast.OperationDefinition) bool {
	return op.Operation == ast.Subscription || op.Directives.ForName("live") != nil
}

func (s *Server) newExecutor(schema graphql.ExecutableSchema, extensions []graphql.HandlerExtension) *executor.Executor {
	e := executor.New(schema)
	e.SetQueryCache(checkedDocument{})
	e.SetErrorPresenter(s.presentError)
	e.SetRecoverFunc(func(_ context.Context, value any) error { return s.panicked(value) })
	e.Use(extension.Introspection{})
	for _, ext := range extensions {
		if execution, ok := ext.(*Execution); ok {
			execution.present, execution.limits = s.presentError, &s.limits
		}
		e.Use(ext)
	}
	return e
}

// prepare parses and validates a request, for every transport.
func (s *Server) prepare(ctx context.Context, params *graphql.RawParams) (op *graphql.OperationContext, errs gqlerror.List) {
	defer func(began time.Time) {
		if value := recover(); value != nil {
			op, errs = nil, gqlerror.List{s.panicked(value)}
		}
		s.notePrepared(ctx, began, params, op, errs)
	}(time.Now())
	doc, errs := s.document(ctx, params)
	if errs != nil {
		return nil, withholdValues(params.Query, errs)
	}
	if errs = s.coerceVariables(doc, params); errs != nil {
		return nil, errs
	}
	op, errs = s.executor.CreateOperationContext(graphql.StartOperationTrace(context.WithValue(ctx, documentKey{}, doc)), params)
	if len(errs) > 0 {
		if op.Doc != nil && op.Operation == nil && op.OperationName == "" {
			errs[0].Message = "the document has several operations: name one in operationName"
		}
		return nil, errs
	}
	if errs = checkArguments(op); errs != nil {
		return nil, errs
	}
	if isStream(op.Operation) && !streaming(ctx) {
		return nil, errorList(code.BadUserInput,
			"subscriptions and @live queries need a websocket, or server-sent events (Accept: text/event-stream)")
	}
	// Validation sees neither @skip and @include, nor one field under two aliases.
	if op.Operation.Operation == ast.Subscription {
		if n := len(graphql.CollectFields(op, op.Operation.SelectionSet, []string{"Subscription"})); n != 1 {
			return nil, errorList(code.BadUserInput, "a subscription needs exactly one root field, and after @skip and @include this has %d", n)
		}
	}
	return op, nil
}

// responses runs op and yields its responses until it or ctx ends. The next
// one is not computed before the last is taken, so a slow client queues nothing.
func (s *Server) responses(ctx context.Context, op *graphql.OperationContext, turn *turn) iter.Seq[*graphql.Response] {
	return func(yield func(*graphql.Response) bool) {
		defer turn.end()
		yield, ended := s.observe(ctx, op, yield)
		defer ended()
		if isStream(op.Operation) {
			stream, err := turn.openStream()
			if err != nil {
				yield(live.Failure(err))
				return
			}
			defer stream.close()
			ctx, yield = withStream(ctx, stream), stream.holding(yield)
		}
		ctx, cancel := context.WithCancel(graphql.StartOperationTrace(withTurn(ctx, turn)))
		defer cancel()
		var (
			next  graphql.ResponseHandler
			opCtx context.Context
		)
		pull := func() (resp *graphql.Response, more bool) {
			defer func() {
				if value := recover(); value != nil {
					resp, more = &graphql.Response{Errors: gqlerror.List{s.panicked(value)}}, false
				}
			}()
			if next == nil {
				next, opCtx = s.executor.DispatchOperation(ctx, op)
			}
			return next(opCtx), isStream(op.Operation)
		}
		for {
			resp, more := pull()
			turn.answered(resp)
			if resp == nil || ctx.Err() != nil || !yield(resp) || !more {
				return
			}
		}
	}
}
