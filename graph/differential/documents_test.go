//go:build !quick

package differential

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// author writes one random, valid document.
type author struct {
	*rand.Rand
	schema    *ast.Schema
	fragments []string
	declared  []string
	variables map[string]any
	// serial makes aliases, and objectsLeft counts down the fields that hold objects.
	serial, objectsLeft int
}

type request struct {
	query     string
	variables map[string]any
}

// randomRequest returns an operation with so many root fields.
func randomRequest(schema *ast.Schema, seed int, root *ast.Definition, fields int) request {
	a := &author{Rand: rand.New(rand.NewPCG(uint64(testseed.Vary(seed)), 0)), schema: schema, variables: map[string]any{}, objectsLeft: 25}
	roots := slices.DeleteFunc(slices.Clone(root.Fields), isIntrospection)
	var body string
	for i := range fields {
		field := roots[(seed+i*7)%len(roots)]
		body += a.alias() + field.Name + a.arguments(field) + a.under(field, 6)
	}
	head := strings.ToLower(root.Name)
	if a.declared != nil {
		head += "(" + strings.Join(a.declared, ", ") + ")"
	}
	return request{head + " {\n" + body + "}\n" + strings.Join(a.fragments, "\n"), a.variables}
}

// isIntrospection picks the fields that are left out, since random selections of them would be huge.
func isIntrospection(f *ast.FieldDefinition) bool { return strings.HasPrefix(f.Name, "__") }

func (a *author) oneIn(n int) bool { return a.IntN(n) == 0 }

func choose[T any](a *author, values ...T) T { return values[a.IntN(len(values))] }

func (a *author) alias() string {
	a.serial++
	return fmt.Sprintf("a%d: ", a.serial)
}

func (a *author) under(field *ast.FieldDefinition, depth int) string {
	if t := a.schema.Types[field.Type.Name()]; !t.IsLeafType() {
		return a.selections(t, depth-1, false)
	}
	return "\n"
}

// selections writes a selection set. Where it is narrowed to one of several
// types, fields of one name could conflict, and so they have aliases.
func (a *author) selections(t *ast.Definition, depth int, narrowed bool) string {
	var text string
	everyLeaf := a.oneIn(2)
	for _, i := range a.Perm(len(t.Fields)) {
		field := t.Fields[i]
		switch leaf := a.schema.Types[field.Type.Name()].IsLeafType(); {
		case isIntrospection(field):
		case leaf && (everyLeaf || a.oneIn(4)):
			text += a.field(field, depth, narrowed)
		case !leaf && (field.Name == "items" || field.Name == "changes" || field.Name == "object" && depth > 0):
			text += a.field(field, depth, narrowed)
		case !leaf && depth > 0 && a.objectsLeft > 0 && a.oneIn(3):
			a.objectsLeft--
			text += a.field(field, depth, narrowed)
		}
	}
	if text == "" || a.oneIn(4) {
		text += choose(a, "", a.alias()) + "__typename "
	}
	for range 3 {
		if depth >= 0 && (t.IsAbstractType() && !narrowed || a.oneIn(12)) {
			text += a.fragment(t, depth, narrowed)
		}
	}
	return " { " + text + "}\n"
}

func (a *author) field(field *ast.FieldDefinition, depth int, narrowed bool) string {
	head := field.Name + a.arguments(field)
	if narrowed || len(field.Arguments) > 0 || a.oneIn(5) {
		head = a.alias() + head
	}
	text := head + a.directive() + a.under(field, depth)
	if a.oneIn(15) { // The two are merged.
		text += head + a.directive() + a.under(field, min(depth, 1))
	}
	return text
}

func (a *author) fragment(t *ast.Definition, depth int, narrowed bool) string {
	if a.oneIn(8) {
		return "..." + a.directive() + a.selections(t, depth-1, narrowed)
	}
	on := choose(a, a.schema.GetPossibleTypes(t)...)
	if interfaces := a.schema.GetImplements(on); len(interfaces) > 0 && on.Kind == ast.Object && a.oneIn(3) {
		on = choose(a, interfaces...)
	}
	body := a.selections(on, depth-1, narrowed || on != t)
	if a.oneIn(2) {
		return "... on " + on.Name + a.directive() + body
	}
	name := fmt.Sprint("F", len(a.fragments))
	a.fragments = append(a.fragments, "fragment "+name+" on "+on.Name+body)
	return "..." + name + a.directive() + " " + choose(a, "", "..."+name+" ")
}

func (a *author) directive() string {
	if !a.oneIn(12) {
		return ""
	}
	return choose(a, " @skip", " @include") + "(if: " + a.spell(ast.NonNullNamedType("Boolean", nil), a.oneIn(2)) + ")"
}

func (a *author) arguments(field *ast.FieldDefinition) string {
	var given []string
	for _, argument := range field.Arguments {
		if argument.Type.NonNull && argument.DefaultValue == nil || a.oneIn(max(2, 3*len(field.Arguments)-3)) {
			given = append(given, argument.Name+": "+a.spell(argument.Type, a.value(argument.Name, argument.Type)))
		}
	}
	if given == nil {
		return ""
	}
	return "(" + strings.Join(given, ", ") + ")"
}

// enumValue is written without quotes.
type enumValue string

var webPod = view.Ref{Cluster: "east", Kind: kinds.Pod.GroupKind, Key: cache.Key{Namespace: "shop", Name: "web-1-a"}}

// texts holds good values for the strings of each name. A bad one is given now and then.
var texts = map[string][]string{
	"cluster": {"east", "west"}, "clusters": {"east", "west", "lost"}, "namespace": {"shop"}, "namespaces": {"shop"},
	"name": {"web", "web", "web-1-a", "shop", "n1", "east", "prod", "cpu"}, "names": {"web", "odd"}, "resourceGroups": {"prod"},
	"kind": {"Pod", "Deployment", "Widget", "Rollout"}, "group": {"", "apps", "example.com", "argoproj.io"},
	"path": {".metadata", ".metadata.annotations", ".spec.none"}, "text": {"web", "a"}, "search": {"e"}, "key": {"a"}, "verb": {"get"},
	"labelSelector": {"a=1", "!a"}, "clusterSelector": {"name=west"}, "selector": {"name"}, "cel": {"true"}, "range": {"1h"}, "step": {"5m"},
	"sinceTime": {"2026-01-02T03:04:05Z"},
	"id":        {webPod.ID()}, "ids": {webPod.ID(), view.Ref{Cluster: "west", Kind: view.ClusterKind.GroupKind}.ID()}, "fullName": {webPod.FullName()},
}

func (a *author) value(name string, t *ast.Type) any { return a.valueAt(0, name, t) }

// maxInputDepth bounds input objects that hold others, as filters do.
const maxInputDepth = 2

func (a *author) valueAt(depth int, name string, t *ast.Type) any {
	if !t.NonNull && a.oneIn(10) {
		return nil
	}
	if t.Elem != nil {
		list := make([]any, choose(a, 1, 2, 2, 3, 0, 100))
		for i := range list {
			list[i] = a.valueAt(depth, name, t.Elem)
		}
		return list
	}
	switch definition := a.schema.Types[t.Name()]; {
	case definition.Kind == ast.Enum:
		return enumValue(choose(a, definition.EnumValues...).Name)
	case definition.Kind == ast.InputObject:
		object := map[string]any{}
		for _, field := range definition.Fields {
			if field.Type.NonNull && field.DefaultValue == nil || depth < maxInputDepth && a.oneIn(len(definition.Fields)) {
				object[field.Name] = a.valueAt(depth+1, field.Name, field.Type)
			}
		}
		return object
	case t.Name() == "Boolean":
		return a.oneIn(2)
	case t.Name() == "Int":
		return choose(a, 1, 2, 2, 3, 0, -1, 1<<20)
	case t.Name() == "Float":
		return choose(a, 50, 0, 101)
	case t.Name() == "Long":
		return choose(a, 1, 1<<40)
	case t.Name() == "StringMap" && !a.oneIn(8):
		return map[string]any{"a": awkward}
	case texts[name] == nil || a.oneIn(8):
		return awkward
	default:
		return choose(a, texts[name]...)
	}
}

// spell writes a value as a literal, a variable, or a variable's default.
func (a *author) spell(t *ast.Type, value any) string {
	name := fmt.Sprint("v", len(a.declared))
	switch a.IntN(6) {
	case 0, 1:
		decoder := json.NewDecoder(strings.NewReader(encode(value)))
		decoder.UseNumber()
		var decoded any
		if err := decoder.Decode(&decoded); err != nil {
			panic(err)
		}
		a.declared, a.variables[name] = append(a.declared, "$"+name+": "+t.String()), decoded
	case 2:
		a.declared = append(a.declared, "$"+name+": "+t.String()+" = "+literal(value))
	default:
		return literal(value)
	}
	return "$" + name
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func literal(value any) string {
	var parts []string
	switch value := value.(type) {
	case enumValue:
		return string(value)
	case []any:
		for _, element := range value {
			parts = append(parts, literal(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for name, field := range value {
			parts = append(parts, name+": "+literal(field))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return encode(value)
	}
}
