package server

import (
	"reflect"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/direct"
)

// tariffKey names an operation's tariff among its statistics.
const tariffKey = "tariff"

// tariff prices the selections of one operation, for all of its executions.
type tariff struct {
	op     *graphql.OperationContext
	schema *ast.Schema
	// variables holds what converting each one costs.
	variables map[string]int
	// prices is by a selection's first element, which gqlgen keeps in place.
	prices sync.Map
	// plan is nil if gqlgen executes the operation.
	plan *direct.Plan
}

// meterFields has the operation's fields charged to the meter of whichever
// execution resolves them, and plans it for the direct executor if it can.
func (e *Execution) meterFields(op *graphql.OperationContext) {
	t := &tariff{op: op, schema: e.schema.Schema(), variables: map[string]int{}}
	for name, value := range op.Variables {
		t.variables[name] = inputCost(reflect.ValueOf(value))
	}
	op.ResolverMiddleware = t.resolve
	if errs := argumentErrorsOf(op); errs != nil {
		op.ResolverMiddleware = errs.around(t.resolve) // Only gqlgen's executor calls a middleware.
	} else if e.direct != nil {
		t.plan = e.direct.Plan(op, t.priceOf)
	}
	op.Stats.SetExtension(tariffKey, t)
}

func tariffOf(op *graphql.OperationContext) *tariff {
	return op.Stats.GetExtension(tariffKey).(*tariff)
}

// rootPrice returns the price of an operation's root fields.
func rootPrice(op *graphql.OperationContext) direct.Price {
	t := tariffOf(op)
	root := t.schema.Query
	switch op.Operation.Operation {
	case ast.Mutation:
		root = t.schema.Mutation
	case ast.Subscription:
		root = t.schema.Subscription
	default:
	}
	return t.priceOf(root.Name, op.Operation.SelectionSet)
}

// priceOf prices an interface or a union as the dearest of its types.
func (t *tariff) priceOf(typeName string, selections ast.SelectionSet) direct.Price {
	if known, ok := t.prices.Load(&selections[0]); ok {
		return known.(func() direct.Price)()
	}
	// The elements of a list all get here at once.
	known, _ := t.prices.LoadOrStore(&selections[0], sync.OnceValue(func() (dearest direct.Price) {
		for _, object := range t.schema.GetPossibleTypes(t.schema.Types[typeName]) {
			p := t.priceAs(object, selections)
			dearest = direct.Price{Units: max(dearest.Units, p.Units), Bytes: max(dearest.Bytes, p.Bytes)}
		}
		return dearest
	}))
	return known.(func() direct.Price)()
}

func (t *tariff) priceAs(object *ast.Definition, selections ast.SelectionSet) direct.Price {
	satisfies := []string{object.Name}
	for _, abstract := range t.schema.GetImplements(object) {
		satisfies = append(satisfies, abstract.Name)
	}
	p := direct.Price{Units: costField, Bytes: 1}
	for _, field := range graphql.CollectFields(t.op, selections, satisfies) {
		p.Units, p.Bytes = p.Units+costField, p.Bytes+len(field.Alias)+len(`"":0,`)
		// Arguments are converted again for every object.
		for _, argument := range field.Arguments {
			p.Units += t.literalCost(argument.Value)
		}
	}
	return p
}

func (t *tariff) literalCost(value *ast.Value) int {
	if value.Kind == ast.Variable {
		return t.variables[value.Raw]
	}
	units := costInput + len(value.Raw)/unitBytes
	for _, child := range value.Children {
		units += t.literalCost(child.Value)
	}
	return units
}

// costInput is the cost of converting one value of an argument.
const costInput = 5

func inputCost(value reflect.Value) int {
	units := costInput
	switch value.Kind() {
	case reflect.Interface:
		return inputCost(value.Elem())
	case reflect.String:
		units += value.Len() / unitBytes
	case reflect.Slice:
		for i := range value.Len() {
			units += inputCost(value.Index(i))
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			units += inputCost(entry.Key()) + inputCost(entry.Value())
		}
	default:
	}
	return units
}
