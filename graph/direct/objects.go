package direct

import (
	"reflect"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/lists"
)

// Object writes a model, given by a pointer that may be nil.
func (r *Run) Object(model any) bool {
	if model == nil {
		return r.nothing()
	}
	s, value, n := r.step(), reflect.ValueOf(model), 1
	if value.Kind() == reflect.Pointer && value.IsNil() {
		n = 0
	}
	return r.meter.Objects(r.plan.priceOf(s), n) && r.object(s, s.definition.Type, value)
}

// Receive writes a subscription's next payload.
func Receive[T any](r *Run, payloads <-chan T) bool {
	s := r.step()
	r.meter.Objects(r.plan.priceOf(s), 1)
	select {
	case payload, ok := <-payloads:
		r.received = ok
		return ok && r.object(s, s.definition.Type, reflect.ValueOf(payload))
	case <-r.ctx.Done():
		return false
	}
}

func (r *Run) object(s *step, t *ast.Type, value reflect.Value) bool {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	switch {
	case !value.IsValid():
		return r.absent(t)
	case value.Kind() != reflect.Pointer:
		value = addressOf(value)
	case value.IsNil():
		// gqlgen has no error for a nil pointer inside an interface.
		return s.possible.byModel == nil && r.absent(t)
	}
	steps := r.plan.selectionFor(s, value.Type())
	r.out = append(r.out, '{')
	valid := r.fields(steps, value.Interface())
	r.out = append(r.out, '}')
	return valid
}

func addressOf(value reflect.Value) reflect.Value {
	if value.CanAddr() {
		return value.Addr()
	}
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer
}

// slowElements is how many it takes for the rest of a list to be shared out.
// One alone may only have met the garbage collector or the scheduler.
const slowElements = 2

// longList is the length above which a list's models take memory worth counting.
const longList = 100

// List writes a slice of models. Like package lists it resolves them in turn,
// and calls in other goroutines only once they prove slow.
func (r *Run) List(models any) bool {
	s, list := r.step(), reflect.ValueOf(models)
	n := list.Len()
	if !r.meter.Objects(r.plan.priceOf(s), n) || list.IsNil() && !s.definition.Type.NonNull {
		return false
	}
	if n > longList {
		r.meter.Holding(n)
		defer r.meter.Holding(-n)
	}
	r.out = append(r.out, '[')
	valid, i := true, 0
	// A shorter list has nothing to share out, and need not be timed.
	if n > slowElements+1 {
		began := time.Now()
		for last, slow := time.Duration(0), 0; i < n && slow < slowElements; i++ {
			valid = r.element(s, list, i) && valid
			now := time.Since(began)
			if now-last > lists.SlowElement {
				slow++
			}
			last = now
		}
		if i < n-1 {
			valid, i = r.share(i, n, func(r *Run, i int) bool { return r.element(s, list, i) }) && valid, n
		}
	}
	for ; i < n; i++ {
		valid = r.element(s, list, i) && valid
	}
	r.out = append(r.out, ']')
	return valid
}

// element reports false if an element that cannot be null is.
func (r *Run) element(s *step, list reflect.Value, i int) (valid bool) {
	if i > 0 {
		r.out = append(r.out, ',')
	}
	start, t := r.size(), s.definition.Type.Elem
	r.path = append(r.path, place{s, i})
	written := r.rescuedObject(s, t, list.Index(i))
	if r.path = r.path[:len(r.path)-1]; !written {
		r.null(start)
	}
	return written || !t.NonNull
}

func (r *Run) rescuedObject(s *step, t *ast.Type, value reflect.Value) (written bool) {
	defer r.rescue()
	return r.object(s, t, value)
}

// share writes the parts from one number up to another, concurrently and each
// with a run of its own. It reports whether all of them are valid.
func (r *Run) share(from, to int, write func(*Run, int) bool) bool {
	texts := make([][]byte, to-from)
	var invalid atomic.Bool
	lists.Share(from, to, r.meter, func(i int) {
		part := newRun(r.ctx, r.plan, r.meter)
		part.path, part.received = append(part.path, r.path...), r.received
		if !write(part, i) {
			invalid.Store(true)
		}
		texts[i-from] = part.finish(nil)
	})
	for i, text := range texts {
		r.adopt(text)
		texts[i] = nil
	}
	return !invalid.Load()
}
