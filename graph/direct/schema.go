// Package direct executes queries and subscriptions' payloads without gqlgen's
// cost for each field: a context, a middleware call, a map of arguments and a
// tree of marshalers.
//
// An operation gets a [Plan], which compiles each selection set once for each
// type that it meets. A [Run] follows the plan, calls the models through the
// generated [Type] tables, and appends JSON to its output.
//
// The data, the errors and the meter's charges are exactly those of gqlgen's
// executor. Collecting fields, converting arguments and making errors are left
// to gqlgen's own functions. An operation that selects a field outside the
// tables gets no plan, and is gqlgen's to execute as a whole.
package direct

import (
	"context"
	"reflect"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// Type is the table of one object type.
type Type struct {
	Name string
	// Model is a nil pointer to the type's model, or for a root its resolver.
	Model any
	// Methods and Members name the fields that are bound to methods and to
	// struct members. Fields are numbered in that order.
	Methods, Members []string
	// Resolve writes a field of model with one of r's writers, whose result it
	// returns. The arguments are in the schema's order, and must not be changed.
	Resolve func(r *Run, model any, field int, args []any) bool
}

// Converter turns a field's raw arguments into their Go values.
type Converter func(ctx context.Context, typeName, fieldName string, raw map[string]any) (map[string]any, error)

// Schema is a GraphQL schema with its tables. It is safe for concurrent use.
type Schema struct {
	schema  *ast.Schema
	convert Converter
	objects map[string]*object
	// possible lists the object types that each named type can be.
	possible map[string]*choice
	// lacking holds the fields that no table has, also under their types' interfaces.
	lacking map[coordinate]bool
}

type coordinate struct{ typeName, fieldName string }

// object is an object type.
type object struct {
	Type
	definition *ast.Definition
	// satisfies names the type and its interfaces.
	satisfies []string
	numbers   map[string]int
	root      bool
}

// choice is the object types that a field's value can have.
type choice struct {
	objects []*object
	// byModel indexes objects. It is nil unless the field's type is abstract.
	byModel map[reflect.Type]int
}

// NewSchema returns the Schema that executes the types in tables.
func NewSchema(schema *ast.Schema, tables []Type, convert Converter) *Schema {
	s := &Schema{schema: schema, convert: convert, objects: map[string]*object{}, possible: map[string]*choice{}, lacking: map[coordinate]bool{}}
	for _, table := range tables {
		s.add(table)
	}
	for name, definition := range schema.Types {
		if !definition.IsAbstractType() {
			continue
		}
		c := &choice{byModel: map[reflect.Type]int{}}
		for _, possible := range schema.GetPossibleTypes(definition) {
			if o := s.objects[possible.Name]; o != nil {
				c.byModel[reflect.TypeOf(o.Model)] = len(c.objects)
				c.objects = append(c.objects, o)
			}
		}
		s.possible[name] = c
	}
	return s
}

func (s *Schema) add(table Type) {
	o := &object{Type: table, definition: s.schema.Types[table.Name], satisfies: []string{table.Name}, numbers: map[string]int{}}
	o.root = o.definition == s.schema.Query || o.definition == s.schema.Subscription
	for _, abstract := range s.schema.GetImplements(o.definition) {
		o.satisfies = append(o.satisfies, abstract.Name)
	}
	for i, name := range slices.Concat(table.Methods, table.Members) {
		o.numbers[name] = i
	}
	for _, field := range o.definition.Fields {
		if _, ok := o.numbers[field.Name]; !ok {
			for _, typeName := range o.satisfies {
				s.lacking[coordinate{typeName, field.Name}] = true
			}
		}
	}
	s.objects[o.Name], s.possible[o.Name] = o, &choice{objects: []*object{o}}
}

// covers reports whether the tables have every field that could be selected.
// Each fragment is looked at once, and then noted in seen.
func (s *Schema) covers(selections ast.SelectionSet, seen map[string]bool) bool {
	for _, selection := range selections {
		var inner ast.SelectionSet
		switch selection := selection.(type) {
		case *ast.Field:
			if s.lacking[coordinate{selection.ObjectDefinition.Name, selection.Name}] {
				return false
			}
			inner = selection.SelectionSet
		case *ast.InlineFragment:
			inner = selection.SelectionSet
		case *ast.FragmentSpread:
			if !seen[selection.Name] {
				seen[selection.Name], inner = true, selection.Definition.SelectionSet
			}
		}
		if !s.covers(inner, seen) {
			return false
		}
	}
	return true
}
