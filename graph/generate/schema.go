package main

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"
)

const sdlSuffix = ".graphqls"

// schema is the hand-written SDL while it is being expanded.
type schema struct {
	doc   *ast.SchemaDocument
	kinds []kindType
	// connections and streams name the item types of the derived Connection and Changes types.
	connections, streams []string
}

func (s *schema) definition(name string) *ast.Definition { return s.doc.Definitions.ForName(name) }

// mergeExtensions folds each `extend` into the definition that it extends.
func (s *schema) mergeExtensions() error {
	for _, extension := range s.doc.Extensions {
		def := s.definition(extension.Name)
		if def == nil {
			return fmt.Errorf("%s extends %s, which is not defined", extension.Position.Src.Name, extension.Name)
		}
		def.Interfaces = append(def.Interfaces, extension.Interfaces...)
		def.Fields = append(def.Fields, extension.Fields...)
		def.EnumValues = append(def.EnumValues, extension.EnumValues...)
		def.Types = append(def.Types, extension.Types...)
	}
	s.doc.Extensions = nil
	return nil
}

// inherit gives def the interfaces and fields of its interfaces, before its own.
func (s *schema) inherit(def *ast.Definition) error {
	var fields ast.FieldList
	for _, name := range slices.Clone(def.Interfaces) {
		parent := s.definition(name)
		if parent == nil || parent == def {
			return fmt.Errorf("%s cannot implement %s", def.Name, name)
		}
		if err := s.inherit(parent); err != nil {
			return err
		}
		def.Interfaces = appendNew(def.Interfaces, parent.Interfaces...)
		for _, inherited := range parent.Fields {
			if fields.ForName(inherited.Name) != nil {
				continue
			}
			field := def.Fields.ForName(inherited.Name)
			if field == nil {
				field = new(*inherited)
				field.Arguments = slices.Clone(field.Arguments)
			} else if field.Description == "" {
				field.Description = inherited.Description
			}
			fields = append(fields, field)
		}
	}
	def.Fields = appendNew(fields, def.Fields...)
	return nil
}

func appendNew[S ~[]E, E comparable](list S, items ...E) S {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// directiveArgument returns a source-only directive's string argument, or "".
func directiveArgument(directives ast.DirectiveList, directive, argument string) string {
	if d := directives.ForName(directive); d != nil {
		if arg := d.Arguments.ForName(argument); arg != nil {
			return arg.Value.Raw
		}
	}
	return ""
}

func withoutSourceOnly(directives ast.DirectiveList) ast.DirectiveList {
	return slices.DeleteFunc(slices.Clone(directives), func(d *ast.Directive) bool { return d.Name == "from" || d.Name == "kind" })
}

// served strips the source-only directives, and returns the SDL by file name.
func (s *schema) served() map[string][]byte {
	docs := map[string]*ast.SchemaDocument{}
	docOf := func(position *ast.Position) *ast.SchemaDocument {
		name := filepath.Base(position.Src.Name)
		if docs[name] == nil {
			docs[name] = &ast.SchemaDocument{}
		}
		return docs[name]
	}
	for _, directive := range s.doc.Directives {
		doc := docOf(directive.Position)
		doc.Directives = append(doc.Directives, directive)
	}
	for _, def := range s.doc.Definitions {
		def.Directives = withoutSourceOnly(def.Directives)
		for _, field := range def.Fields {
			field.Directives = withoutSourceOnly(field.Directives)
		}
		doc := docOf(def.Position)
		doc.Definitions = append(doc.Definitions, def)
	}
	files := map[string][]byte{}
	for name, doc := range docs {
		text := bytes.NewBufferString("# " + notice + "\n\n")
		formatter.NewFormatter(text, formatter.WithIndent("  ")).FormatSchemaDocument(doc)
		files[name] = text.Bytes()
	}
	return files
}

// add renders one of the SDL templates into the file that defines beside.
// It does not replace a definition or a field that the schema already has.
func (s *schema) add(template string, data any, beside *ast.Definition) error {
	text, err := render(template, data)
	if err != nil {
		return err
	}
	doc, err := parser.ParseSchema(&ast.Source{Name: beside.Position.Src.Name, Input: string(text)})
	if err != nil {
		return errors.Join(fmt.Errorf("template %s for %s", template, beside.Name), err)
	}
	for _, derived := range doc.Definitions {
		def := s.definition(derived.Name)
		if def == nil {
			s.doc.Definitions = append(s.doc.Definitions, derived)
			continue
		}
		for _, field := range derived.Fields {
			if def.Fields.ForName(field.Name) == nil {
				def.Fields = append(def.Fields, field)
			}
		}
	}
	return nil
}
