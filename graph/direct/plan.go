package direct

import (
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// Price is what one object costs, less the objects and the long values in it.
type Price struct{ Units, Bytes int }

// Tariff prices an object of a named type under a selection set.
type Tariff func(typeName string, selections ast.SelectionSet) Price

// Plan is one operation with its variables, for any number of executions. It
// is compiled only as far as they reach, so it grows with work that was paid
// for. It is safe for concurrent use.
type Plan struct {
	schema *Schema
	op     *graphql.OperationContext
	tariff Tariff
	root   *object
	top    atomic.Pointer[selection]
	size   atomic.Int64
}

// About what a plan keeps for a step, for each type that its value may have, and for a value among its arguments.
const stepBytes, choiceBytes, valueBytes = 400, 8, 50

// Size returns about how many bytes the plan has grown to. The plan may be nil.
func (p *Plan) Size() int {
	if p == nil {
		return 0
	}
	return int(p.size.Load())
}

// selection is a selection set as it applies to one object type.
type selection []step

// step is one field of a selection.
type step struct {
	// key is the text before the value, or for __typename all of the text.
	key    string
	number int
	of     *object
	// definition is that of the object's own type, and nil for __typename.
	definition *ast.FieldDefinition
	field      graphql.CollectedField
	// repeated marks a second field under one key, which gqlgen resolves and does not write.
	repeated bool

	// The rest is filled in at first use. Two goroutines may both do so, with the same result.
	args  atomic.Pointer[[]any]
	price atomic.Pointer[Price]
	// selections has a place for each of the possible types.
	possible   *choice
	selections []atomic.Pointer[selection]
}

// Plan returns the plan of a valid operation, or nil if gqlgen must execute it.
func (s *Schema) Plan(op *graphql.OperationContext, tariff Tariff) *Plan {
	var root *object
	switch op.Operation.Operation {
	case ast.Query:
		root = s.objects[s.schema.Query.Name]
	case ast.Subscription:
		root = s.objects[s.schema.Subscription.Name]
	default:
	}
	if root == nil || !s.covers(op.Operation.SelectionSet, map[string]bool{}) {
		return nil
	}
	return &Plan{schema: s, op: op, tariff: tariff, root: root}
}

// compiled returns the selection that is kept at a place, compiling it if need be.
func (p *Plan) compiled(place *atomic.Pointer[selection], of *object, selections ast.SelectionSet) selection {
	if known := place.Load(); known != nil {
		return *known
	}
	fields := graphql.CollectFields(p.op, selections, of.satisfies)
	steps, keys := make(selection, len(fields)), make(map[string]bool, len(fields))
	for i, field := range fields {
		s := &steps[i]
		s.of, s.field, s.repeated, keys[field.Alias] = of, field, keys[field.Alias], true
		// A name needs no escaping.
		if s.key = `,"` + field.Alias + `":`; i == 0 {
			s.key = s.key[1:]
		}
		if field.Name == "__typename" {
			s.key += `"` + of.Name + `"`
			continue
		}
		s.number, s.definition = of.numbers[field.Name], of.definition.Fields.ForName(field.Name)
		if s.possible = p.schema.possible[s.definition.Type.Name()]; s.possible != nil {
			s.selections = make([]atomic.Pointer[selection], len(s.possible.objects))
		}
	}
	if place.CompareAndSwap(nil, &steps) {
		for i := range steps {
			p.size.Add(int64(stepBytes + len(steps[i].key) + choiceBytes*len(steps[i].selections)))
		}
	}
	return *place.Load()
}

// selectionFor returns what a step selects of one of its values.
func (p *Plan) selectionFor(s *step, model reflect.Type) selection {
	i, known := 0, true
	if s.possible.byModel != nil {
		i, known = s.possible.byModel[model]
	}
	if !known {
		panic(fmt.Errorf("%s is no model of a %s", model, s.definition.Type.Name()))
	}
	return p.compiled(&s.selections[i], s.possible.objects[i], s.field.Selections)
}

func (p *Plan) priceOf(s *step) Price {
	price := s.price.Load()
	if price == nil {
		price = new(p.tariff(s.field.Definition.Type.Name(), s.field.Selections))
		s.price.Store(price)
	}
	return *price
}

// maxKeptValues bounds the arguments that a step keeps. A stream's plan lives
// long, and many aliases could each hold a copy of one long variable.
const maxKeptValues = 64

// arguments returns the arguments of the current field, or reports why it cannot.
func (r *Run) arguments(s *step) (args []any, ok bool) {
	if known := s.args.Load(); known != nil {
		return *known, true
	}
	ctx, raw := r.Context(), s.field.ArgumentMap(r.plan.op.Variables)
	byName, err := r.plan.schema.convert(ctx, s.of.Name, s.field.Name, raw)
	if err != nil {
		r.plan.op.Error(ctx, err)
		return nil, false
	}
	converted := make([]any, len(s.definition.Arguments))
	for i, argument := range s.definition.Arguments {
		converted[i] = byName[argument.Name]
	}
	if values := countValues(raw); values <= maxKeptValues && s.args.CompareAndSwap(nil, &converted) {
		r.plan.size.Add(int64(valueBytes * (values + len(converted))))
	}
	return converted, true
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
