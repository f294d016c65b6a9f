package coerce

import (
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// FieldError is the failure to coerce an argument of one field.
type FieldError struct {
	Field *ast.Field
	Err   error
}

// Arguments does the part of CoerceArgumentValues that validation cannot. A nullable variable may stand in a non-null
// position if either has a default, and is an error there if it is given as null. A variable inside a custom scalar's
// literal has no declared position at all.
//
// It returns the fields that must fail, in the document's order and without those that are skipped. A directive's
// argument belongs to no field, and fails the operation.
func Arguments(op *ast.OperationDefinition, variables map[string]any) ([]FieldError, *gqlerror.Error) {
	if len(op.VariableDefinitions) == 0 {
		return nil, nil
	}
	w := walker{variables: variables}
	if w.included(op.Directives) {
		w.selections(op.SelectionSet)
	}
	return w.failed, w.fatal
}

type walker struct {
	variables map[string]any
	visited   map[string]bool
	failed    []FieldError
	fatal     *gqlerror.Error
}

func (w *walker) selections(set ast.SelectionSet) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			if !w.included(s.Directives) {
				continue
			}
			if err := FieldArguments(s.Arguments, w.variables); err != nil {
				w.failed = append(w.failed, FieldError{s, err})
			}
			w.selections(s.SelectionSet)
		case *ast.InlineFragment:
			if w.included(s.Directives) {
				w.selections(s.SelectionSet)
			}
		case *ast.FragmentSpread:
			if w.included(s.Directives) && !w.visited[s.Name] {
				if w.visited == nil {
					w.visited = map[string]bool{}
				}
				w.visited[s.Name] = true
				w.selections(s.Definition.SelectionSet)
			}
		}
	}
}

// included checks the arguments of directives, and applies @skip and @include.
func (w *walker) included(directives ast.DirectiveList) bool {
	included := true
	for _, directive := range directives {
		if err := FieldArguments(directive.Arguments, w.variables); err != nil {
			if w.fatal == nil {
				w.fatal = gqlerror.ErrorPosf(directive.Position, "@%s: %s", directive.Name, err)
			}
			return false
		}
		if directive.Name == "skip" || directive.Name == "include" {
			condition, _ := directive.ArgumentMap(w.variables)["if"].(bool)
			included = included && condition == (directive.Name == "include")
		}
	}
	return included
}

// FieldArguments is [Arguments] for the arguments of one field or directive.
func FieldArguments(arguments ast.ArgumentList, variables map[string]any) error {
	for _, argument := range arguments {
		if err := checkValue(argument.Value, variables); err != nil {
			return within("argument "+argument.Name, err)
		}
	}
	return nil
}

func checkValue(value *ast.Value, variables map[string]any) error {
	if value.Kind == ast.Variable {
		if given, ok := variables[value.Raw]; ok && given == nil && value.ExpectedType.NonNull {
			return fmt.Errorf("%s cannot be null, and $%s is; to use a default, leave the variable out", value.ExpectedType, value.Raw)
		}
		return nil
	}
	isList := value.Kind == ast.ListValue && value.ExpectedType.Elem != nil
	if value.Definition.Kind == ast.Scalar && len(value.Children) > 0 && !isList {
		plain, err := value.Value(variables)
		if err == nil {
			_, err = scalar(value.Definition.Name, plain)
		}
		return err
	}
	for i, child := range value.Children {
		err := checkValue(child.Value, variables)
		switch {
		case err != nil && isList:
			return within(fmt.Sprintf("[%d]", i), err)
		case err != nil:
			return within("."+child.Name, err)
		}
	}
	return nil
}
