package server

import (
	"reflect"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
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
}

// price is what one object costs, less the objects and the long values in it.
type price struct{ units, bytes int }

// meterFields has the operation's fields charged to the meter of whichever execution resolves them.
func meterFields(op *graphql.OperationContext, schema *ast.Schema) {
	t := &tariff{op: op, schema: schema, variables: map[string]int{}}
	for name, value := range op.Variables {
		t.variables[name] = inputCost(reflect.ValueOf(value))
	}
	op.ResolverMiddleware = t.resolve
	op.Stats.SetExtension(tariffKey, t)
}

// rootPrice returns the price of an operation's root fields.
func rootPrice(op *graphql.OperationContext) price {
	t := op.Stats.GetExtension(tariffKey).(*tariff)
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
func (t *tariff) priceOf(typeName string, selections ast.SelectionSet) price {
	if known, ok := t.prices.Load(&selections[0]); ok {
		return known.(func() price)()
	}
	// The elements of a list all get here at once.
	known, _ := t.prices.LoadOrStore(&selections[0], sync.OnceValue(func() (dearest price) {
		for _, object := range t.schema.GetPossibleTypes(t.schema.Types[typeName]) {
			p := t.priceAs(object, selections)
			dearest = price{max(dearest.units, p.units), max(dearest.bytes, p.bytes)}
		}
		return dearest
	}))
	return known.(func() price)()
}

func (t *tariff) priceAs(object *ast.Definition, selections ast.SelectionSet) price {
	satisfies := []string{object.Name}
	for _, abstract := range t.schema.GetImplements(object) {
		satisfies = append(satisfies, abstract.Name)
	}
	p := price{units: costField, bytes: 1}
	for _, field := range graphql.CollectFields(t.op, selections, satisfies) {
		p.units, p.bytes = p.units+costField, p.bytes+len(field.Alias)+len(`"":0,`)
		// Arguments are converted again for every object.
		for _, argument := range field.Arguments {
			p.units += t.literalCost(argument.Value)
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
