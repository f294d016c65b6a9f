package main

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"strings"

	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"
)

// binder matches GraphQL fields with the fields of Kubernetes' Go types. Its
// exported fields are what the fields.go template prints.
type binder struct {
	Imports   imports
	Enums     []string
	Nested    []structType
	Accessors []accessor

	schema *schema
	hand   *handwritten
	// sources holds the Go type that each nested type reads.
	sources map[string]reflect.Type
	// paths holds the JSON path that each accessor copies from, by "Type.field".
	paths map[string]string
	errs  []error
}

type accessor struct{ Type, Name, Result, Value string }

// value is a Go expression while it is being built.
type value struct {
	expr string
	typ  reflect.Type
	// owner is the expression for the resource that holds the value.
	owner string
	// absent is set behind a pointer, where a zero may stand for no value.
	absent bool
}

// commonPaths has the fields that one hand-written method copies for all kinds, with their JSON paths.
var commonPaths = map[string]string{
	"annotations":       "metadata.annotations",
	"deletionTimestamp": "metadata.deletionTimestamp",
	"finalizers":        "metadata.finalizers",
	"generation":        "metadata.generation",
	"conditions":        "status.conditions",
}

func bind(s *schema, hand *handwritten, paths map[string]string) (*binder, error) {
	b := &binder{Imports: imports{}, schema: s, hand: hand, paths: paths, sources: map[string]reflect.Type{}}
	for _, k := range s.kinds {
		for name, path := range commonPaths {
			paths[k.Type+"."+name] = path
		}
		b.bindFields(s.definition(k.Type), value{expr: "m.src()", typ: k.goType(), owner: "&m.resource"})
	}
	return b, errors.Join(b.errs...)
}

func (b *binder) bindFields(def *ast.Definition, root value) {
	for _, field := range def.Fields {
		if b.hand.has(def.Name, field.Name) {
			continue
		}
		steps, err := sourcePath(field, root.typ)
		var expr string
		if err == nil {
			expr, err = b.walk(root, steps, field.Type)
		}
		if err != nil {
			b.errs = append(b.errs, fmt.Errorf("%s.%s: %w", def.Name, field.Name, err))
			continue
		}
		b.paths[def.Name+"."+field.Name] = strings.Join(steps, ".")
		b.Accessors = append(b.Accessors, accessor{def.Name, templates.ToGo(field.Name), b.goType(field.Type), expr})
	}
}

// sourcePath returns the JSON names that lead to a field's value.
func sourcePath(field *ast.FieldDefinition, in reflect.Type) ([]string, error) {
	if from := directiveArgument(field.Directives, "from", "path"); from != "" {
		return strings.Split(from, "."), nil
	}
	var found []string
	if _, ok := jsonField(in, field.Name); ok {
		found = append(found, field.Name)
	}
	for _, name := range []string{"spec", "status", "metadata"} {
		if part, ok := jsonField(in, name); ok {
			if _, ok := jsonField(part.Type, field.Name); ok {
				found = append(found, name+"."+field.Name)
			}
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%s has no such field: add @from, or a method in %s", in, modelDir)
	case 1:
		return strings.Split(found[0], "."), nil
	default:
		return nil, fmt.Errorf("it could be %s: choose with @from", strings.Join(found, " or "))
	}
}

// jsonField finds a struct's field by its JSON name, in inlined structs too.
func jsonField(in reflect.Type, name string) (reflect.StructField, bool) {
	if in.Kind() != reflect.Struct {
		return reflect.StructField{}, false
	}
	for field := range in.Fields() {
		tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if tagged == name {
			return field, true
		}
		if tagged == "" && field.Anonymous {
			if inner, ok := jsonField(field.Type, name); ok {
				inner.Name = field.Name + "." + inner.Name
				return inner, true
			}
		}
	}
	return reflect.StructField{}, false
}

// walk returns the expression that follows steps from v, and converts what it finds.
func (b *binder) walk(v value, steps []string, to *ast.Type) (string, error) {
	switch {
	case v.typ.Kind() == reflect.Slice:
		return b.walkSlice(v, steps, to)
	case len(steps) == 0:
		return b.convert(v, to)
	case v.typ.Kind() == reflect.Pointer:
		v.expr, v.typ, v.absent = "orZero("+v.expr+")", v.typ.Elem(), true
	}
	field, ok := jsonField(v.typ, steps[0])
	if !ok {
		return "", fmt.Errorf("%s has no field %s", v.typ, steps[0])
	}
	v.expr, v.typ = v.expr+"."+field.Name, field.Type
	return b.walk(v, steps[1:], to)
}

func (b *binder) walkSlice(v value, steps []string, to *ast.Type) (string, error) {
	if to.Elem == nil || !to.NonNull || !to.Elem.NonNull {
		return "", fmt.Errorf("%s needs a type of the form [T!]!, not %s", v.typ, to)
	}
	item, err := b.walk(value{expr: "(*v)", typ: v.typ.Elem(), owner: v.owner}, steps, to.Elem)
	item = strings.NewReplacer("&(*v).", "&v.", "&(*v)", "v", "(*v).", "v.", "((*v))", "(*v)").Replace(item)
	return fmt.Sprintf("each(%s, func(v *%s) %s { return %s })", v.expr, b.Imports.name(v.typ.Elem()), b.goType(to.Elem), item), err
}

// nest returns the expression for an object type's model, and binds that type at its first use.
func (b *binder) nest(def *ast.Definition, v value) (string, error) {
	source, expr := v.typ, v.expr
	switch source.Kind() {
	case reflect.Pointer:
		source = source.Elem()
	case reflect.Struct:
		expr = "&" + expr
	}
	expr = fmt.Sprintf("new%s(%s, %s)", def.Name, v.owner, expr)
	switch known := b.sources[def.Name]; {
	case b.hand.types[def.Name] || known == source:
	case known != nil:
		return "", fmt.Errorf("%s is already bound to %s, so it cannot be bound to %s", def.Name, known, source)
	case source.Kind() != reflect.Struct:
		return "", fmt.Errorf("%s is not a struct, so it cannot be bound to %s", source, def.Name)
	default:
		b.sources[def.Name] = source
		b.Nested = append(b.Nested, structType{Name: def.Name, Source: b.Imports.name(source)})
		b.bindFields(def, value{expr: "m.src", typ: source, owner: "m.of"})
	}
	return expr, nil
}

// imports maps the import paths of a generated file to their names.
type imports map[string]string

// name returns how the file spells a type, and imports its package.
func (i imports) name(t reflect.Type) string {
	if t.PkgPath() == "" {
		return t.String()
	}
	dir, name := path.Split(t.PkgPath())
	if strings.HasPrefix(t.PkgPath(), "k8s.io/api/") || strings.Contains(dir, "/apis/") {
		name = path.Base(dir) + name
	}
	i[t.PkgPath()] = name
	return name + "." + t.Name()
}
