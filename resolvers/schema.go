// Package resolvers resolves the root fields. Each passes its arguments to the
// operation's view, or to an action, and wraps the result in a model. Every other
// field is a method of a model. The root fields of the built-in kinds are generated.
package resolvers

import (
	"github.com/fleetgraph/fleetgraph/graph/executor"
	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/graph/generated"
	"github.com/fleetgraph/fleetgraph/internal/actions/secrets"
	"github.com/fleetgraph/fleetgraph/internal/actions/writes"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// Options holds what the root fields need besides a view. The zero value serves the cache alone.
type Options struct {
	// Writer makes the writes to clusters. Its zero value refuses them.
	Writer writes.Writer
	// Secrets reads the values of Secrets. Its zero value refuses to.
	Secrets secrets.Reader
	// Registry and Fleet serve the mutations that manage clusters. Set both or neither.
	Registry *registry.Registry
	Fleet    *fleet.Fleet
}

// BuiltIn returns the built-in schema with its entries. To serve more types or
// fields, pass it to [executor.New] together with the parts that add them.
func BuiltIn(opts Options) fields.Part {
	return generated.Part(query{}, mutation{opts}, subscription{})
}

// NewSchema returns the built-in schema. Each operation's context must carry a view.
func NewSchema(opts Options) *executor.Schema {
	schema, err := executor.New(BuiltIn(opts))
	if err != nil {
		panic(err) // The generator writes the schema and its entries together.
	}
	return schema
}

// mutation resolves the fields of Mutation. Each makes its change, and then
// builds its payload from view.FromContext(ctx).Fresh().
type mutation struct{ Options }
