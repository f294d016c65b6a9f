package main

import (
	"errors"
	"fmt"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/vektah/gqlparser/v2/ast"
)

const module = "github.com/fleetgraph/fleetgraph/"

// writers gives, for a marshaler, the call to package direct that writes the
// same without allocating. Any other scalar goes through its marshaler.
var writers = map[string]string{
	"graphql.MarshalString":  stringWriter,
	"graphql.MarshalID":      stringWriter,
	"model.MarshalHealth":    stringWriter,
	"model.MarshalRelation":  stringWriter,
	"graphql.MarshalInt":     "r.Int(int64(%s))",
	"graphql.MarshalInt32":   "r.Int(int64(%s))",
	"graphql.MarshalInt64":   "r.Int(int64(%s))",
	"graphql.MarshalBoolean": "r.Bool(bool(%s))",
	"graphql.MarshalTime":    "r.Time(%s)",
	"model.MarshalFloat":     "r.Float(float64(%s))",
	"model.MarshalStringMap": "r.StringMap(%s)",
	"model.MarshalJSON":      "r.JSON(%s)",
}

const stringWriter = "r.String(string(%s))"

// tablesFile is the gqlgen plugin that writes the direct executor's tables
// from gqlgen's bindings, and what its templates print.
type tablesFile struct {
	Imports       imports
	Types         []table
	WithArguments []*codegen.Field
}

type table struct {
	Name, Go, Model  string
	Methods, Members []string
	// Cases holds the code of each field, the methods first.
	Cases []string
}

func (*tablesFile) Name() string { return "tables" }

func (t *tablesFile) GenerateCode(data *codegen.Data) error {
	t.Imports = imports{module + "graph/direct": "direct", module + generatedDir: "generated"}
	for _, object := range data.Objects {
		if !object.IsReserved() && object.Definition != data.Schema.Mutation {
			t.add(object)
		}
	}
	save := func(dir, name string) error {
		text, err := renderGo(name+".go", t)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name+generatedSuffix), text, 0o644)
	}
	return errors.Join(save(tablesDir, "tables"), save(generatedDir, "arguments"))
}

func (t *tablesFile) add(object *codegen.Object) {
	entry := table{Name: object.Name, Go: "generated." + object.Name + "Resolver", Model: "resolvers." + object.Name + "()"}
	if !object.Root {
		entry.Go = t.typeName(object.Reference())
		entry.Model = "(" + entry.Go + ")(nil)"
	}
	var memberCases []string
	for _, field := range object.Fields {
		code := t.fieldCode(field)
		switch {
		case code == "":
			continue
		case field.IsResolver || field.IsMethod():
			entry.Methods, entry.Cases = append(entry.Methods, field.Name), append(entry.Cases, code)
		default:
			entry.Members, memberCases = append(entry.Members, field.Name), append(memberCases, code)
		}
		if len(field.Args) > 0 {
			t.WithArguments = append(t.WithArguments, field)
		}
	}
	entry.Cases = append(entry.Cases, memberCases...)
	t.Types = append(t.Types, entry)
}

// fieldCode returns the statements that resolve and write a field, or nothing if it is left to gqlgen.
func (t *tablesFile) fieldCode(field *codegen.Field) string {
	// A model's method takes a context in order to wait, and so needs gqlgen's goroutine.
	if field.IsReserved() || field.MethodHasContext && !field.IsResolver || field.HasDirectives() ||
		field.VOkFunc || field.HasHaser || field.IsMap() || field.TypeReference.IsRoot || len(field.Args) != len(field.Arguments) {
		return ""
	}
	write := t.writeCode(field)
	switch {
	case write == "":
		return ""
	case !field.IsResolver && !field.IsMethod():
		return fmt.Sprintf("v := m.%s\nreturn %s", field.GoFieldName, write)
	case field.NoErr && !field.IsResolver:
		return fmt.Sprintf("v := %s\nreturn %s", t.call(field), write)
	case strings.Contains(write, "||"):
		write = "(" + write + ")"
	}
	return fmt.Sprintf("v, err := %s\nreturn r.OK(err) && %s", t.call(field), write)
}

func (t *tablesFile) call(field *codegen.Field) string {
	var args []string
	if field.IsResolver {
		args = append(args, "r.Context()")
	}
	for _, arg := range field.Args {
		code := fmt.Sprintf("a[%d]", slices.IndexFunc(field.Arguments, func(a *ast.ArgumentDefinition) bool { return a.Name == arg.Name }))
		if !types.IsInterface(arg.TypeReference.GO) {
			code += ".(" + t.typeName(arg.TypeReference.GO) + ")"
		}
		args = append(args, code)
	}
	return "m." + field.GoFieldName + "(" + strings.Join(args, ", ") + ")"
}

// writeCode returns the expression that writes a field's value v, or nothing for a shape that has no writer.
func (t *tablesFile) writeCode(field *codegen.Field) string {
	ref := field.TypeReference
	switch list := ref.GQL.Elem != nil; {
	case ref.IsPtrToSlice() || ref.IsPtrToIntf() || ref.IsPtrToPtr() || list && (!ref.IsSlice() || ref.GQL.Elem.Elem != nil):
		return ""
	case field.Object.Stream && (list || ref.Definition.IsLeafType()):
		return ""
	case field.Object.Stream:
		return "direct.Receive(r, v)"
	case ref.Definition.IsLeafType():
		return t.leafCode(ref)
	case list:
		return "r.List(v)"
	case ref.IsNilable():
		return "r.Object(v)"
	default:
		return "r.Object(&v)"
	}
}

func (t *tablesFile) leafCode(ref *config.TypeReference) string {
	if ref.Marshaler == nil || ref.IsContext || ref.HasEnumValues() {
		return ""
	}
	writer := writers[ref.Marshaler.Pkg().Name()+"."+ref.Marshaler.Name()]
	if ref.GQL.Elem != nil {
		if writer != stringWriter || ref.Elem().IsNilable() {
			return ""
		}
		return "direct.Strings(r, v)"
	}
	if writer == "" {
		if ref.CastType != nil || ref.IsTargetNilable() {
			return ""
		}
		writer = "r.Marshaled(%[1]s, " + t.qualifier(ref.Marshaler.Pkg()) + "." + ref.Marshaler.Name() + "(%[1]s))"
	}
	value := "v"
	if ref.IsPtr() {
		value = "*v"
	}
	switch write := fmt.Sprintf(writer, value); {
	case !ref.IsNilable() || types.IsInterface(ref.GO):
		return write
	case ref.GQL.NonNull:
		return "v == nil && r.Absent() || v != nil && " + write
	default:
		return "v != nil && " + write
	}
}

func (t *tablesFile) typeName(typ types.Type) string { return types.TypeString(typ, t.qualifier) }

// qualifier imports a package, and returns its name there.
func (t *tablesFile) qualifier(pkg *types.Package) string {
	name := pkg.Name()
	if strings.HasPrefix(pkg.Path(), "k8s.io/") { // Many of these are called v1.
		name = path.Base(path.Dir(pkg.Path())) + name
	}
	t.Imports[pkg.Path()] = name
	return name
}
