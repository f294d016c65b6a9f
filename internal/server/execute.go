package server

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/direct"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/actions/logs"
	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/registry"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/writetoken"
)

// ExecutionOptions configures an [Execution].
type ExecutionOptions struct {
	Store *cache.Store
	// Want has an on-demand kind watched, or kept watched.
	Want func(cluster string, kind cache.Kind, namespaces ...string)
	// Configs is how logs reach the clusters. Nil turns them off.
	Configs remote.Configs
	// Registry is where the tokens of its changes are awaited. It may be nil.
	Registry *registry.Registry
}

// Execution is the gqlgen extension that gives each operation its view, and
// hands subscriptions and live queries to the hub. It must be the last one.
type Execution struct {
	hub      *live.Hub
	configs  remote.Configs
	writes   writetoken.Waiter
	registry *registry.Registry
	schema   graphql.ExecutableSchema
	// direct executes what it can in place of gqlgen. If it is nil, gqlgen executes everything.
	direct *direct.Schema
	// present is the server's error presenter.
	present graphql.ErrorPresenterFunc
	// limits are the server's.
	limits *admission.Limits
}

// NewExecution returns an Execution, whose streams need [Execution.Run].
func NewExecution(opts ExecutionOptions) *Execution {
	return &Execution{
		hub: live.NewHub(opts.Store, opts.Want), configs: opts.Configs,
		writes: writetoken.Waiter{Store: opts.Store, Want: opts.Want}, registry: opts.Registry,
		present: graphql.DefaultErrorPresenter, limits: new(admission.Limits{}.WithDefaults(false)),
	}
}

// Run feeds the streams until ctx ends.
func (e *Execution) Run(ctx context.Context) { e.hub.Run(ctx) }

// ExtensionName implements [graphql.HandlerExtension].
func (*Execution) ExtensionName() string { return "Execution" }

// Validate implements [graphql.HandlerExtension].
func (e *Execution) Validate(schema graphql.ExecutableSchema) error {
	e.schema = schema
	if tabled, ok := schema.(interface{ Direct() *direct.Schema }); ok {
		e.direct = tabled.Direct()
	}
	return nil
}

// InterceptOperation implements [graphql.OperationInterceptor]. It executes the
// schema itself, since gqlgen's handler may be called only once and would keep
// the last snapshot that it read alive for as long as a stream is open.
func (e *Execution) InterceptOperation(ctx context.Context, _ graphql.OperationHandler) graphql.ResponseHandler {
	op := graphql.GetOperationContext(ctx)
	caller := access.FromContext(ctx)
	if caller == nil {
		// Whatever forgot to authenticate must not end up with the gateway's rights.
		return graphql.OneShot(&graphql.Response{Errors: gqlerr.List(code.Internal, "the operation has no caller")})
	}
	if errs := e.awaitWrites(ctx, op, caller); errs != nil {
		return graphql.OneShot(&graphql.Response{Errors: errs})
	}
	e.meterFields(op)
	if op.Operation.Operation == ast.Subscription {
		return e.subscribe(ctx, op, caller)
	}
	if op.Operation.Operation == ast.Mutation {
		return graphql.OneShot(e.mutate(ctx, caller))
	}
	if directive := op.Operation.Directives.ForName("live"); directive != nil {
		patch, _ := directive.ArgumentMap(op.Variables)["patch"].(bool)
		return e.hub.Query(ctx, e.operation(op, caller, ""), patch)
	}
	ctx, cancel := e.once(ctx)
	defer cancel()
	var response *graphql.Response
	e.hub.Read(ctx, e.viewOptions(ctx, caller), func(v *view.View) { response = withCost(e.execute(e.unshared(ctx, v)), v) })
	return graphql.OneShot(response)
}

// mutate runs a mutation once. A query may be run again, for kinds that it had to wait for.
func (e *Execution) mutate(ctx context.Context, caller *access.Caller) (response *graphql.Response) {
	ctx, cancel := e.once(ctx)
	defer cancel()
	e.hub.Once(e.viewOptions(ctx, caller), func(v *view.View) {
		if response = withCost(e.execute(e.unshared(ctx, v)), v); v.Err() != nil {
			response.Errors[0].Message += "; the answer is lost, but the changes that were made stand"
		}
	})
	return response
}

// unshared returns the context of an execution that serves one request, and so may go to the clusters.
func (e *Execution) unshared(ctx context.Context, v *view.View) context.Context {
	return logs.NewContext(view.NewContext(ctx, v), e.configs)
}

func (e *Execution) subscribe(ctx context.Context, op *graphql.OperationContext, caller *access.Caller) graphql.ResponseHandler {
	var (
		request live.Request
		next    graphql.ResponseHandler
		errs    gqlerror.List
	)
	err := e.hub.Prepare(ctx, e.operation(op, caller, ""), &request, func(v *view.View) {
		next, errs = e.start(live.WithRequest(e.unshared(ctx, v), &request))
	})
	switch {
	case err != nil:
		return graphql.OneShot(live.Failure(err))
	case errs != nil:
		return graphql.OneShot(&graphql.Response{Errors: errs})
	case request.Made():
		return e.hub.Changes(ctx, e.operation(op, caller, request.Since), &request)
	default:
		return next
	}
}

// operation describes op to the hub. Subscribers who differ only in the
// variable that holds their cursor still share one execution.
func (e *Execution) operation(op *graphql.OperationContext, caller *access.Caller, cursor string) live.Operation {
	variables := maps.Clone(op.Variables)
	maps.DeleteFunc(variables, func(_ string, value any) bool { return cursor != "" && value == cursor })
	identity, err := json.Marshal([]any{op.RawQuery, op.OperationName, variables})
	if err != nil {
		panic(err) // the variables were decoded from JSON
	}
	key := sha256.Sum256(identity)
	return live.Operation{
		Key: string(key[:]), Caller: caller, View: view.Options{Budget: e.limits.Work}, Time: e.limits.Time, Round: e.round, Hold: admission.Hold,
		Execute:  func(ctx context.Context) *graphql.Response { return e.execute(graphql.WithOperationContext(ctx, op)) },
		Compiled: tariffOf(op).plan.Size,
		Panicked: func(ctx context.Context, value any) error { return op.RecoverFunc(ctx, value) },
	}
}

// start begins the operation in ctx. For a subscription that runs its resolver.
func (e *Execution) start(ctx context.Context) (graphql.ResponseHandler, gqlerror.List) {
	recovery := graphql.GetOperationContext(ctx).RecoverFunc
	ctx = graphql.WithResponseContext(ctx, e.presentMetered, recovery)
	next := e.schema.Exec(ctx)
	return func(ctx context.Context) *graphql.Response {
		ctx = graphql.WithResponseContext(ctx, e.presentMetered, recovery)
		response := next(ctx)
		if response != nil {
			response.Errors = append(response.Errors, graphql.GetErrors(ctx)...)
		}
		return response
	}, graphql.GetErrors(ctx)
}

// execute runs the operation in ctx to its first response, through the view in ctx.
func (e *Execution) execute(ctx context.Context) *graphql.Response {
	op := graphql.GetOperationContext(ctx)
	return e.metered(ctx, view.FromContext(ctx), op, func(ctx context.Context) (response *graphql.Response) {
		defer func() {
			if value := recover(); value != nil {
				response = live.Failure(op.RecoverFunc(ctx, value))
			}
		}()
		if response = e.respond(ctx, op); response == nil {
			return live.Failure(context.Canceled)
		}
		return response
	})
}

// respond returns an operation's first response, or nil if it has none.
func (e *Execution) respond(ctx context.Context, op *graphql.OperationContext) *graphql.Response {
	plan := tariffOf(op).plan
	if plan == nil {
		next, errs := e.start(ctx)
		if errs != nil {
			return &graphql.Response{Errors: errs}
		}
		return next(ctx)
	}
	ctx = graphql.WithResponseContext(ctx, e.presentMetered, op.RecoverFunc)
	lent := memory.BufferFrom(ctx)
	lent.Bytes = plan.Execute(ctx, meterOf(ctx), lent.Bytes)
	if errs := graphql.GetErrors(ctx); lent.Bytes != nil || errs != nil {
		return &graphql.Response{Data: lent.Bytes, Errors: errs}
	}
	return nil
}
