package expression

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// lookup returns what a field, a key or an index reads as, and whether it is
// set. The value is an error if the container cannot have such a part.
func lookup(m meter, container, key ref.Val) (value ref.Val, set bool) {
	if isNull(key) {
		return types.NullValue, false
	}
	name, named := key.(types.String)
	switch c := container.(type) {
	case types.Null:
		return types.NullValue, false
	case *structValue:
		if named {
			return c.field(m, string(name))
		}
	case traits.Mapper:
		if !isKey(key) {
			break
		}
		value, found := c.Find(key)
		if !found {
			return types.NullValue, false
		}
		return value, !isNull(value)
	case traits.Lister:
		i, err := types.GetOrError(key)
		if err != nil {
			break
		}
		if i < 0 || i >= sizeOf(c) {
			return types.NullValue, false
		}
		value = c.Get(key)
		return value, !isNull(value)
	}
	if !isKey(key) {
		return types.NewErr("%s cannot be a field or an index", describe(key)), false
	}
	return types.NewErr("a value of type %s has no field or index %v", container.Type().TypeName(), key.Value()), false
}

// selectValue implements a.b and a[b].
func selectValue(m meter, args []ref.Val) ref.Val {
	if args[0].Type() == types.OptionalType {
		return selectOptional(m, args)
	}
	value, _ := lookup(m, args[0], args[1])
	return value
}

// selectOptional implements a.?b and a[?b].
func selectOptional(m meter, args []ref.Val) ref.Val {
	value, set := lookup(m, unwrapOptional(args[0]), args[1])
	if !set {
		return types.OptionalNone
	}
	return types.OptionalOf(value)
}

// has implements has(a.b).
func has(m meter, args []ref.Val) ref.Val {
	_, set := lookup(m, unwrapOptional(args[0]), args[1])
	return types.Bool(set)
}

func unwrapOptional(value ref.Val) ref.Val {
	optional, ok := value.(*types.Optional)
	switch {
	case !ok:
		return value
	case optional.HasValue():
		return optional.GetValue()
	default:
		return types.NullValue
	}
}

// isKey reports whether a map can have such a key. cel-go panics on some that it cannot.
func isKey(value ref.Val) bool {
	switch value.(type) {
	case types.String, types.Int, types.Uint, types.Double, types.Bool:
		return true
	default:
		return false
	}
}

// asKey checks a key in a map literal.
func asKey(_ meter, args []ref.Val) ref.Val {
	if !isKey(args[0]) {
		return types.NewErr("%s cannot be the key of a map", describe(args[0]))
	}
	return args[0]
}

// asCondition reads null as false.
func asCondition(value ref.Val) ref.Val {
	if isNull(value) {
		return types.False
	}
	return value
}

// asRange returns what a macro such as exists iterates over. Null has no items.
func asRange(m meter, value ref.Val) ref.Val {
	if isNull(value) {
		return emptyList
	}
	value = structToMap(m, value)
	if !value.Type().HasTrait(traits.IterableType) {
		return types.NewErr("a value of type %s is not a list or map", value.Type().TypeName())
	}
	return value
}

func sizeOf(value traits.Sizer) int { return int(value.Size().(types.Int)) }
