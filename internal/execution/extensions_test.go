package execution

import (
	"context"
	"errors"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/apollotracing"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/admission"
)

func dispatch(t *testing.T, e *executor.Executor, query string) *graphql.Response {
	t.Helper()
	ctx := graphql.StartOperationTrace(access.NewContext(t.Context(), access.Everything.Caller()))
	op, errs := e.CreateOperationContext(ctx, &graphql.RawParams{Query: query})
	if errs != nil {
		return &graphql.Response{Errors: errs}
	}
	next, ctx := e.DispatchOperation(ctx, op)
	return next(ctx)
}

func TestGqlgensOwnExtensionsWork(t *testing.T) {
	e := executor.New(newGateway(t, admission.Limits{}).Schema)
	e.Use(apollotracing.Tracer{})
	e.Use(extension.FixedComplexityLimit(3))

	response := dispatch(t, e, `{ pods(first: 1) { items { name } } }`)
	var paths []string
	for _, resolver := range response.Extensions["tracing"].(*apollotracing.TracingExtension).Execution.Resolvers {
		paths = append(paths, resolver.Path.String())
	}
	assert.Equal(t, []string{"pods", "pods.items", "pods.items[0].name"}, paths)
	assert.Contains(t, response.Extensions, "cost")
	assert.ErrorContains(t, dispatch(t, e, `{ pods { items { name uid } } }`).Errors, "complexity 4")
}

func TestEveryHookAppliesToEveryKindOfOperation(t *testing.T) {
	e := executor.New(newGateway(t, admission.Limits{}).Schema)
	operations := 0
	e.AroundOperations(func(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
		operations++
		return next(ctx)
	})
	e.AroundResponses(func(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
		response := next(ctx)
		response.Label += "seen"
		response.Errors[0].Message += "!"
		return response
	})
	e.AroundRootFields(func(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
		if graphql.GetRootFieldContext(ctx).Field.Alias == "hidden" {
			return graphql.Null
		}
		return next(ctx)
	})
	e.AroundFields(func(ctx context.Context, next graphql.Resolver) (any, error) {
		if graphql.GetFieldContext(ctx).Field.Alias == "bug" {
			panic("a bug")
		}
		return next(ctx)
	})
	e.SetRecoverFunc(func(context.Context, any) error { return errors.New("recovered") })
	e.SetErrorPresenter(func(ctx context.Context, err error) *gqlerror.Error {
		return gqlerror.Errorf("%s at %s", errors.Unwrap(err), graphql.GetPath(ctx))
	})

	const body = `{ hidden: viewer { __typename } pods(first: 1) { items { bug: uid } } }`
	const data = `{"hidden":null,"pods":{"items":[{"bug":null}]}}`
	tests := []struct{ query, data, path string }{
		{body, data, "pods.items[0].bug"},
		{"query @live " + body, data, "pods.items[0].bug"},
		{"query @live " + body, data, "pods.items[0].bug"}, // It shares the last one's response.
		{`mutation { bug: workloadRestart(id: "") { __typename } }`, `{"bug":null}`, "bug"},
		{`subscription { pods(filter: {names: "pod-1"}) { changes { object { bug: uid } } } }`, `{"pods":{"changes":[{"object":{"bug":null}}]}}`, "pods.changes[0].object.bug"},
	}
	for _, test := range tests {
		response := dispatch(t, e, test.query)
		assert.Equal(t, test.data, string(response.Data))
		assert.Equal(t, "seen", response.Label)
		require.Len(t, response.Errors, 1, test.query)
		assert.Equal(t, "recovered at "+test.path+"!", response.Errors[0].Message)
	}
	assert.Equal(t, len(tests), operations)
}
