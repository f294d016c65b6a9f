// Package executor runs GraphQL operations from a table of fields, as a
// [graphql.ExecutableSchema]. It avoids what gqlgen's generated executor pays for
// each field: a context, a middleware call, a map of arguments and a marshaler.
//
// An operation gets a [Plan], which compiles each selection set once for each
// type that it meets. A run follows the plan, reads each field through its
// entry, charges a [Meter], and appends JSON to its output.
//
// A query's root fields run concurrently, and a mutation's one after another.
// Fields that only copy from an object share one partial decoding of it.
// A list's elements run in order until they prove slow, and then concurrently.
package executor

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/fields"
)

// Schema executes the fields of a table. It is safe for concurrent use.
type Schema struct{ *fields.Table }

var _ graphql.ExecutableSchema = (*Schema)(nil)

// New returns the Schema of a table that is made of these parts.
func New(parts ...fields.Part) (*Schema, error) {
	table, err := fields.NewTable(parts...)
	if err != nil {
		return nil, err
	}
	return &Schema{table}, nil
}

// Complexity implements [graphql.ExecutableSchema]. It leaves every field gqlgen's default.
func (*Schema) Complexity(context.Context, string, string, int, map[string]any) (int, bool) {
	return 0, false
}

// Exec implements [graphql.ExecutableSchema], with no limit on the operation's cost.
func (s *Schema) Exec(ctx context.Context) graphql.ResponseHandler {
	plan := s.Plan(graphql.GetOperationContext(ctx))
	if plan.op.Operation.Operation == ast.Subscription {
		return plan.Subscribe(ctx)
	}
	return Once(func(ctx context.Context) *graphql.Response {
		return &graphql.Response{Data: plan.Execute(ctx, unmetered{}, nil)}
	})
}

// Once is a lazy [graphql.OneShot], so that response interceptors surround the work.
func Once(respond graphql.ResponseHandler) graphql.ResponseHandler {
	done := false
	return func(ctx context.Context) *graphql.Response {
		if done {
			return nil
		}
		done = true
		return respond(ctx)
	}
}

// Execute returns the data of a query or a mutation. For a subscription it
// subscribes, and returns the data of the first event, or nil if there is none.
// Errors go to the response context in ctx. The data overwrites buffer if it fits.
func (p *Plan) Execute(ctx context.Context, meter Meter, buffer []byte) []byte {
	if !meter.Charge(p.RootCost()) {
		return nil
	}
	if p.op.Operation.Operation == ast.Subscription {
		return p.openStream(ctx).next(ctx, meter, buffer)
	}
	r := newRun(ctx, p, meter)
	if !r.selectionSet(p.rootSelection(), p.root.Model) {
		r.null(0)
	}
	return r.finish(buffer)
}

// Subscribe calls a subscription's resolver, whose error goes to the response
// context in ctx. The handler returns one response for each event, with no limit on its cost.
func (p *Plan) Subscribe(ctx context.Context) graphql.ResponseHandler {
	events := p.openStream(ctx)
	return func(ctx context.Context) *graphql.Response {
		data := events.next(ctx, unmetered{}, nil)
		if data == nil {
			return nil
		}
		return &graphql.Response{Data: data}
	}
}

// stream is a subscription's source of events, which is null if its resolver failed.
type stream struct {
	plan   *Plan
	step   *step
	events fields.Value
}

func (p *Plan) openStream(ctx context.Context) stream {
	steps := p.rootSelection().steps
	if len(steps) != 1 {
		graphql.AddErrorf(ctx, "must subscribe to exactly one stream")
		return stream{}
	}
	r := newRun(ctx, p, unmetered{})
	defer r.release()
	r.field(&steps[0], p.root.Model)
	return stream{p, &steps[0], r.events}
}

// next waits for an event and returns its data, or nil at the end.
func (s stream) next(ctx context.Context, meter Meter, buffer []byte) []byte {
	if s.events.Kind() != fields.KindStream {
		return nil
	}
	event, ok := s.events.Receive(ctx)
	if !ok {
		return nil
	}
	r := newRun(ctx, s.plan, meter)
	r.out = append(append(r.out, '{'), s.step.key...)
	if r.chargeObjects(s.step, 1) && r.element(pathElement{s.step, noIndex}, s.step.typ, event) {
		r.out = append(r.out, '}')
	} else {
		r.null(0)
	}
	return r.finish(buffer)
}
