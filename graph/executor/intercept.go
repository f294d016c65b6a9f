package executor

import (
	"context"
	"io"
	"reflect"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	gqlgen "github.com/99designs/gqlgen/graphql/executor"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/fields"
)

// bareOperation has the middleware that gqlgen sets when no extension intercepts fields.
var bareOperation = sync.OnceValue(func() *graphql.OperationContext {
	// The empty document is refused before it meets a schema, but after the middleware is set.
	op, _ := gqlgen.New(nil).CreateOperationContext(graphql.StartOperationTrace(context.Background()), &graphql.RawParams{})
	return op
})

// hasInterceptors reports whether extensions intercept an operation's fields and its root fields.
// gqlgen does not say, so this compares the middleware's code with that of its pass-through.
func hasInterceptors(op *graphql.OperationContext) (onFields, onRoots bool) {
	differ := func(a, b any) bool { return reflect.ValueOf(a).Pointer() != reflect.ValueOf(b).Pointer() }
	bare := bareOperation()
	onFields = differ(op.ResolverMiddleware, bare.ResolverMiddleware)
	onRoots = differ(op.RootResolverMiddleware, bare.RootResolverMiddleware)
	return onFields, onRoots && op.Operation.Operation != ast.Subscription // As in gqlgen.
}

// interceptField reads the current field through the field interceptors. They may
// replace its arguments, its result, and the context of the fields below it. They see
// the result as [fields.Value.Any] returns it, so a *string is a string or nil.
// The field context has no Child function, and [graphql.MarkNonNull] has no effect.
func (r *run) interceptField(s *step, model any, args []any) (written bool) {
	defer func(ctx context.Context, depth int) { r.ctx, r.ctxDepth = ctx, depth }(r.ctx, r.ctxDepth)
	r.ctx, r.ctxDepth = r.fieldContext(), len(r.path)
	fc := graphql.GetFieldContext(r.ctx)
	fc.Args = make(map[string]any, len(args))
	for i, arg := range s.entry.Args {
		fc.Args[arg.Name] = args[i]
	}
	result, err := r.plan.op.ResolverMiddleware(r.ctx, func(ctx context.Context) (any, error) {
		r.ctx = ctx
		args := make([]any, len(s.entry.Args))
		for i, arg := range s.entry.Args {
			args[i] = fc.Args[arg.Name]
		}
		value, err := s.entry.Read(ctx, model, args)
		return value.Any(), err
	})
	if err != nil {
		r.fail(err)
		return false
	}
	fc.Result = result
	return r.value(s, s.typ, fields.ValueOf(result))
}

// interceptRoot resolves the current root field through the root field interceptors.
func (r *run) interceptRoot(s *step, model any) (written bool) {
	defer r.recoverPanic()
	ctx := graphql.WithRootFieldContext(r.ctx, &graphql.RootFieldContext{Object: s.field.Name, Field: s.field})
	result := r.plan.op.RootResolverMiddleware(ctx, func(ctx context.Context) graphql.Marshaler {
		child := r.fork()
		child.ctx = ctx
		written := child.resolve(s, model)
		text := child.finish(nil)
		if !written {
			return graphql.Null
		}
		return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(text) })
	})
	if result == graphql.Null {
		return false
	}
	r.out = appendMarshaled(r.out, result)
	return true
}
