package filters

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
)

// This file has the two filters that read the decoded object: field selectors and CEL.

type fieldSelector struct {
	selector fields.Selector
	// fields are those that the selector names.
	fields []string
}

func parseFieldSelector(text string) (s fieldSelector, err error) {
	s.selector, err = fields.ParseSelector(text)
	if err != nil {
		return s, view.BadInput("bad field selector %.200q: %v", text, err)
	}
	for _, requirement := range s.selector.Requirements() {
		s.fields = append(s.fields, requirement.Field)
	}
	return s, nil
}

func (s fieldSelector) matches(o view.Object) bool {
	values, ok := o.Kind.FieldValues(o.Decode(), s.fields)
	return ok && s.selector.Matches(values)
}

// validate rejects a field that none of the kinds can be selected by, as
// the API server does. A custom kind can be selected by any field.
func (s fieldSelector) validate(among []*kinds.Kind) error {
	if len(among) == 0 || slices.ContainsFunc(among, (*kinds.Kind).AcceptsAnyField) {
		return nil
	}
	var supported []string
	for _, kind := range among {
		supported = sorted.Set(append(supported, kind.FieldNames()...))
	}
	for _, field := range s.fields {
		if !sorted.Has(supported, field) {
			return view.BadInput("bad field selector: %.100q is not among the supported fields: %s", field, strings.Join(supported, ", "))
		}
	}
	return nil
}

func evalCEL(predicate *expression.Predicate, o view.Object) (bool, error) {
	v := o.View()
	result, err := predicate.Eval(o.Kind.Present(o.Decode()), v.Now())
	v.Spend(result.Cost)
	if err != nil {
		return false, code.Errorf(code.Of(err), "%s %s: %v", o.Kind.Kind, o.Name, err)
	}
	if !result.ValidUntil.IsZero() {
		v.ValidUntil(result.ValidUntil)
	}
	return result.Matches, nil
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

func compileFieldSelector(q *Query) error {
	text := q.Filter.FieldSelector
	if text == nil {
		return nil
	}
	selector, err := parseFieldSelector(*text)
	if err == nil && selector.fields != nil {
		q.add(view.Func(selector.matches))
		q.validateKinds(selector.validate)
	}
	return err
}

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
	q.add(view.Func(func(o view.Object) bool {
		if q.failure.Load() != nil {
			return false
		}
		matches, err := evalCEL(predicate, o)
		if err != nil {
			q.failure.CompareAndSwap(nil, new(err))
		}
		return matches
	}))
	return nil
}
