package fields

import (
	"context"
	"maps"

	"github.com/99designs/gqlgen/graphql"
)

// Parser converts a validated input value to a Go value. Null gives the zero
// value. An error carries the path to the part that caused it.
type Parser[T any] func(ctx context.Context, raw any) (T, error)

// Argument is one argument of a field.
type Argument struct {
	Name  string
	parse Parser[any]
}

// Arg returns an argument that reaches [Field.Read] as a T.
func Arg[T any](name string, parse Parser[T]) Argument {
	return Argument{Name: name, parse: func(ctx context.Context, raw any) (any, error) { return parse(ctx, raw) }}
}

// ParseArgs converts arguments, in which defaults have been filled in, to what Read takes.
func (f *Field) ParseArgs(ctx context.Context, raw map[string]any) ([]any, error) {
	args := make([]any, len(f.Args))
	for i, arg := range f.Args {
		if err := Set(ctx, raw, arg.Name, &args[i], arg.parse); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// Scalar returns the parser of a scalar or an enum, given its gqlgen unmarshaler.
func Scalar[T any](unmarshal func(raw any) (T, error)) Parser[T] {
	return func(ctx context.Context, raw any) (value T, err error) {
		if raw != nil {
			value, err = unmarshal(raw)
		}
		return value, graphql.ErrorOnPath(ctx, err)
	}
}

// Pointer returns a parser that gives nil for null.
func Pointer[T any](parse Parser[T]) Parser[*T] {
	return func(ctx context.Context, raw any) (*T, error) {
		if raw == nil {
			return nil, nil
		}
		value, err := parse(ctx, raw)
		return &value, err
	}
}

// Slice returns the parser of a list. A single value counts as a list of one.
func Slice[T any](parse Parser[T]) Parser[[]T] {
	return func(ctx context.Context, raw any) (_ []T, err error) {
		if raw == nil {
			return nil, nil
		}
		elements := graphql.CoerceList(raw)
		values := make([]T, len(elements))
		for i, element := range elements {
			values[i], err = parse(graphql.WithPathContext(ctx, graphql.NewPathWithIndex(i)), element)
			if err != nil {
				return nil, err
			}
		}
		return values, nil
	}
}

// WithDefaults returns an input object's fields. It may overwrite defaults, which may be nil.
func WithDefaults(raw any, defaults map[string]any) map[string]any {
	given, _ := raw.(map[string]any)
	if defaults == nil {
		return given
	}
	maps.Copy(defaults, given)
	return defaults
}

// Set parses one field of an input object into its destination.
func Set[T any](ctx context.Context, object map[string]any, name string, to *T, parse Parser[T]) (err error) {
	raw := object[name]
	if raw != nil {
		ctx = graphql.WithPathContext(ctx, graphql.NewPathWithField(name))
	}
	*to, err = parse(ctx, raw)
	return err
}
