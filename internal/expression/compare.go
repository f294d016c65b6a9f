package expression

import (
	"fmt"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// toTimestamp converts a timestamp, RFC 3339 text or a date.
func toTimestamp(value ref.Val) (_ types.Timestamp, ok bool) {
	text, isText := value.(types.String)
	if !isText {
		t, ok := value.(types.Timestamp)
		return t, ok
	}
	if len(text) < len(time.DateOnly) || len(text) > len(time.RFC3339Nano) || text[len("2006")] != '-' {
		return types.Timestamp{}, false
	}
	layout := time.RFC3339
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	t, err := time.Parse(layout, string(text))
	return types.Timestamp{Time: t}, err == nil
}

// toDuration converts a duration, or its text.
func toDuration(value ref.Val) (_ types.Duration, ok bool) {
	if value.Type() == types.StringType {
		value = value.ConvertToType(types.DurationType)
	}
	d, ok := value.(types.Duration)
	return d, ok
}

// convertBoth converts both values, or neither.
func convertBoth[T ref.Val](a, b ref.Val, convert func(ref.Val) (T, bool)) (_, _ ref.Val, ok bool) {
	x, ok := convert(a)
	if !ok {
		return a, b, false
	}
	y, ok := convert(b)
	if !ok {
		return a, b, false
	}
	return x, y, true
}

func either(a, b ref.Val, t ref.Type) bool { return a.Type() == t || b.Type() == t }

// align converts a value that is compared with a quantity, a time or a duration to that type, if it can.
func align(a, b ref.Val) (_, _ ref.Val) {
	switch {
	case either(a, b, quantityType):
		a, b, _ = convertBoth(a, b, toQuantity)
	case either(a, b, types.TimestampType):
		a, b, _ = convertBoth(a, b, toTimestamp)
	case either(a, b, types.DurationType):
		a, b, _ = convertBoth(a, b, toDuration)
	}
	return a, b
}

// alignForOrder also parses strings, since an untyped object
// holds its quantities and times as strings, and "512Mi" is not more than "1Gi".
func alignForOrder(a, b ref.Val) (_, _ ref.Val) {
	a, b = align(a, b)
	if !either(a, b, types.StringType) {
		return a, b
	}
	a, b, ok := convertBoth(a, b, toQuantity)
	if !ok {
		a, b, _ = convertBoth(a, b, toTimestamp)
	}
	return a, b
}

// order returns -1, 0 or 1, null if either value is null, or an error.
func order(m meter, a, b ref.Val) ref.Val {
	if isNull(a) || isNull(b) {
		return types.NullValue
	}
	m.chargeScan(a, b)
	a, b = alignForOrder(a, b)
	if comparer, ok := a.(traits.Comparer); ok {
		sign, ordered := comparer.Compare(b).(types.Int)
		if ordered {
			return sign
		}
	}
	return types.NewErr("no such overload: cannot order %s and %s", describe(a), describe(b))
}

// ordering returns an operator such as <, which is false of null.
func ordering(holds func(sign types.Int) bool) operator {
	return func(m meter, args []ref.Val) ref.Val {
		result := order(m, args[0], args[1])
		sign, ok := result.(types.Int)
		if !ok {
			return asCondition(result)
		}
		return types.Bool(holds(sign))
	}
}

// equal is CEL's equality, except that it aligns values at every depth and charges for each.
func equal(m meter, a, b ref.Val) bool {
	if isNull(a) || isNull(b) {
		return isNull(a) && isNull(b)
	}
	m.chargeScan(a, b)
	a, b = align(structToMap(m, a), structToMap(m, b))
	switch x := a.(type) {
	case traits.Mapper:
		y, ok := b.(traits.Mapper)
		return ok && equalMaps(m, x, y)
	case traits.Lister:
		y, ok := b.(traits.Lister)
		return ok && equalLists(m, x, y)
	case *types.Optional:
		y, ok := b.(*types.Optional)
		return ok && x.HasValue() == y.HasValue() && equal(m, unwrapOptional(x), unwrapOptional(y))
	default:
		return a.Equal(b) == types.True
	}
}

func equalLists(m meter, a, b traits.Lister) bool {
	if sizeOf(a) != sizeOf(b) {
		return false
	}
	for i := range types.Int(sizeOf(a)) {
		m.charge(1)
		if !equal(m, a.Get(i), b.Get(i)) {
			return false
		}
	}
	return true
}

func equalMaps(m meter, a, b traits.Mapper) bool {
	if sizeOf(a) != sizeOf(b) {
		return false
	}
	for key := range items(m, a) {
		other, found := b.Find(key)
		if !found || !equal(m, a.Get(key), other) {
			return false
		}
	}
	return true
}

// contains implements the operator in.
func contains(m meter, args []ref.Val) ref.Val {
	wanted := args[0]
	switch container := structToMap(m, args[1]).(type) {
	case types.Null:
		return types.False
	case traits.Mapper:
		if !isKey(wanted) {
			return types.False
		}
		_, found := container.Find(wanted)
		return types.Bool(found)
	case traits.Lister:
		for item := range items(m, container) {
			if equal(m, wanted, item) {
				return types.True
			}
		}
		return types.False
	default:
		return types.NewErr("no such overload: %s is not a list or map", describe(container))
	}
}

// describe names a value in an error.
func describe(value ref.Val) string {
	if value.Type() == types.StringType {
		return fmt.Sprintf("the string %.40q", value.Value())
	}
	return "a value of type " + value.Type().TypeName()
}
