package direct

import (
	"context"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/lists"
)

// Meter is what an execution is charged to. Each charge reports whether it
// may go on. Once it may not, the data is incomplete and must be thrown away.
type Meter interface {
	lists.Limiter
	Stopped() bool
	// Objects charges for objects before any of their fields is resolved.
	Objects(each Price, n int) bool
	// Text charges for a string, Encoded for so many bytes of a JSON scalar,
	// and Value for any other scalar or a list of them.
	Text(text string) bool
	Encoded(size int) bool
	Value(value any) bool
	// Wrote charges for the memory of output, and Holding for that of a list's
	// models. A negative number lets those go.
	Wrote(bytes int)
	Holding(models int)
}

// Run is one goroutine's part of an execution. Its exported methods are for
// the tables: each writer appends the current field's value and returns true,
// or returns false for null, having reported the error if there is one.
type Run struct {
	ctx   context.Context
	plan  *Plan
	meter Meter
	// The output is the segments, which have segmented bytes in all, and then
	// out. The meter has been told of the first reported bytes.
	out                 []byte
	segments            [][]byte
	segmented, reported int
	// path leads to the current field or element.
	path []place
	// received says that a subscription's channel had a payload.
	received bool
	// keys is room in which to sort a map's.
	keys []string
}

// place is a field, or with an index one of its elements.
type place struct {
	step  *step
	index int
}

const noIndex = -1

var runs = sync.Pool{New: func() any { return new(Run) }}

func newRun(ctx context.Context, plan *Plan, meter Meter) *Run {
	r := runs.Get().(*Run)
	r.ctx, r.plan, r.meter = ctx, plan, meter
	return r
}

// Execute returns the data of a query, or that of a subscription's next
// payload, which is nil if there is none. Errors go to ctx's response context.
// The data overwrites room if it fits, and is otherwise newly allocated.
func (p *Plan) Execute(ctx context.Context, meter Meter, room []byte) []byte {
	steps := p.compiled(&p.top, p.root, p.op.Operation.SelectionSet)
	r := newRun(ctx, p, meter)
	r.out = append(r.out, '{')
	var valid bool
	if len(steps) > 1 {
		// Each may scan, or wait for a cluster's verdict.
		valid = r.share(0, len(steps), func(r *Run, i int) bool { return r.field(&steps[i], p.root.Model) })
	} else {
		valid = r.fields(steps, p.root.Model)
	}
	r.out = append(r.out, '}')
	switch streams := p.op.Operation.Operation == ast.Subscription; {
	case streams && !r.received:
		r.finish(room)
		return nil
	case !streams && !valid:
		r.null(0)
	}
	return r.finish(room)
}

// fields reports false if a field that cannot be null is. Like gqlgen it goes
// on after that, for the other fields' errors.
func (r *Run) fields(steps selection, model any) (valid bool) {
	valid = true
	for i := range steps {
		valid = r.field(&steps[i], model) && valid
	}
	return valid
}

func (r *Run) field(s *step, model any) (valid bool) {
	start := r.size()
	r.out, valid = append(r.out, s.key...), true
	if s.definition != nil {
		r.path = append(r.path, place{s, noIndex})
		if r.meter.Stopped() || !r.resolve(s, model) {
			r.null(start + len(s.key))
			valid = !s.definition.Type.NonNull
		}
		r.path = r.path[:len(r.path)-1]
	}
	if s.repeated {
		r.truncate(start)
	}
	if r.size()-r.reported >= reportBytes {
		r.report()
		r.flush()
	}
	return valid
}

func (r *Run) resolve(s *step, model any) (written bool) {
	defer r.rescue()
	var args []any
	if len(s.definition.Arguments) > 0 {
		var ok bool
		if args, ok = r.arguments(s); !ok {
			return false
		}
	}
	return s.of.Resolve(r, model, s.number, args)
}

// rescue, when deferred, makes a panic the error of the current field or element.
func (r *Run) rescue() {
	if value := recover(); value != nil {
		ctx := r.Context()
		r.plan.op.Error(ctx, r.plan.op.Recover(ctx, value))
	}
}

func (r *Run) step() *step { return r.path[len(r.path)-1].step }

// Context returns the context that gqlgen would have at this point. Only root
// fields, errors and the conversion of arguments need one.
func (r *Run) Context() context.Context {
	ctx, path := r.ctx, r.path
	if r.received {
		path = path[1:] // gqlgen leaves a subscription's own field out of its payloads' paths.
	}
	for _, at := range path {
		fc := &graphql.FieldContext{Index: new(at.index)}
		if s := at.step; at.index == noIndex {
			fc = &graphql.FieldContext{Object: s.of.Name, Field: s.field, IsMethod: s.number < len(s.of.Methods), IsResolver: s.of.root}
		}
		ctx = graphql.WithFieldContext(ctx, fc)
	}
	return ctx
}

// OK reports whether err is nil, and otherwise makes it the field's error.
func (r *Run) OK(err error) bool {
	if err != nil {
		r.fail(err)
	}
	return err == nil
}

func (r *Run) fail(err error) {
	ctx := r.Context()
	r.plan.op.Error(ctx, graphql.AddFieldLocationToError(ctx, err))
}

// Absent is the writer for a nil pointer or map.
func (r *Run) Absent() bool { return r.absent(r.step().definition.Type) }

func (r *Run) absent(t *ast.Type) bool {
	if t.NonNull {
		graphql.AddInvalidNullError(r.Context(), t.String())
	}
	return false
}

// nothing is the writer for a nil interface, whose error gqlgen words from the field as it was selected.
func (r *Run) nothing() bool {
	if r.step().definition.Type.NonNull {
		graphql.AddInvalidNullError(r.Context(), "")
	}
	return false
}
