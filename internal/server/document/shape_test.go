package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

func treeParser() *Parser {
	schema := gqlparser.MustLoadSchema(&ast.Source{Input: `type Query { q: Query, a(n: [Int]): Int, b: Int }`})
	return NewParser(schema, admission.Limits{}.WithDefaults(true), memory.Unlimited)
}

// numbered joins n copies of a format, whose arguments are the copy's number and the next.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"%.0[2]s ", fmt.Sprint(i), fmt.Sprint(i+1))
	}
	return text.String()
}

func chain(n int, body string) string {
	return "{...f0}" + numbered(n, "fragment f%[1]s on Query {"+body+"}") + fmt.Sprintf("fragment f%d on Query {a}", n)
}

// costly holds, for each way of making validation slow, a document of a given size.
var costly = map[string]func(n int) string{
	"same field":     func(n int) string { return "{" + strings.Repeat("a ", n) + "}" },
	"same parent":    func(n int) string { return "{" + strings.Repeat("q{a} ", n) + "}" },
	"conflicts":      func(n int) string { return "{" + numbered(n, "a(n:%[1]s)") + "}" },
	"unknown fields": func(n int) string { return "{" + numbered(n, "x%[1]s") + "}" },
	"fragment chain": func(n int) string { return chain(n, "a ...f%[2]s") },
	"many fragments": func(n int) string {
		return "{" + numbered(n, "...f%[1]s") + "}" + numbered(n, "fragment f%[1]s on Query {a}")
	},
	"inline nesting": func(n int) string { return "{" + strings.Repeat("...{a ", n) + strings.Repeat("}", n+1) },
	"nested value": func(n int) string {
		return "{" + numbered(7, "x%[1]s:a(n:"+strings.Repeat("[", n)+strings.Repeat("]", n)+")") + "}"
	},
	"many operations": func(n int) string {
		return numbered(n, "query o%[1]s {...f}") + "fragment f on Query {" + numbered(n, "x%[1]s:a") + "}"
	},
}

func TestDocumentLimits(t *testing.T) {
	cases := map[string]string{
		introspection.Query: "",
		strings.Repeat("{q", 29) + "{a" + strings.Repeat("}", 30):     "",
		strings.Repeat("{q", 30) + "{a" + strings.Repeat("}", 31):     "LIMIT_EXCEEDED the operation is deeper",
		chain(30, "q{...f%[2]s}"):                                     "LIMIT_EXCEEDED the operation is deeper",
		"{" + numbered(1000, "x%[1]s:a") + "}":                        "",
		"{" + numbered(1001, "x%[1]s:a") + "}":                        "LIMIT_EXCEEDED the operation has more than the limit of 1000 aliases",
		chain(25, "x:q{...f%[2]s} y:q{...f%[2]s}"):                    "LIMIT_EXCEEDED the operation has more than",
		chain(40, "...f%[2]s ...f%[2]s"):                              "",
		"{" + strings.Repeat("x", 256) + ":a}":                        "LIMIT_EXCEEDED a name",
		"{...f} fragment f on Query {q{...f}}":                        "GRAPHQL_VALIDATION_FAILED Cannot spread",
		"{...g}":                                                      "GRAPHQL_VALIDATION_FAILED Unknown fragment",
		"{x:a x:b}":                                                   "GRAPHQL_VALIDATION_FAILED Fields",
		"{__schema{types{fields{type{fields{type{fields{name}}}}}}}}": "LIMIT_EXCEEDED Maximum introspection depth",
	}
	for name, document := range costly {
		if name != "unknown fields" {
			cases[document(900)] = "LIMIT_EXCEEDED the document takes more"
		}
	}
	for text, want := range cases {
		got := ""
		if _, errs := treeParser().Parse(text); errs != nil {
			got = gqlerr.Code(errs[0]) + " " + errs[0].Message
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%.80s: got %q, want %q", text, got, want)
		}
	}
	if _, errs := treeParser().Parse(costly["unknown fields"](900)); len(errs) != maxViolations {
		t.Errorf("%d errors were reported", len(errs))
	}
}

// BenchmarkWorstValidation checks the largest document of each costly sort that the limits let through.
func BenchmarkWorstValidation(b *testing.B) {
	d := treeParser()
	for name, document := range costly {
		size := 0
		for step := 8192; step > 0; step /= 2 {
			if _, errs := d.Parse(document(size + step)); errs == nil || gqlerr.Code(errs[0]) != code.LimitExceeded {
				size += step
			}
		}
		b.Run(fmt.Sprint(name, " ", size), func(b *testing.B) {
			for text := document(size); b.Loop(); {
				_, _ = d.Parse(text)
			}
		})
	}
}

func FuzzDocuments(f *testing.F) {
	f.Add("query A($n: [Int] = [1]) { q { ...f ... on Query @skip(if: true) { x: a(n: $n) } } } fragment f on Query { b }")
	d := treeParser()
	f.Fuzz(func(t *testing.T, text string) {
		doc, errs := d.Parse(text)
		if (doc == nil) == (errs == nil) || errs != nil && gqlerr.Code(errs[0]) == "" {
			t.Errorf("got %v and %v", doc, errs)
		}
	})
}
