package server

import (
	"net/http"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

func TestNullArgumentFailsOnlyItsField(t *testing.T) {
	m := newMetered(t, Limits{})
	variables := func() map[string]any { return map[string]any{"name": nil} }
	response := m.first(t, `query($name: String = "a") { bad: cluster(name: $name) { name } good: __typename }`, variables())
	assert.JSONEq(t, `{"bad": null, "good": "Query"}`, string(response.Data))
	require.Len(t, response.Errors, 1)
	assert.Equal(t, []string{"bad", code.BadUserInput}, []string{response.Errors[0].Path.String(), codeOf(response.Errors[0])})

	response = m.first(t, `subscription($name: String = "a") { pods(filter: {names: [$name]}) { synced } }`, variables())
	wantFailure(t, response, code.BadUserInput, "argument filter.names[0]: String! cannot be null")
}

func TestDefaultOfAnotherOperationIsNotUsed(t *testing.T) {
	m := newMetered(t, Limits{})
	const document = `query A($text: String) { ...F } query B($text: String = "other") { ...F }
		fragment F on Query { pods(filter: {search: $text}) { totalCount } }`
	for name, want := range map[string]map[string]any{"A": {}, "B": {"search": "other"}} {
		op, errs := m.prepare(t.Context(), &graphql.RawParams{Query: document, OperationName: name})
		require.Empty(t, errs)
		pods := graphql.CollectFields(op, op.Operation.SelectionSet, nil)[0]
		assert.Equal(t, want, pods.ArgumentMap(op.Variables)["filter"], name)
	}
}

func TestRequestCannotEditItsHeaders(t *testing.T) {
	params := &graphql.RawParams{Headers: http.Header{}}
	require.NoError(t, decodeRequest([]byte(`{"query": "{a}", "headers": {"Traceparent": ["x"]}}`), params))
	assert.Equal(t, &graphql.RawParams{Query: "{a}", Headers: http.Header{}}, params)
}
