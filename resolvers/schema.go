// Package resolvers answers the root fields: arguments in, one call to a view,
// result out. Every other field is a method of a model. The roots of each
// built-in kind are generated.
package resolvers

import (
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/graph/direct"
	"github.com/fleetgraph/fleetgraph/graph/generated"
	"github.com/fleetgraph/fleetgraph/graph/tables"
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

// gqlgen adds @defer to every schema, and would hold such fragments back for a
// second response. A query has only one, which must be whole.
func init() { delete(NewSchema(Options{}).Schema().Directives, "defer") }

// NewSchema returns the executable schema. Each operation's context must carry a view.
func NewSchema(opts Options) graphql.ExecutableSchema {
	s := generated.NewExecutableSchema(generated.Config{Resolvers: root{opts}})
	return executable{s, sync.OnceValue(func() *direct.Schema {
		return direct.NewSchema(s.Schema(), tables.Types(root{opts}), generated.Arguments)
	})}
}

type executable struct {
	graphql.ExecutableSchema
	direct func() *direct.Schema
}

// Direct returns the same schema for the direct executor.
func (e executable) Direct() *direct.Schema { return e.direct() }

type root struct{ opts Options }

func (root) Query() generated.QueryResolver               { return query{} }
func (r root) Mutation() generated.MutationResolver       { return mutation{r.opts} }
func (root) Subscription() generated.SubscriptionResolver { return subscription{} }

// mutation answers the fields of Mutation. Each makes its change, and then
// builds its payload from view.FromContext(ctx).Fresh().
type mutation struct{ Options }
