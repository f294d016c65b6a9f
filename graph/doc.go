// Package graph holds the GraphQL schema's further domains (schema), the Go
// values behind its types (model), the executor that gqlgen writes (generated),
// a quicker one (direct, tables), and the program that derives all that repeats
// (generate).
package graph

//go:generate go run ./generate
