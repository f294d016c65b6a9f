package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Paths are relative to the module's root.
const (
	modelDir     = "graph/model"
	generatedDir = "graph/generated"
	tablesDir    = "graph/tables"
	resolversDir = "resolvers"
)

func main() {
	log.SetFlags(0)
	// go generate starts in graph/.
	if err := os.Chdir(".."); err != nil {
		log.Fatal(err)
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	sources, err := readSources()
	if err != nil {
		return err
	}
	s, err := expand(sources, kinds.BuiltIn())
	if err != nil {
		return err
	}
	hand, err := readHandwritten(modelDir)
	if err != nil {
		return err
	}
	cfg, err := config.LoadConfig("gqlgen.yml")
	if err != nil {
		return err
	}
	for name := range cfg.Models {
		hand.declare(name)
	}
	files, err := emit(s, hand)
	if err != nil {
		return err
	}
	for name, text := range s.served() {
		files[filepath.Join(generatedDir, name)] = text
	}
	if err := write(files); err != nil {
		return err
	}
	return runGqlgen()
}

// write saves the files, and removes what came from a source that is gone.
func write(files map[string][]byte) error {
	old, err := filepath.Glob(filepath.Join(generatedDir, "*"+sdlSuffix))
	if err != nil {
		return err
	}
	for _, path := range old {
		if files[path] == nil {
			code := path[:len(path)-len(sdlSuffix)] + generatedSuffix
			if err := errors.Join(os.Remove(path), os.RemoveAll(code)); err != nil {
				return err
			}
		}
	}
	for path, text := range files {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func runGqlgen() error {
	// Loading reads the schema files, which have only now been written.
	cfg, err := config.LoadConfig("gqlgen.yml")
	if err != nil {
		return err
	}
	if err := api.Generate(cfg, api.NoPlugins(), api.AddPlugin(requireBindings{}), api.AddPlugin(&tablesFile{})); err != nil {
		return err
	}
	return replaceListMarshaling()
}

// replaceListMarshaling makes gqlgen's output resolve lists through package lists, for which it has no option.
func replaceListMarshaling() error {
	const (
		call       = "graphql.MarshalSliceConcurrently("
		lastImport = "\t\"github.com/vektah/gqlparser/v2/ast\"\n"
	)
	replacer := strings.NewReplacer(call, "lists.Marshal(", lastImport, "\t\"github.com/fleetgraph/fleetgraph/graph/lists\"\n"+lastImport)
	paths, err := filepath.Glob(filepath.Join(generatedDir, "*.go"))
	if err != nil {
		return err
	}
	replaced := false
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if !bytes.Contains(text, []byte(call)) {
			continue
		}
		if text, err = format.Source([]byte(replacer.Replace(string(text)))); err != nil {
			return err
		}
		if replaced, err = true, os.WriteFile(path, text, 0o644); err != nil {
			return err
		}
	}
	if !replaced {
		return errors.New("gqlgen no longer resolves lists by " + call + "…)")
	}
	return nil
}

// requireBindings stops gqlgen from falling back to a resolver for a field
// that it could not bind. gqlgen has logged the cause by then.
type requireBindings struct{}

func (requireBindings) Name() string { return "require-bindings" }

func (requireBindings) GenerateCode(data *codegen.Data) error {
	var errs []error
	for _, object := range data.Objects {
		for _, field := range object.Fields {
			if field.IsResolver && !object.Root {
				errs = append(errs, fmt.Errorf("%s.%s matches nothing in its model", object.Name, field.Name))
			}
		}
	}
	return errors.Join(errs...)
}
