package executor

import (
	"reflect"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/fields"
)

// Cost is the work of resolving something, in units, and about how many bytes it adds to the response.
type Cost struct{ Units, Bytes int }

const (
	// BytesPerUnit is how many bytes of a response or of an argument cost one unit of work.
	BytesPerUnit = 8
	// fieldUnits is for one field, and inputUnits for converting one value of an argument.
	fieldUnits, inputUnits = 10, 5
	// shortValue is the bytes that a field's own cost covers. Most values are
	// no longer, and so touch no counter that goroutines share.
	shortValue = 64
)

// Meter is what an execution is charged to. It must be safe for concurrent use.
//
// A field that yields objects is charged for their fields before any is read. So
// a response that is too large is refused before it is built, and the work in
// progress when an execution stops is never more than was charged for.
type Meter interface {
	// Charge reports whether the execution may go on.
	Charge(Cost) bool
	// Stopped reports that it may not. Its data is then incomplete, and must be discarded.
	Stopped() bool
	// AddOutput accounts for the memory of output, and AddModels for that of a
	// list's models. A negative number releases those.
	AddOutput(bytes int)
	AddModels(n int)
	// AddWorker reports whether an extra goroutine may start on a field or an
	// element. If so, RemoveWorker is called after it.
	AddWorker() bool
	RemoveWorker()
}

type unmetered struct{}

func (unmetered) Charge(Cost) bool { return true }
func (unmetered) Stopped() bool    { return false }
func (unmetered) AddOutput(int)    {}
func (unmetered) AddModels(int)    {}
func (unmetered) AddWorker() bool  { return true }
func (unmetered) RemoveWorker()    {}

// RootCost returns the cost of the operation's root fields and their arguments, without what is below them.
func (p *Plan) RootCost() Cost { return p.rootCost }

// chargeObjects charges for n values of a step, without the objects and the long values in them.
func (r *run) chargeObjects(s *step, n int) bool {
	each := s.cost.Load()
	if each == nil {
		each = new(r.plan.stepCost(s))
		s.cost.Store(each)
	}
	return r.meter.Charge(Cost{Units: n * each.Units, Bytes: n * each.Bytes})
}

// chargeBytes charges for a scalar of this size.
func (r *run) chargeBytes(size int) bool {
	return size <= shortValue || r.meter.Charge(Cost{Bytes: size})
}

// stepCost returns the cost of one value of a step. An interface or a union costs as much as its costliest type.
func (p *Plan) stepCost(s *step) (highest Cost) {
	if s.possible == nil {
		return Cost{}
	}
	for _, object := range p.table.PossibleTypes(s.field.Definition.Type.Name()).Types {
		cost := p.objectCost(object, s.field.Selections)
		highest = Cost{Units: max(highest.Units, cost.Units), Bytes: max(highest.Bytes, cost.Bytes)}
	}
	return highest
}

func (p *Plan) objectCost(object *fields.Type, set ast.SelectionSet) Cost {
	cost := Cost{Units: fieldUnits, Bytes: 1}
	for _, field := range graphql.CollectFields(p.op, set, object.Satisfies) {
		cost.Units += fieldUnits
		cost.Bytes += len(field.Alias) + len(`"":0,`)
		// Large arguments are not cached, and so are converted again for every object.
		for _, argument := range field.Arguments {
			cost.Units += p.literalCost(argument.Value)
		}
	}
	return cost
}

func (p *Plan) literalCost(value *ast.Value) int {
	if value.Kind == ast.Variable {
		return p.variableCosts[value.Raw]
	}
	units := inputUnits + len(value.Raw)/BytesPerUnit
	for _, child := range value.Children {
		units += p.literalCost(child.Value)
	}
	return units
}

func variableCosts(variables map[string]any) map[string]int {
	costs := make(map[string]int, len(variables))
	for name, value := range variables {
		costs[name] = inputCost(reflect.ValueOf(value))
	}
	return costs
}

func inputCost(value reflect.Value) int {
	units := inputUnits
	switch value.Kind() {
	case reflect.Interface:
		return inputCost(value.Elem())
	case reflect.String:
		units += value.Len() / BytesPerUnit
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

// textSize returns about how many bytes a string has as JSON.
func textSize(text string) int {
	size := len(text) + len(`""`)
	if size > shortValue {
		for i := range len(text) {
			if c := text[i]; c < ' ' && c != '\n' && c != '\t' && c != '\r' {
				size += len(`u0000`)
			}
		}
	}
	return size
}

func stringListSize(list fields.Elements) int {
	size := 1
	for i := range list.Len() {
		size += 1 + textSize(list.At(i).Text())
	}
	return size
}

func stringMapSize(entries map[string]string) int {
	size := 1
	for key, text := range entries {
		size += 2 + textSize(key) + textSize(text)
	}
	return size
}
