// Package generated holds the served schema and its table of fields. Every file but this one is written by graph/generate.
package generated

import (
	"embed"

	"github.com/vektah/gqlparser/v2/ast"
)

//go:embed *.graphqls
var files embed.FS

// Sources returns the files of the served schema.
func Sources() (sources []*ast.Source) {
	// Reading what is embedded cannot fail.
	entries, _ := files.ReadDir(".")
	for _, entry := range entries {
		text, _ := files.ReadFile(entry.Name())
		sources = append(sources, &ast.Source{Name: entry.Name(), Input: string(text)})
	}
	return sources
}
