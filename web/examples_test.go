package web

import (
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"

	"github.com/fleetgraph/fleetgraph/resolvers"
)

func TestExamplesAreValid(t *testing.T) {
	queries, err := examples(embedded)
	if err != nil {
		t.Fatal(err)
	}
	if len(queries) == 0 || !strings.Contains(queries[0], "query TopMemory") {
		t.Fatalf("GraphiQL must open on TopMemory; got %q", queries)
	}
	schema := resolvers.NewSchema(resolvers.Options{}).Schema()
	for _, query := range queries {
		if _, errs := gqlparser.LoadQueryWithRules(schema, query, nil); len(errs) > 0 {
			t.Errorf("%v\n%s", errs, query)
		}
	}
}
