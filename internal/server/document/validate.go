package document

import (
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/core"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/coerce"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
)

// maxViolations is how many of a document's validation errors are reported.
const maxViolations = 20

// violation is an error that a validation rule has reported.
type violation struct {
	rule string
	err  *gqlerror.Error
	// value is the value that was being checked, if the rule is one that checks values' types.
	value *ast.Value
}

// stopValidation is panicked with, which is the only way out of the validator.
type stopValidation struct{}

// validate applies the standard rules and [coerce.Literals], and returns the first violations for which keep is true.
func validate(schema *ast.Schema, doc *ast.QueryDocument, keep func(violation) bool) (violations []violation) {
	defer func() {
		if value := recover(); value != nil && value != (stopValidation{}) {
			panic(value)
		}
	}()
	all, wrapped := rules.NewDefaultRules(), rules.NewRules()
	all.AddRule(coerce.Literals.Name, coerce.Literals.RuleFunc)
	for name, rule := range all.GetInner() {
		wrapped.AddRule(name, func(events *core.Events, _ core.AddErrFunc) {
			var current *ast.Value
			if name == rules.ValuesOfCorrectTypeRule.Name || name == coerce.Literals.Name {
				events.OnValue(func(_ *core.Walker, value *ast.Value) { current = value })
			}
			rule(events, func(options ...core.ErrorOption) {
				v := violation{rule: name, err: &gqlerror.Error{}, value: current}
				for _, option := range options {
					option(v.err)
				}
				if keep(v) {
					violations = append(violations, v)
				}
				if len(violations) == maxViolations {
					panic(stopValidation{})
				}
			})
		})
	}
	var variables []*ast.Value
	wrapped.AddRule("CollectVariables", func(events *core.Events, _ core.AddErrFunc) {
		events.OnValue(func(_ *core.Walker, value *ast.Value) {
			if value.Kind == ast.Variable {
				variables = append(variables, value)
			}
		})
	})
	_ = validator.ValidateWithRules(schema, doc, wrapped) // The rules report to violations.
	// The validator links a variable in a fragment to the last operation that spreads it,
	// and gqlparser would then use that operation's default in every other.
	for _, variable := range variables {
		variable.VariableDefinition = nil
	}
	return violations
}

func errorsOf(violations []violation) gqlerror.List {
	errs := make(gqlerror.List, len(violations))
	for i, v := range violations {
		reason := errcode.ValidationFailed
		if v.rule == rules.MaxIntrospectionDepth.Name {
			reason = code.LimitExceeded
		}
		errs[i] = gqlerr.WithCode(v.err, reason)
	}
	return errs
}
