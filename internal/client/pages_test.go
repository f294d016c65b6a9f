package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

var pagedSchema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	type Query { pods(first: Int, last: Int, after: String, before: String): Pods! }
	type Mutation { write: Int }
	type Pods { totalCount: Int! items: [Pod!]! pageInfo: PageInfo! }
	type Pod { name: String! }
	type PageInfo { hasNextPage: Boolean! hasPreviousPage: Boolean! }
`})

func TestOnlyUnsizedPagesAreAskedAbout(t *testing.T) {
	for _, test := range []struct{ document, variables, want string }{
		{`{ pods { ...F } } fragment F on Pods { items { name } }`, "", "more: hasNextPage"},
		{`{ pods(before: "x") { items { name } } }`, "", "more: hasPreviousPage"},
		{`{ pods(first: null) { items { name } } }`, "", "more: hasNextPage"},
		{`query($n: Int) { pods(first: $n) { items { name } } }`, "", "more: hasNextPage"},
		{`query($n: Int = 5) { pods(first: $n) { items { name } } }`, `{"n": null}`, "more: hasNextPage"},
		{`query($n: Int = 5) { pods(first: $n) { items { name } } }`, "", ""},
		{`query($n: Int) { pods(last: $n) { items { name } } }`, `{"n": 5}`, ""},
		{`{ pods { totalCount } }`, "", ""},
	} {
		r, err := Prepare(pagedSchema, Input{Document: test.document, Variables: test.variables})
		require.NoError(t, err)
		require.NotNil(t, r.operation)
		assert.Contains(t, r.body.Query, test.want)
		assert.Equal(t, test.want == "", r.body.Query == test.document, test.document)
	}
}

func TestExactDocumentIsJudgedByWhatItSelects(t *testing.T) {
	for _, test := range []struct {
		arguments, selection, answer string
		items                        int
		want                         bool
	}{
		{"", "", "", 99, false},
		{"", "", "", 100, true},
		{"(first: 100)", "", "", 100, false},
		{"", "totalCount", `,"totalCount":100`, 100, false},
		{"", "n: totalCount", `,"n":101`, 100, true},
		{"", "pageInfo { hasNextPage }", `,"pageInfo":{"hasNextPage":true}`, 100, false},
		{"", "pageInfo @skip(if: true) { hasNextPage }", "", 100, true},
	} {
		r, err := Prepare(pagedSchema, Input{Document: fmt.Sprintf(`{ pods%s { items { name } %s } }`, test.arguments, test.selection), Exact: true})
		require.NoError(t, err)
		answer, ok := r.read([]byte(`{"data":{"pods":{"items":[` + strings.Repeat(`,{"name":"a"}`, test.items)[1:] + `]` + test.answer + `}}}`))
		require.True(t, ok)
		assert.Equal(t, test.want, answer.Incomplete, "%+v", test)
	}
}

func TestUnansweredMutationMayHaveBeenMade(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case "/cut":
			panic(http.ErrAbortHandler)
		case "/late":
			w.WriteHeader(http.StatusGatewayTimeout)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer proxy.Close()
	inDoubt := func(document, path string) bool {
		r, err := Prepare(pagedSchema, Input{Document: document})
		require.NoError(t, err)
		c := &Client{URL: proxy.URL + path, Transport: &http.Transport{DisableKeepAlives: true}}
		_, err = c.Do(t.Context(), r)
		require.Error(t, err)
		return errors.Is(err, ErrUnknownOutcome)
	}
	assert.True(t, inDoubt(`mutation { write }`, "/cut"))
	assert.True(t, inDoubt(`mutation { write }`, "/late"))
	assert.False(t, inDoubt(`mutation { write }`, "/elsewhere"))
	assert.False(t, inDoubt(`{ pods { totalCount } }`, "/late"))
	proxy.Close()
	assert.False(t, inDoubt(`mutation { write }`, "/late"), "it was never sent")
}
