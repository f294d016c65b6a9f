// Package resolvers answers the root fields: arguments in, one call to a view,
// result out. Every other field is a method of a model. The roots of each
// built-in kind are generated.
package resolvers

import (
	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/graph/generated"
)

// NewSchema returns the executable schema. It holds no state: each operation's
// context must carry a view.
func NewSchema() graphql.ExecutableSchema {
	return generated.NewExecutableSchema(generated.Config{Resolvers: root{}})
}

type root struct{}

func (root) Query() generated.QueryResolver               { return query{} }
func (root) Subscription() generated.SubscriptionResolver { return subscription{} }
