// Package coerce applies the GraphQL specification's rules for input coercion where gqlparser and gqlgen do not.
// Left alone, they read null as a zero value, "5" as an Int and 5 as a String.
//
// [Literals] is a validation rule, [Variables] coerces a request's variables, and [Arguments] finds the arguments
// where one of those is null and may not be. Errors quote no string, since it may be a credential.
package coerce

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

var (
	errMissing = errors.New("must be defined")
	errNull    = errors.New("cannot be null")
)

// Variables implements CoerceVariableValues for an operation of a valid document. A variable that is neither
// given nor has a default is absent from the result. The given values are not changed.
func Variables(schema *ast.Schema, op *ast.OperationDefinition, given map[string]any) (map[string]any, error) {
	coerced := make(map[string]any, len(op.VariableDefinitions))
	for _, definition := range op.VariableDefinitions {
		var err error
		value, ok := given[definition.Variable]
		if !ok && definition.DefaultValue != nil {
			value, err = definition.DefaultValue.Value(nil)
			ok = true
		}
		switch {
		case ok && err == nil:
			coerced[definition.Variable], err = input(schema, definition.Type, value)
		case !ok && definition.Type.NonNull:
			err = errMissing
		}
		if err != nil {
			return nil, within("variable."+definition.Variable, err)
		}
	}
	return coerced, nil
}

func input(schema *ast.Schema, t *ast.Type, value any) (any, error) {
	switch definition := schema.Types[t.Name()]; {
	case value == nil && t.NonNull:
		return nil, errNull
	case value == nil:
		return nil, nil
	case t.Elem != nil:
		return list(schema, t.Elem, value)
	case definition.Kind == ast.InputObject:
		return object(schema, definition, value)
	case definition.Kind == ast.Enum:
		return enum(definition, value)
	default:
		return scalar(definition.Name, value)
	}
}

func list(schema *ast.Schema, element *ast.Type, value any) (any, error) {
	items, isList := value.([]any)
	if !isList {
		only, err := input(schema, element, value)
		return []any{only}, err
	}
	coerced := make([]any, len(items))
	for i, item := range items {
		var err error
		coerced[i], err = input(schema, element, item)
		if err != nil {
			return nil, within(fmt.Sprintf("[%d]", i), err)
		}
	}
	return coerced, nil
}

// object leaves out the fields that are not given. gqlgen fills in their defaults, as it does for a literal.
func object(schema *ast.Schema, definition *ast.Definition, value any) (any, error) {
	fields, isObject := value.(map[string]any)
	if !isObject {
		return nil, mismatch(definition.Name, Expected(definition), value)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if definition.Fields.ForName(name) == nil {
			return nil, within(fmt.Sprintf(".%.100s", name), fmt.Errorf("unknown field of %s", definition.Name))
		}
	}
	coerced := make(map[string]any, len(fields))
	for _, field := range definition.Fields {
		var err error
		switch given, ok := fields[field.Name]; {
		case ok:
			coerced[field.Name], err = input(schema, field.Type, given)
		case field.Type.NonNull && field.DefaultValue == nil:
			err = errMissing
		}
		if err != nil {
			return nil, within("."+field.Name, err)
		}
	}
	return coerced, nil
}

// pathError says where in a value an error is.
type pathError struct {
	path  string
	cause error
}

func (e pathError) Error() string { return e.path + ": " + e.cause.Error() }

// within puts a step before an error's path.
func within(step string, err error) error {
	if inner, ok := errors.AsType[pathError](err); ok {
		return pathError{step + inner.path, inner.cause}
	}
	return pathError{step, err}
}
