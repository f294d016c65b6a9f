package filters

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func compileCEL(q *Query) error {
	if q.Filter.Cel == nil {
		return nil
	}
	predicate, err := expression.Compile(*q.Filter.Cel)
	if err != nil {
		return err
	}
	q.readsClock, q.canFail = q.readsClock || predicate.ReadsClock(), true
	q.validateKinds(func(among []*kinds.Kind) error { return validateCEL(predicate, among) })
	q.add(celFilter{predicate, kinds.NewProjections(predicate.Paths()...), q.shared}.condition())
	return nil
}

// validateCEL rejects an expression that fits none of the kinds.
func validateCEL(predicate *expression.Predicate, among []*kinds.Kind) error {
	var objects []runtime.Object
	for _, kind := range among {
		if kind != view.ClusterKind {
			objects = append(objects, kind.New())
		}
	}
	return predicate.Check(objects...)
}

// celFilter evaluates an expression once for each distinct content of the fields that it reads.
// Where those cannot be projected, it evaluates it for each object.
type celFilter struct {
	predicate   *expression.Predicate
	projections *kinds.Projections
	query       *shared
}

func (f celFilter) condition() view.Condition {
	projectable := view.InTable(func(_ view.Cluster, kind *kinds.Kind) bool { return f.projections.Of(kind) != nil })
	return view.Or(
		view.And(projectable, &view.Comparison{Reader: f.reader(), Test: f.testProjected, Slow: true}),
		view.And(view.Not(projectable), view.Func(f.testWhole)),
	)
}

// reader gives the projected bytes as text. Expressions that read the same fields share its column.
func (f celFilter) reader() *view.Reader {
	batch := func(kind *kinds.Kind) func(view.Object) value.Value {
		return view.ReadProjected(f.projections.Of(kind), func(_ view.Object, projected []byte) value.Value {
			return value.OfText(string(projected))
		})
	}
	return &view.Reader{
		Key: fmt.Sprintf("projection %q", f.predicate.Paths()), Own: true,
		Read:  func(o view.Object) value.Value { return batch(o.Kind)(o) },
		Batch: func(in *view.Range) func(view.Object) value.Value { return batch(in.Kind) },
	}
}

func (f celFilter) testProjected(o view.Object, projected value.Value) value.Truth {
	if f.query.failure.Load() != nil {
		return value.False
	}
	part := o.Kind.New()
	o.DecodeProjected(f.projections.Of(o.Kind), []byte(projected.Text), part)
	return value.TruthOf(f.evaluate(o, part))
}

func (f celFilter) testWhole(o view.Object) bool {
	return f.query.failure.Load() == nil && f.evaluate(o, o.Kind.Present(o.Decode()))
}

func (f celFilter) evaluate(o view.Object, decoded kinds.Object) bool {
	v := o.View()
	result, err := f.predicate.Eval(decoded, v.Now())
	v.Spend(result.Cost)
	if err != nil {
		err = code.Errorf(code.Of(err), "%s %s: %v", o.Kind.Kind, o.Name, err)
		f.query.failure.CompareAndSwap(nil, &err)
		return false
	}
	if !result.ValidUntil.IsZero() {
		v.ValidUntil(result.ValidUntil)
	}
	return result.Matches
}
