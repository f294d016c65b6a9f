package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// conversions holds every allowed way from a Go type to a scalar, as a format
// for the Go expression. The functions are in graph/model/convert.go.
var conversions = map[[2]string]string{
	{"string", "String!"}:               "string(%s)",
	{"string", "String"}:                "optional(string(%s))",
	{"*string", "String"}:               "optional(string(*orZero(%s)))",
	{"bool", "Boolean!"}:                "%s",
	{"*bool", "Boolean!"}:               "*orZero(%s)",
	{"*bool", "Boolean"}:                "%s",
	{"int32", "Int!"}:                   "%s",
	{"int32", "Int"}:                    "optional(%s)",
	{"*int32", "Int"}:                   "%s",
	{"int64", "Long!"}:                  "%s",
	{"int64", "Long"}:                   "optional(%s)",
	{"*int64", "Long"}:                  "%s",
	{"time", "Time"}:                    "timestamp(%s.Time)",
	{"*time", "Time"}:                   "timestamp(orZero(%s).Time)",
	{"intstr", "IntOrString!"}:          "%s",
	{"*intstr", "IntOrString"}:          "%s",
	{"map[string]string", "StringMap!"}: "stringMap(%s)",
}

// classOf names a Go type as conversions does.
func classOf(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return "*" + classOf(t.Elem())
	case t == reflect.TypeFor[metav1.Time]() || t == reflect.TypeFor[metav1.MicroTime]():
		return "time"
	case t == reflect.TypeFor[intstr.IntOrString]():
		return "intstr"
	case t.Kind() == reflect.String:
		return "string"
	default:
		return t.String()
	}
}

// convert returns the expression that turns v into the Go value of a GraphQL type.
func (b *binder) convert(v value, to *ast.Type) (string, error) {
	def := b.schema.definition(to.NamedType)
	switch pointer := v.typ.Kind() == reflect.Pointer; {
	case to.NonNull && to.NamedType != "Boolean" && (v.absent || pointer):
		return "", fmt.Errorf("its %s may be absent, so it cannot be %s", v.typ, to)
	case def != nil && def.Kind == ast.Object && (pointer || !v.absent):
		return b.nest(def, v)
	case def != nil && def.Kind == ast.Enum && !to.NonNull && classOf(v.typ) == "string":
		b.Enums = appendNew(b.Enums, def.Name)
		values := make([]string, len(def.EnumValues))
		for i, value := range def.EnumValues {
			values[i] = fmt.Sprintf("%q", value.Name)
		}
		return fmt.Sprintf("enum[%s](string(%s), %s)", def.Name, v.expr, strings.Join(values, ", ")), nil
	}
	format, ok := conversions[[2]string{classOf(v.typ), to.String()}]
	if !ok {
		return "", fmt.Errorf("%s cannot be a %s", v.typ, to)
	}
	return fmt.Sprintf(format, v.expr), nil
}

var scalarTypes = map[string]string{
	"String": "string", "Boolean": "bool", "Int": "int32", "Long": "int64", "Time": "time.Time", "StringMap": "map[string]string",
}

// goType returns the Go type that convert yields for a GraphQL type.
func (b *binder) goType(t *ast.Type) string {
	if t.Elem != nil {
		return "[]" + b.goType(t.Elem)
	}
	name, scalar := scalarTypes[t.NamedType]
	if t.NamedType == "IntOrString" {
		name, scalar = b.Imports.name(reflect.TypeFor[intstr.IntOrString]()), true
	}
	switch {
	case !scalar:
		return "*" + t.NamedType
	case t.NonNull:
		return name
	default:
		return "*" + name
	}
}
