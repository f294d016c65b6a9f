package view

import (
	"errors"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"
)

const (
	// maxCELLength is in characters.
	maxCELLength = 4096
	// maxCELCost is the most that an expression may cost for one object, in
	// CEL's own units. Checking every variable of every container costs under 1,000.
	maxCELCost = 100_000
)

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("object", cel.DynType),
		cel.ParserExpressionSizeLimit(maxCELLength),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
	)
})

// celPrograms spares a nested list from compiling its filter for every row.
var celPrograms = lru.New(128)

type celExpression struct{ program cel.Program }

func compileCEL(text string) (celExpression, error) {
	if known, ok := celPrograms.Get(text); ok {
		return known.(celExpression), nil
	}
	environment, err := celEnvironment()
	if err != nil {
		return celExpression{}, err
	}
	checked, issues := environment.Compile(text)
	if issues.Err() != nil {
		return celExpression{}, BadInput("bad CEL expression: %.1000s", issues.Err().Error())
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return celExpression{}, BadInput("bad CEL expression: it gives %s, not bool", result)
	}
	program, err := environment.Program(checked, cel.CostLimit(maxCELCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return celExpression{}, BadInput("bad CEL expression: %v", err)
	}
	celPrograms.Add(text, celExpression{program})
	return celExpression{program}, nil
}

// holds evaluates the expression. An object that lacks what it reads does not
// match; any other failure is an error, lest a mistake pass for no match.
func (e celExpression) holds(o Object) (bool, error) {
	document, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.Kind.Present(o.Decode()))
	if err != nil {
		return false, err
	}
	result, details, err := e.program.Eval(map[string]any{"object": document})
	if o.View().spend(costDecode); details.ActualCost() != nil {
		o.View().spend(int(*details.ActualCost()))
	}
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return false, OverLimit("the CEL expression costs more than %d for one object", maxCELCost)
	}
	if err != nil {
		// CEL's errors have no types to tell them apart by.
		if strings.HasPrefix(err.Error(), "no such key") || strings.HasPrefix(err.Error(), "index out of bounds") {
			return false, nil
		}
		return false, BadInput("the CEL expression fails on %s %s: %.300s", o.Kind.Kind, o.Name, err.Error())
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, BadInput("bad CEL expression: it gives %s, not bool", result.Type().TypeName())
	}
	return holds, nil
}
