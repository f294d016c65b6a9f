package pipeline

import (
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

var testSchema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	scalar JSON scalar Long scalar Time scalar StringMap scalar IntOrString
	enum Mode { FAST SLOW }
	input Filter { search: String }
	input Choice @oneOf { a: String, b: String }
	input Input {
		string: String, int: Int, float: Float, boolean: Boolean, id: ID, mode: Mode, json: JSON, long: Long, time: Time,
		map: StringMap, port: IntOrString, strings: [String!], inputs: [Input!], choice: Choice, required: String! = ""
	}
	input Strict { name: String!, note: String }
	type Result { ok: Boolean, n: Int }
	interface Other { ok: Boolean }
	type Pods implements Other { totalCount: Int, ok: Boolean }
	type Query { pods(filter: Filter): Pods, echo(n: Int): Int }
	type Mutation { write(input: Input, text: String, strict: Strict): Result, need(name: String!, text: String): Result }
	type Subscription { a(text: String): Int, b: Int }
`})

func newPipeline(t *testing.T) *Pipeline {
	t.Helper()
	p, err := New(Options{Schema: &graphql.ExecutableSchemaMock{SchemaFunc: func() *ast.Schema { return testSchema }}})
	require.NoError(t, err)
	return p
}

func TestDefaultOfAnotherOperationIsNotUsed(t *testing.T) {
	p := newPipeline(t)
	const document = `query A($text: String) { ...F } query B($text: String = "other") { ...F }
		fragment F on Query { pods(filter: {search: $text}) { totalCount } }`
	for name, want := range map[string]map[string]any{"A": {}, "B": {"search": "other"}} {
		op, errs := p.Prepare(t.Context(), &graphql.RawParams{Query: document, OperationName: name})
		require.Empty(t, errs)
		pods := graphql.CollectFields(op, op.Operation.SelectionSet, nil)[0]
		assert.Equal(t, want, pods.ArgumentMap(op.Variables)["filter"], name)
	}
}
