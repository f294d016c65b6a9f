package expression

import (
	"regexp"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// The functions that rewrite adds. No expression can name them.
const (
	selectFunction         = "@select"
	selectOptionalFunction = "@selectOptional"
	hasFunction            = "@has"
	keyFunction            = "@key"
	conditionFunction      = "@condition"
	rangeFunction          = "@range"
)

// plan makes a program in two steps. It rewrites the tree so that whatever may
// meet a null is a call, and then has cel-go run each call as a [call].
func plan(env *cel.Env, tree *ast.AST, clock clockUse) (cel.Program, error) {
	rewrite(tree)
	decorate := func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		original, ok := step.(interpreter.InterpretableCall)
		if !ok || original.Function() == operators.NotStrictlyFalse {
			return step, nil
		}
		return newCall(original, tree.GetType(step.ID()), clock.rates[step.ID()])
	}
	return env.PlanProgram(tree, cel.CustomDecoratorV2(decorate), cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize))
}

func rewrite(tree *ast.AST) {
	factory, lastID := ast.NewExprFactory(), ast.MaxID(tree)
	newID := func() int64 { lastID++; return lastID }
	wrap := func(function string, e ast.Expr) ast.Expr { return factory.NewCall(newID(), function, e) }
	replace := func(e ast.Expr, function string, args ...ast.Expr) {
		delete(tree.ReferenceMap(), e.ID())
		e.SetKindCase(factory.NewCall(e.ID(), function, args...))
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.SelectKind:
			s, function := e.AsSelect(), selectFunction
			if s.IsTestOnly() {
				function = hasFunction
			}
			replace(e, function, s.Operand(), factory.NewLiteral(newID(), types.String(s.FieldName())))
		case ast.ComprehensionKind:
			c := e.AsComprehension()
			e.SetKindCase(factory.NewComprehensionTwoVar(e.ID(), wrap(rangeFunction, c.IterRange()),
				c.IterVar(), c.IterVar2(), c.AccuVar(), c.AccuInit(), c.LoopCondition(), c.LoopStep(), c.Result()))
		case ast.MapKind:
			entries := slices.Clone(e.AsMap().Entries())
			for i, old := range entries {
				if entry := old.AsMapEntry(); !isKey(entry.Key().AsLiteral()) {
					entries[i] = factory.NewMapEntry(old.ID(), wrap(keyFunction, entry.Key()), entry.Value(), entry.IsOptional())
				}
			}
			e.SetKindCase(factory.NewMap(e.ID(), entries))
		case ast.CallKind:
			switch function, args := e.AsCall().FunctionName(), e.AsCall().Args(); function {
			case operators.Index:
				replace(e, selectFunction, args...)
			case operators.OptSelect, operators.OptIndex:
				replace(e, selectOptionalFunction, args...)
			case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot:
				conditions := make([]ast.Expr, len(args))
				for i, arg := range args {
					conditions[i] = wrap(conditionFunction, arg)
				}
				replace(e, function, conditions...)
			case operators.Conditional:
				replace(e, function, wrap(conditionFunction, args[0]), args[1], args[2])
			}
		}
	}))
}

// call is one step of a program: a function with its arguments.
type call struct {
	original interpreter.InterpretableCall
	args     []interpreter.InterpretableV2

	// own is this package's implementation, and cost its price besides what it charges itself.
	own  operator
	cost int
	// clockRate is not 0 for a comparison with now; see [clockUse].
	clockRate int

	// standard is cel-go's implementation, where own is nil.
	standard func(args []ref.Val) ref.Val
	// nullResult is the result for a null argument. If it is nil, standard gets the null.
	nullResult ref.Val
}

func newCall(original interpreter.InterpretableCall, result *types.Type, clockRate int) (interpreter.InterpretableV2, error) {
	name := original.Function()
	c := &call{original: original, args: original.Args(), own: customOperators[name], clockRate: clockRate}
	if c.own != nil {
		if name != conditionFunction && name != rangeFunction {
			c.cost = 1
		}
		return c, nil
	}
	c.standard, c.nullResult = func(args []ref.Val) ref.Val { return callStandard(name, args) }, resultForNull(name, result)

	// A literal is parsed once, and is rejected even if no evaluation reaches it.
	text, literal := lastArgument(c.args).(types.String)
	switch {
	case literal && slices.Contains([]string{quantityFunction, overloads.TypeConvertTimestamp, overloads.TypeConvertDuration}, name):
		value := c.standard([]ref.Val{text})
		if types.IsError(value) {
			return nil, value.(*types.Err)
		}
		return interpreter.NewConstValue(c.ID(), value), nil
	case literal && name == overloads.Matches:
		pattern, err := regexp.Compile(string(text))
		if err != nil {
			return nil, err
		}
		c.standard = func(args []ref.Val) ref.Val {
			subject, ok := args[0].(types.String)
			if !ok {
				return types.NewErr("no such overload: matches on %s", describe(args[0]))
			}
			return types.Bool(pattern.MatchString(string(subject)))
		}
	}
	return c, nil
}

// lastArgument returns the value of the last argument if that is a constant, or nil.
func lastArgument(args []interpreter.InterpretableV2) ref.Val {
	if len(args) == 0 {
		return nil
	}
	constant, ok := args[len(args)-1].(interpreter.InterpretableConst)
	if !ok {
		return nil
	}
	return constant.Value()
}

// resultForNull returns what a standard function gives for null, or nil if it takes null like any value.
func resultForNull(function string, result *types.Type) ref.Val {
	switch {
	case function == overloads.TypeConvertType || function == "optional.of":
		return nil
	case function == overloads.Size:
		return types.IntZero
	case result.Kind() == types.BoolKind:
		return types.False
	case result.TypeName() == types.OptionalType.TypeName():
		return types.OptionalNone
	default:
		return types.NullValue
	}
}

// ID implements [interpreter.Interpretable].
func (c *call) ID() int64 { return c.original.ID() }

// Eval implements [interpreter.Interpretable].
func (c *call) Eval(variables interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(variables, c.Exec)
}

// Exec implements [interpreter.InterpretableV2].
func (c *call) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	m := meter{frame.CostTracker()}
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		args[i] = arg.Exec(frame)
		if types.IsError(args[i]) {
			return args[i]
		}
	}
	if c.own == nil {
		result := c.execStandard(m, args)
		m.tracker.EvalVarArgs(frame, c.ID(), c.original, args, result)
		return result
	}
	m.charge(c.cost)
	if c.clockRate != 0 {
		e, _ := frame.ResolveName(evaluationVariable)
		e.(*evaluation).recordCrossing(args[0], args[1], c.clockRate)
	}
	return c.own(m, args)
}

func (c *call) execStandard(m meter, args []ref.Val) ref.Val {
	if c.nullResult != nil && slices.ContainsFunc(args, isNull) {
		return c.nullResult
	}
	// What an optional holds is selected from later, so a struct must stay one.
	if c.original.Function() != "optional.of" {
		for i := range args {
			args[i] = structToMap(m, args[i])
		}
	}
	m.chargeAhead(c.original.Function(), args)
	result := c.standard(args)
	if types.IsError(result) && slices.ContainsFunc(args, isTextInJSON) {
		// Functions of strings, such as endsWith, apply to what the object's JSON has.
		texts := slices.Clone(args)
		for i, arg := range texts {
			if isTextInJSON(arg) {
				texts[i] = arg.ConvertToType(types.StringType)
			}
		}
		retried := c.standard(texts)
		if !types.IsError(retried) {
			return retried
		}
	}
	return result
}

func isTextInJSON(value ref.Val) bool {
	return value.Type() == quantityType || value.Type() == types.TimestampType
}
