package expression

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// arithmetic returns one of the operators + - * and /.
func arithmetic(name string) operator {
	return func(m meter, args []ref.Val) ref.Val { return calculate(m, name, args[0], args[1]) }
}

func calculate(m meter, name string, a, b ref.Val) ref.Val {
	if accumulator, ok := a.(traits.MutableLister); ok {
		return accumulator.Add(b) // the result of map or filter, so far
	}
	switch {
	case name == operators.Add && isNull(a) && b.Type() == types.ListType:
		return b
	case name == operators.Add && isNull(b) && a.Type() == types.ListType:
		return a
	case isNull(a) || isNull(b):
		return types.NullValue
	case either(a, b, quantityType):
		return calculateQuantities(name, a, b)
	case either(a, b, types.TimestampType) || either(a, b, types.DurationType):
		a, b = timeOrDuration(a), timeOrDuration(b)
	case either(a, b, types.DoubleType) && either(a, b, types.IntType):
		// JSON does not tell 1 from 1.0.
		a, b = a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
	}
	m.chargeCopy(a)
	m.chargeCopy(b)
	result := callStandard(name, []ref.Val{a, b})
	if types.IsError(result) {
		symbol, _ := operators.FindReverseBinaryOperator(name)
		return types.NewErr("%v in %s %s %s", result, a.Type().TypeName(), symbol, b.Type().TypeName())
	}
	return result
}

func timeOrDuration(value ref.Val) ref.Val {
	if t, ok := toTimestamp(value); ok {
		return t
	}
	if d, ok := toDuration(value); ok {
		return d
	}
	return value
}

// calculateQuantities adds and subtracts exactly. It multiplies and divides
// doubles, and the ratio of two quantities is a double.
func calculateQuantities(name string, a, b ref.Val) ref.Val {
	x, ok := toQuantity(a)
	if !ok {
		return quantityOrError(a)
	}
	y, ok := toQuantity(b)
	if !ok {
		return quantityOrError(b)
	}
	result := x.amount.DeepCopy()
	switch name {
	case operators.Add:
		result.Add(y.amount)
		return newQuantity(result)
	case operators.Subtract:
		result.Sub(y.amount)
		return newQuantity(result)
	case operators.Multiply:
		return quantityOrError(types.Double(x.float() * y.float()))
	}
	switch {
	case y.amount.IsZero():
		return types.NewErr("division by zero")
	case either(a, b, types.IntType) || either(a, b, types.DoubleType):
		return quantityOrError(types.Double(x.float() / y.float()))
	default:
		return types.Double(x.float() / y.float())
	}
}

// sum adds up numbers, quantities or durations. It skips nulls, and is 0 if nothing is left.
func sum(m meter, args []ref.Val) ref.Val {
	if isNull(args[0]) {
		return types.IntZero
	}
	list, ok := args[0].(traits.Lister)
	if !ok {
		return types.NewErr("no such overload: sum takes a list, not %s", describe(args[0]))
	}
	var total ref.Val
	for item := range items(m, list) {
		switch item.(type) {
		case types.Int, types.Uint, types.Double, types.Duration, quantity:
		default:
			if isNull(item) {
				continue
			}
			item = quantityOrError(item)
		}
		if total != nil && !types.IsError(item) {
			item = calculate(m, operators.Add, total, item)
		}
		total = item
		if types.IsError(total) {
			return total
		}
	}
	if total == nil {
		return types.IntZero
	}
	return total
}
