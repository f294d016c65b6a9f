package main

import (
	"errors"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Paths are relative to the module's root.
const (
	modelDir     = "graph/model"
	generatedDir = "graph/generated"
	resolversDir = "resolvers"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	// This changes to the directory of gqlgen.yml, which is the module's root.
	cfg, err := config.LoadConfigFromDefaultLocations()
	if err != nil {
		return err
	}
	paths := map[string]string{}
	err = api.Generate(cfg, api.NoPlugins(), api.AddPlugin(expandPlugin{cfg, paths}), api.AddPlugin(tablePlugin{paths}))
	if errors.Is(err, errTableWritten) {
		return nil
	}
	return err
}

// expandPlugin replaces the schema's sources with the served schema, and writes
// the models and resolvers that follow from it, before gqlgen loads either.
type expandPlugin struct {
	cfg *config.Config
	// paths receives the JSON path that each generated accessor copies from.
	paths map[string]string
}

func (expandPlugin) Name() string { return "expand" }

// InjectSourcesEarly implements gqlgen's plugin.EarlySourcesInjector.
func (p expandPlugin) InjectSourcesEarly() (served []*ast.Source, _ error) {
	s, err := expand(p.cfg.Sources, kinds.BuiltIn())
	if err != nil {
		return nil, err
	}
	hand, err := readHandwritten(modelDir)
	if err != nil {
		return nil, err
	}
	for name := range p.cfg.Models {
		hand.declare(name)
	}
	files, err := emit(s, hand, p.paths)
	if err != nil {
		return nil, err
	}
	sdl := s.served()
	for _, name := range slices.Sorted(maps.Keys(sdl)) {
		path := filepath.Join(generatedDir, name)
		files[path] = sdl[name]
		served = append(served, &ast.Source{Name: path, Input: string(sdl[name])})
	}
	p.cfg.Sources = nil // They are not a valid schema until they are expanded.
	return served, write(files)
}

// write saves the files, and removes served schema files whose source is gone.
func write(files map[string][]byte) error {
	old, err := filepath.Glob(filepath.Join(generatedDir, "*"+sdlSuffix))
	if err != nil {
		return err
	}
	var errs []error
	for _, path := range old {
		if files[path] == nil {
			errs = append(errs, os.Remove(path))
		}
	}
	for path, text := range files {
		errs = append(errs, os.WriteFile(path, text, 0o644))
	}
	return errors.Join(errs...)
}
