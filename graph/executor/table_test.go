package executor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/executor"
	"github.com/fleetgraph/fleetgraph/graph/fields"
)

func TestFieldsAndEntriesMustCorrespond(t *testing.T) {
	part := func(sdl string, types ...fields.Type) fields.Part {
		return fields.Part{Sources: []*ast.Source{{Input: sdl}}, Types: types}
	}
	entries := func(typeName, fieldName string) fields.Type {
		return fields.Type{Name: typeName, Fields: []fields.Field{{Name: fieldName}}}
	}
	base := part(`type Query { a: Int }`, entries("Query", "a"))
	for cause, added := range map[string]fields.Part{
		"Query.b is in the schema, but has no entry":     part(`extend type Query { b: Int }`),
		"T is in the schema, but has no entries":         part(`type T { a: Int }`),
		"Query.b has an entry, but is not in the schema": part(``, entries("Query", "b")),
		"Query.a has two entries":                        part(``, entries("Query", "a")),
		"T has entries, but is not an object type":       part(`scalar T`, entries("T", "a")),
		"A and B are both a U and share a model":         part(`union U = A | B type A { a: Int } type B { a: Int }`, entries("A", "a"), entries("B", "a")),
		"Undefined type Missing":                         part(`extend type Query { b: Missing }`, entries("Query", "b")),
	} {
		_, err := executor.New(introspection, base, added)
		assert.ErrorContains(t, err, cause)
	}
	_, err := executor.New(introspection, base)
	assert.NoError(t, err, "an earlier table changed the part")
}
