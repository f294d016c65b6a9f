package cli

import (
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

func TestSchemaCommandPrintsSDLThatLoads(t *testing.T) {
	var out strings.Builder
	root := newRootCommand("")
	root.SetOut(&out)
	root.SetArgs([]string{"schema"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	schema, err := gqlparser.LoadSchema(&ast.Source{Input: out.String()})
	if err != nil {
		t.Fatal(err)
	}
	if _, errs := gqlparser.LoadQueryWithRules(schema, "query @live { pods { items { name } } }", nil); len(errs) > 0 {
		t.Error(errs)
	}
}
