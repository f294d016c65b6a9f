package main

import (
	_ "embed"
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"
)

//go:embed table.gotpl
var tableTemplate string

// constructors maps the name of a scalar's marshaler to the fields.Value that is
// written the same way. Any other scalar goes through its marshaler, which allocates.
var constructors = map[string]string{
	"MarshalString":      "fields.String(string(%s))",
	"MarshalID":          "fields.String(string(%s))",
	"MarshalHealth":      "fields.String(string(%s))",
	"MarshalRelation":    "fields.String(string(%s))",
	"MarshalInt":         "fields.Int(int64(%s))",
	"MarshalInt32":       "fields.Int(int64(%s))",
	"MarshalInt64":       "fields.Int(int64(%s))",
	"MarshalFloat":       "fields.Float(float64(%s))",
	"MarshalBoolean":     "fields.Bool(bool(%s))",
	"MarshalTime":        "fields.Time(&%s)",
	"MarshalStringMap":   "fields.StringMap(%s)",
	"MarshalJSON":        "fields.JSON(%s)",
	"MarshalIntOrString": "fields.JSON(%s)",
}

// errTableWritten ends gqlgen's run. It has no option to leave out its own executor, which it would write next.
var errTableWritten = errors.New("the table is written")

// tablePlugin writes the table of fields from gqlgen's bindings.
type tablePlugin struct {
	// paths holds the JSON path that each generated accessor copies from, by "Type.field".
	paths map[string]string
}

func (tablePlugin) Name() string { return "table" }

// GenerateCode implements gqlgen's plugin.CodeGenerator.
func (p tablePlugin) GenerateCode(data *codegen.Data) error {
	var unbound []error
	for _, object := range data.Objects {
		for _, field := range object.Fields {
			// gqlgen falls back to a resolver for a field that it cannot bind, and has logged the cause.
			if field.IsResolver && !object.Root {
				unbound = append(unbound, fmt.Errorf("%s.%s matches no method or member of its model, %s", object.Name, field.Name, object.Type))
			}
		}
	}
	if unbound != nil {
		return errors.Join(unbound...)
	}
	err := templates.Render(templates.Options{
		PackageName: data.Config.Exec.Package,
		Filename:    data.Config.Exec.Filename,
		PackageDoc:  "// " + notice + "\n",
		Template:    tableTemplate,
		Data:        &tableFile{Data: data, paths: p.paths},
		Packages:    data.Config.Packages,
	})
	if err != nil {
		return err
	}
	return errTableWritten
}

// tableFile is what table.gotpl prints. Its exported methods return Go code.
type tableFile struct {
	*codegen.Data
	paths map[string]string
	// ArgumentLists holds the distinct lists of arguments of the entries printed so far.
	ArgumentLists []argumentList
}

type argumentList struct{ Name, Code string }

// Roots returns the types whose fields are resolvers.
func (f *tableFile) Roots() []*codegen.Object {
	return slices.DeleteFunc([]*codegen.Object{f.QueryRoot, f.MutationRoot, f.SubscriptionRoot}, func(o *codegen.Object) bool { return o == nil })
}

// Entry returns a field's fields.Field.
func (f *tableFile) Entry(field *codegen.Field) (string, error) {
	coordinate := field.Object.Name + "." + field.Name
	body, err := readBody(field)
	if err != nil {
		return "", fmt.Errorf("%s: %w", coordinate, err)
	}
	code := fmt.Sprintf("{Name: %q, ", field.Name)
	switch {
	case field.IsResolver:
		code += "Binding: fields.Resolver, "
	case !field.IsMethod():
		code += "Binding: fields.Member, "
	}
	if takesContext(field) {
		code += "Blocks: true, "
	}
	// A list's coverage includes the gaps that its other fields have met.
	if field.Name == "coverage" && (field.Object.Name == "Group" || strings.HasSuffix(field.Object.Name, "Connection")) {
		code += "Last: true, "
	}
	if path := f.paths[coordinate]; path != "" {
		code += fmt.Sprintf("Path: %q, ", path)
	}
	if len(field.Args) > 0 {
		name, err := f.argumentList(field)
		if err != nil {
			return "", fmt.Errorf("%s: %w", coordinate, err)
		}
		code += "Args: " + name + ", "
	}
	return code + "Read: func(ctx context.Context, m any, args []any) (fields.Value, error) {\n" + body + "\n}}", nil
}

func takesContext(field *codegen.Field) bool { return field.IsResolver || field.MethodHasContext }

// readBody returns the statements that read a field from the model m.
func readBody(field *codegen.Field) (string, error) {
	if field.HasDirectives() || field.VOkFunc || field.HasHaser || field.IsMap() || field.TypeReference.IsRoot {
		return "", errors.New("it must be a plain method or member of its model, without runtime directives")
	}
	ref := field.TypeReference
	value, err := valueOf(ref, field.Object.Stream)
	if err != nil {
		return "", err
	}
	code, errName := "v := "+selector(field)+"\n", "nil"
	if field.IsResolver || field.IsMethod() && !field.NoErr {
		code, errName = "v, err := "+selector(field)+"\n", "err"
	}
	if ref.IsPtr() && ref.Definition.IsLeafType() && !field.Object.Stream {
		code += "if v == nil {\nreturn fields.Value{}, " + errName + "\n}\n"
	}
	return code + "return " + value + ", " + errName, nil
}

// selector returns the expression that calls a field's method, or selects its member.
func selector(field *codegen.Field) string {
	receiver := field.Object.Name + "Resolver"
	if !field.Object.Root {
		receiver = goType(field.Object.Reference())
	}
	code := "m.(" + receiver + ")." + field.GoFieldName
	if !field.IsResolver && !field.IsMethod() {
		return code
	}
	var args []string
	if takesContext(field) {
		args = append(args, "ctx")
	}
	for i, arg := range field.Args {
		code := fmt.Sprintf("args[%d]", i)
		if !types.IsInterface(arg.TypeReference.GO) {
			code += ".(" + goType(arg.TypeReference.GO) + ")"
		}
		args = append(args, code)
	}
	return code + "(" + strings.Join(args, ", ") + ")"
}

// valueOf returns the expression that makes a fields.Value of v.
func valueOf(ref *config.TypeReference, stream bool) (string, error) {
	leaf, constructor := ref.Definition.IsLeafType(), ""
	if ref.Marshaler != nil {
		constructor = constructors[ref.Marshaler.Name()]
	}
	scalar := "v"
	if ref.IsPtr() {
		scalar = "*v"
	}
	switch list := ref.GQL.Elem != nil; {
	case unsupported(ref) || leaf && constructor == "" && (list || stream):
		return "", fmt.Errorf("a %s cannot be returned as %s", ref.GO, ref.GQL)
	case stream:
		return "fields.Stream(v)", nil
	case list:
		return "fields.List(v)", nil
	case !leaf && ref.IsNilable():
		return "fields.Object(v)", nil
	case !leaf:
		return "fields.Object(&v)", nil
	case constructor != "":
		return strings.Replace(fmt.Sprintf(constructor, scalar), "&*", "", 1), nil
	case ref.IsMarshaler:
		return "fields.Marshaler(v)", nil
	default:
		return fmt.Sprintf("fields.Marshaler(%s(%s))", templates.Call(ref.Marshaler), scalar), nil
	}
}

// unsupported reports whether gqlgen has bound a type in one of the ways that the table has no code for.
func unsupported(ref *config.TypeReference) bool {
	return ref.IsPtrToSlice() || ref.IsPtrToIntf() || ref.IsPtrToPtr() || ref.IsContext || ref.IsOmittable || ref.HasEnumValues()
}

// argumentList returns the name of the variable with a field's arguments. Fields with the same arguments share one.
func (f *tableFile) argumentList(field *codegen.Field) (string, error) {
	var code strings.Builder
	for _, arg := range field.Args {
		parser, err := f.Parser(arg.TypeReference)
		if err != nil {
			return "", fmt.Errorf("argument %s: %w", arg.Name, err)
		}
		fmt.Fprintf(&code, "fields.Arg(%q, %s),\n", arg.Name, parser)
	}
	for _, list := range f.ArgumentLists {
		if list.Code == code.String() {
			return list.Name, nil
		}
	}
	name := "argsOf" + field.Object.Name + templates.UcFirst(field.Name)
	f.ArgumentLists = append(f.ArgumentLists, argumentList{name, code.String()})
	return name, nil
}

// Parser returns the fields.Parser of an input type.
func (f *tableFile) Parser(ref *config.TypeReference) (string, error) {
	const scalar = "fields.Scalar(func(raw any) (v %[1]s, err error) {\n%[2]s\n})"
	switch {
	case unsupported(ref):
		return "", fmt.Errorf("%s cannot be passed as a %s", ref.GQL, ref.GO)
	case ref.IsSlice():
		parser, err := f.Parser(ref.Elem())
		return "fields.Slice(" + parser + ")", err
	case ref.IsPtr():
		parser, err := f.Parser(ref.Elem())
		return "fields.Pointer(" + parser + ")", err
	case ref.Definition.Kind == ast.InputObject:
		return "parse" + ref.Definition.Name, nil
	case ref.IsMarshaler:
		return fmt.Sprintf(scalar, goType(ref.GO), "err = v.UnmarshalGQL(raw)\nreturn v, err"), nil
	case ref.CastType != nil:
		body := fmt.Sprintf("base, err := %s(raw)\nreturn %s(base), err", templates.Call(ref.Unmarshaler), goType(ref.GO))
		return fmt.Sprintf(scalar, goType(ref.GO), body), nil
	default:
		return "fields.Scalar(" + templates.Call(ref.Unmarshaler) + ")", nil
	}
}

// Defaults returns the map of an input object's default values, or nil.
func (*tableFile) Defaults(input *codegen.Object) string {
	defaults := map[string]any{}
	for _, field := range input.Fields {
		if field.Default != nil {
			defaults[field.Name] = field.Default
		}
	}
	if len(defaults) == 0 {
		return "nil"
	}
	return templates.Dump(defaults)
}

// goType returns how the file being rendered spells a type, and imports its package.
func goType(t types.Type) string { return templates.CurrentImports.LookupType(t) }
