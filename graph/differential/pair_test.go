//go:build !quick

package differential

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/paths"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/actions/logs"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/resolvers"
)

var (
	schema     = resolvers.NewSchema(resolvers.Options{})
	pathSchema = paths.NewSchema(schema.Table)
)

// pair is the two executors over one fleet.
type pair struct {
	ours, gqlgen *executor.Executor
	schema       *ast.Schema
	store        *cache.Store
	hub          *live.Hub
	// documents is shared, since validating takes longer than executing.
	documents graphql.Cache[*ast.QueryDocument]
}

func wantNothing(string, cache.Kind, ...string) {}

func newPair(t *testing.T) *pair {
	p := &pair{schema: schema.Schema(), store: variedFleet(t).Store, documents: lru.New[*ast.QueryDocument](1)}
	p.ours, p.gqlgen = newExecutor(schema, p.documents), newExecutor(newOracle(schema.Table), p.documents)
	p.hub = live.NewHub(p.store, wantNothing)
	go p.hub.Run(t.Context())
	return p
}

func newExecutor(schema graphql.ExecutableSchema, documents graphql.Cache[*ast.QueryDocument]) *executor.Executor {
	e := executor.New(schema)
	e.SetQueryCache(documents)
	e.SetErrorPresenter(gqlerr.Presenter(slog.New(slog.DiscardHandler)))
	e.SetRecoverFunc(func(context.Context, any) error { return gqlerror.Errorf("internal error") })
	e.Use(extension.Introspection{})
	return e
}

func (*pair) prepare(t *testing.T, e *executor.Executor, r request) *graphql.OperationContext {
	t.Helper()
	op, errs := e.CreateOperationContext(graphql.StartOperationTrace(t.Context()), &graphql.RawParams{Query: r.query, Variables: maps.Clone(r.variables)})
	require.Empty(t, errs, r.query)
	return op
}

// execute returns the first response.
func (p *pair) execute(ctx context.Context, t *testing.T, e *executor.Executor, r request) *graphql.Response {
	t.Helper()
	next, ctx := e.DispatchOperation(ctx, p.prepare(t, e, r))
	return next(ctx)
}

func (p *pair) viewContext(t *testing.T, rights access.Rights) context.Context {
	return logs.NewContext(view.NewContext(t.Context(), view.New(p.store.Snapshot(), view.Options{Rights: rights, Paths: pathSchema.NewCompiler().Paths})), nil)
}

// firstEvent subscribes through the hub, and returns the first response.
func (p *pair) firstEvent(t *testing.T, e *executor.Executor, r request) (response *graphql.Response) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	prepared := p.prepare(t, e, r)
	execute := func(ctx context.Context) *graphql.Response {
		next, ctx := e.DispatchOperation(ctx, prepared)
		return next(ctx)
	}
	op := live.Operation{
		Key: encode([]any{e == p.ours, r.query}), Caller: access.Everything.Caller(), View: view.Options{Budget: view.DefaultBudget, Paths: pathSchema.NewCompiler().Paths},
		Timeout: time.Minute,
		Execute: execute, Reserve: admission.Hold, Compiled: func() int { return 0 }, Panicked: prepared.RecoverFunc,
		Admit: func(ctx context.Context) (context.Context, func(), error) { return ctx, func() {}, nil },
	}
	var subscription live.Request
	require.NoError(t, p.hub.Prepare(ctx, op, &subscription, func(v *view.View) {
		response = execute(live.WithRequest(logs.NewContext(view.NewContext(ctx, v), nil), &subscription))
	}))
	if response != nil {
		return response // The resolver refused.
	}
	return p.hub.Changes(ctx, op, &subscription)(ctx)
}

// compare requires the same response of both executors, and returns it as text.
func (p *pair) compare(t *testing.T, rights access.Rights, r request) string {
	t.Helper()
	return requireSame(t, p.execute(p.viewContext(t, rights), t, p.gqlgen, r), p.execute(p.viewContext(t, rights), t, p.ours, r), r)
}

func requireSame(t *testing.T, want, got *graphql.Response, r request) string {
	t.Helper()
	wantText, gotText := textOf(want), textOf(got)
	if wantText != gotText {
		at := 0
		for at < min(len(wantText), len(gotText)) && wantText[at] == gotText[at] {
			at++
		}
		at = max(0, at-200)
		t.Fatalf("%s\n%v\nfrom byte %d:\n got %.600s\nwant %.600s", r.query, r.variables, at, gotText[at:], wantText[at:])
	}
	return wantText
}

// textOf sorts the errors, which have no order where fields run concurrently.
func textOf(response *graphql.Response) string {
	errs := make([]string, len(response.Errors))
	for i, err := range response.Errors {
		errs[i] = encode(err)
	}
	slices.Sort(errs)
	return string(response.Data) + strings.Join(errs, "")
}
