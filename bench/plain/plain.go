// Package plain is a baseline: an ordinary gqlgen server over structs that are already built.
package plain

import (
	"context"
	"net/http"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/ast"
)

//go:generate go run ./generate

// Handler answers queries for the pods by POST, and keeps the documents that it has parsed.
func Handler(pods []*Pod) http.Handler {
	server := handler.New(NewExecutableSchema(Config{Resolvers: resolver(pods)}))
	server.AddTransport(transport.POST{})
	server.SetQueryCache(lru.New[*ast.QueryDocument](1000))
	return server
}

type resolver []*Pod

func (r resolver) Query() QueryResolver { return r }

func (r resolver) Pods(_ context.Context, first int) (*PodConnection, error) {
	return &PodConnection{Items: r[:max(0, min(first, len(r)))]}, nil
}
