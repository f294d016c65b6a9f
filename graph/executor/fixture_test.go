package executor_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	gqlgen "github.com/99designs/gqlgen/graphql/executor"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/executor"
	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/graph/generated"
)

const sdl = `
	type Query { item: Item, required: Item!, items(n: Int!): [Item!], holes: [Item], tags: [String!] }
	type Mutation { add(n: Int!): Item, broken: Item! }
	type Subscription { items: Item! }
	interface Left { next: Item }
	interface Right { next: Item }
	type Item implements Left & Right { n: Int!, next: Item, slow: Int!, blocking: Int!, failing: Int, missing: Int!, panicking: Int, reads: Int! }`

// introspection has the entries of the types that every schema has.
var introspection = fields.Part{
	Types: slices.DeleteFunc(generated.Part(nil, nil, nil).Types, func(t fields.Type) bool { return !strings.HasPrefix(t.Name, "__") }),
}

type item struct{ n int }

// server runs a small schema with hand-written entries.
type server struct {
	*gqlgen.Executor

	mu sync.Mutex
	// log has an entry for each call of a mutation or of the field blocking.
	log []string
}

func (s *server) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func entry(name string, read func(m *item, args []any) any, args ...fields.Argument) fields.Field {
	return fields.Field{Name: name, Args: args, Read: func(_ context.Context, model any, args []any) (fields.Value, error) {
		m, _ := model.(*item)
		result := read(m, args)
		if err, failed := result.(error); failed {
			return fields.Value{}, err
		}
		return fields.ValueOf(result), nil
	}}
}

func constant(name string, value any) fields.Field {
	return entry(name, func(*item, []any) any { return value })
}

func blocks(field fields.Field) fields.Field {
	field.Blocks = true
	return field
}

func last(field fields.Field) fields.Field {
	field.Last = true
	return field
}

func newServer(t *testing.T) *server {
	s, n := new(server), fields.Arg("n", fields.Scalar(graphql.UnmarshalInt))
	schema, err := executor.New(introspection, fields.Part{Sources: []*ast.Source{{Input: sdl}}, Types: []fields.Type{
		{Name: "Query", Fields: []fields.Field{
			constant("item", &item{1}), constant("required", &item{1}), constant("holes", []*item{{1}, nil}), constant("tags", []*string{new("a"), nil}),
			entry("items", func(_ *item, args []any) any { return make([]item, args[0].(int)) }, n),
		}},
		{Name: "Mutation", Fields: []fields.Field{
			blocks(entry("add", func(_ *item, args []any) any { s.note("add %d", args[0]); return &item{args[0].(int)} }, n)),
			constant("broken", errors.New("broken")),
		}},
		{Name: "Subscription", Fields: []fields.Field{entry("items", func(*item, []any) any {
			events := make(chan *item)
			go func() {
				defer close(events)
				for n := range 2 {
					time.Sleep(time.Millisecond)
					events <- &item{n}
				}
			}()
			return events
		})}},
		{Name: "Item", Model: (*item)(nil), Fields: []fields.Field{
			entry("n", func(m *item, _ []any) any { return m.n }),
			entry("next", func(m *item, _ []any) any { return &item{m.n + 1} }),
			entry("slow", func(m *item, _ []any) any { time.Sleep(time.Second); return m.n }),
			blocks(entry("blocking", func(m *item, _ []any) any { time.Sleep(time.Second); s.note("read %d", m.n); return m.n })),
			last(entry("reads", func(*item, []any) any { return len(s.log) })),
			constant("failing", errors.New("failed")), constant("missing", nil),
			entry("panicking", func(*item, []any) any { panic("a bug") }),
		}},
	}})
	require.NoError(t, err)
	s.Executor = gqlgen.New(schema)
	s.SetRecoverFunc(func(_ context.Context, value any) error { return fmt.Errorf("recovered %v", value) })
	return s
}

// run returns each response as its data, followed by the path of each error.
func (s *server) run(t *testing.T, query string) (responses []string) {
	t.Helper()
	ctx := graphql.StartOperationTrace(t.Context())
	op, errs := s.CreateOperationContext(ctx, &graphql.RawParams{Query: query})
	require.Empty(t, errs)
	next, ctx := s.DispatchOperation(ctx, op)
	for response := next(ctx); response != nil; response = next(ctx) {
		parts := []string{string(response.Data)}
		for _, err := range response.Errors {
			parts = append(parts, err.Path.String())
		}
		responses = append(responses, strings.Join(parts, " "))
	}
	return responses
}
