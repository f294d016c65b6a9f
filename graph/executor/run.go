package executor

import (
	"context"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/coerce"
)

// run is one goroutine's part of an execution.
//
// Its methods that return written append a value and return true, or return
// false for null, having reported any error. Those that return valid have
// written the null too, and return false if it must propagate to the parent.
type run struct {
	output
	plan *Plan
	// path leads to the current field or list element. ctx has the field contexts of its first ctxDepth elements.
	path     []pathElement
	ctx      context.Context
	ctxDepth int
	// blocked counts the fields read so far that may have blocked.
	blocked int
	// events is what a subscription's resolver returned.
	events fields.Value
	// keys is scratch space for sorting a map's keys.
	keys []string
}

// pathElement is a field, or with an index an element of its list.
type pathElement struct {
	step  *step
	index int
}

const noIndex = -1

var runs = sync.Pool{New: func() any { return new(run) }}

func newRun(ctx context.Context, plan *Plan, meter Meter) *run {
	r := runs.Get().(*run)
	r.ctx, r.plan, r.meter = ctx, plan, meter
	return r
}

// fork returns a run at the same path, with an output of its own.
func (r *run) fork() *run {
	child := newRun(r.ctx, r.plan, r.meter)
	child.path, child.ctxDepth = append(child.path, r.path...), r.ctxDepth
	return child
}

// finish ends the run and returns its output, in buffer if it fits.
func (r *run) finish(buffer []byte) []byte {
	defer r.release()
	return r.join(buffer)
}

func (r *run) release() {
	if cap(r.out) <= maxPooledBytes {
		clear(r.path[:cap(r.path)])
		*r = run{output: output{out: r.out[:0]}, path: r.path[:0], keys: r.keys}
		runs.Put(r)
	}
}

// selectionSet writes an object. After a null that must propagate it still
// reads the other fields, for their errors, but it starts no further mutation.
func (r *run) selectionSet(selected *selection, model any) (written bool) {
	from := source{model, model}
	if selected.copies && !r.meter.Stopped() {
		if projector := r.plan.projector(selected, model); projector != nil {
			from.standIn = projector.Borrow(model)
			defer projector.Return(from.standIn)
		}
	}
	r.out, written = append(r.out, '{'), true
	if selected.concurrent || selected.reordered {
		written = r.fieldsApart(selected, from)
	} else {
		for i, steps := 0, selected.steps; i < len(steps) && (written || !selected.serial); i++ {
			written = r.field(&steps[i], from.modelFor(&steps[i])) && written
		}
	}
	r.out = append(r.out, '}')
	return written
}

// source is what an object's fields are read from.
type source struct{ model, standIn any }

func (from source) modelFor(s *step) any {
	if s.copies {
		return from.standIn
	}
	return from.model
}

// fieldsApart writes each field with a run of its own, those that are last after all others, and then joins their outputs.
func (r *run) fieldsApart(selected *selection, from source) (valid bool) {
	steps := selected.steps
	parts := make(parts, len(steps))
	write := func(i int) {
		parts.write(r, i, func(r *run) bool { return r.field(&steps[i], from.modelFor(&steps[i])) })
	}
	writeUnlessLast := func(i int) {
		if !steps[i].last {
			write(i)
		}
	}
	if selected.concurrent {
		r.blocked++
		forEach(len(steps), r.meter, writeUnlessLast)
	} else {
		for i := range steps {
			writeUnlessLast(i)
		}
	}
	for i := range steps {
		if steps[i].last {
			write(i)
		}
	}
	return parts.appendTo(r)
}

func (r *run) field(s *step, model any) (valid bool) {
	r.out, valid = append(r.out, s.key...), true
	if s.entry != nil {
		start, written := r.size(), false
		r.path = append(r.path, pathElement{s, noIndex})
		switch {
		case r.meter.Stopped():
		case r.plan.interceptRoots && len(r.path) == 1:
			written = r.interceptRoot(s, model)
		default:
			written = r.resolve(s, model)
		}
		r.path = r.path[:len(r.path)-1]
		if !written {
			r.null(start)
			valid = !s.typ.NonNull
		}
	}
	if r.size()-r.reported >= reportBytes {
		r.report()
		r.flush()
	}
	return valid
}

// resolve reads the current field and writes its value.
func (r *run) resolve(s *step, model any) (written bool) {
	defer r.recoverPanic()
	var args []any
	if len(s.entry.Args) > 0 {
		var ok bool
		args, ok = r.arguments(s)
		if !ok {
			return false
		}
	}
	if s.entry.Blocks {
		r.blocked++
	}
	if r.plan.interceptFields {
		return r.interceptField(s, model, args)
	}
	ctx := r.ctx
	if s.entry.Blocks {
		ctx = r.fieldContext()
	}
	value, err := s.entry.Read(ctx, model, args)
	switch {
	case err != nil:
		r.fail(err)
		return false
	case value.Kind() == fields.KindString: // Most fields are, and this saves them a call.
		return r.text(value.Text())
	default:
		return r.value(s, s.typ, value)
	}
}

// maxCachedValues bounds the arguments that a step caches. A stream's plan lives
// long, and many aliases could each hold a copy of one large variable.
const maxCachedValues = 64

// arguments returns the current field's arguments, or reports why it cannot.
func (r *run) arguments(s *step) (args []any, ok bool) {
	if cached := s.args.Load(); cached != nil {
		return *cached, true
	}
	op := r.plan.op
	if err := coerce.FieldArguments(s.field.Arguments, op.Variables); err != nil {
		r.fail(code.Errorf(code.BadUserInput, "%v", err))
		return nil, false
	}
	ctx, raw := r.fieldContext(), s.field.ArgumentMap(op.Variables)
	parsed, err := s.entry.ParseArgs(ctx, raw)
	if err != nil {
		op.Error(ctx, err)
		return nil, false
	}
	if values := countValues(raw); values <= maxCachedValues && s.args.CompareAndSwap(nil, &parsed) {
		r.plan.size.Add(int64(argumentBytes * (values + len(parsed))))
	}
	return parsed, true
}

func countValues(raw any) (n int) {
	switch raw := raw.(type) {
	case map[string]any:
		for _, value := range raw {
			n += countValues(value)
		}
	case []any:
		for _, value := range raw {
			n += countValues(value)
		}
	}
	return n + 1
}

// fieldContext returns the context that gqlgen would have at the current path. It is built
// on demand, since only errors, arguments, interceptors and blocking fields need one.
func (r *run) fieldContext() context.Context {
	ctx := r.ctx
	for _, at := range r.path[r.ctxDepth:] {
		fc := new(graphql.FieldContext)
		if s := at.step; at.index == noIndex {
			fc.Object, fc.Field = s.parent.Name, s.field
			fc.IsMethod, fc.IsResolver = s.entry.Binding != fields.Member, s.entry.Binding == fields.Resolver
		} else {
			fc.Index = new(at.index)
		}
		ctx = graphql.WithFieldContext(ctx, fc)
	}
	return ctx
}

// fail reports an error at the current path.
func (r *run) fail(err error) {
	ctx := r.fieldContext()
	r.plan.op.Error(ctx, graphql.AddFieldLocationToError(ctx, err))
}

// recoverPanic, when deferred, reports a panic as an error at the current path.
func (r *run) recoverPanic() {
	if value := recover(); value != nil {
		ctx := r.fieldContext()
		r.plan.op.Error(ctx, r.plan.op.Recover(ctx, value))
	}
}
