package paths

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/internal/jsonpath"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// pageArguments are those that choose a connection's page.
var pageArguments = []string{"filter", "order", "first", "after", "last", "before"}

// arguments checks a step's arguments against a field, and returns them as its entry takes them.
func (s *Schema) arguments(field *fields.Field, given map[string]any) ([]any, error) {
	defined := field.Definition.Arguments
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case defined.ForName(name) == nil:
			var known []string
			for _, argument := range defined {
				known = append(known, argument.Name)
			}
			return nil, fmt.Errorf("%s has no argument %.100q%s", field.Name, name, suggest(name, known))
		case s.results[field].isConnection() && slices.Contains(pageArguments, name):
			return nil, fmt.Errorf("a path reads all of a connection's matches, so %s takes no %s here; use some or every", field.Name, name)
		}
	}
	raw := map[string]any{}
	for _, argument := range defined {
		var err error
		switch literal := given[argument.Name]; {
		case literal != nil:
			raw[argument.Name], err = s.coerce(literal, argument.Type.Name())
		case argument.DefaultValue != nil:
			raw[argument.Name], err = argument.DefaultValue.Value(nil)
		case argument.Type.NonNull:
			return nil, fmt.Errorf("%s needs the argument %s", field.Name, argument.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %s of %s: %w", argument.Name, field.Name, err)
		}
	}
	return field.ParseArgs(context.Background(), raw)
}

// checkValues rejects the arguments that a field would otherwise reject only once it is read.
func (s *Schema) checkValues(of *shape, field *fields.Field, args []any) (err error) {
	switch {
	case field.Name == "field" && len(args) == 1:
		_, err = jsonpath.Parse(args[0].(string))
	case field.Name == "resource" && of.name == "Usage":
		_, err = new(usage.Usage).Resource(args[0].(string))
	case field.Name == "stats" && of.isConnection():
		_, err = s.selectorFor(view.Numbers, args[0].(string), shapes{of.element})
	}
	return err
}

// coerce checks a literal against a named input type.
func (s *Schema) coerce(literal any, typeName string) (any, error) {
	definition := s.table.Schema().Types[typeName]
	fits := false
	switch literal := literal.(type) {
	case word:
		if definition.Kind == ast.Enum {
			_, err := enumPosition(definition.EnumValues, string(literal))
			return string(literal), err
		}
	case string:
		fits = scalarClasses[typeName] == classText
	case bool:
		fits = typeName == "Boolean"
	case int64:
		fits = scalarClasses[typeName] == classNumber && (typeName != "Int" || int64(int32(literal)) == literal)
	case float64:
		fits = typeName == "Float"
	}
	if !fits {
		return nil, fmt.Errorf("expected %s; strings take single quotes, and enum values none", typeName)
	}
	return literal, nil
}

// enumPosition returns the position of an enum's value.
func enumPosition(values ast.EnumValueList, name string) (int, error) {
	var known []string
	for i, v := range values {
		if v.Name == name {
			return i, nil
		}
		known = append(known, v.Name)
	}
	return 0, fmt.Errorf("the enum has no value %.100q%s", name, suggest(name, known))
}
