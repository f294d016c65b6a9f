package server

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

// typenameHash is the SHA-256 of "{__typename}", from Apollo's documentation.
const typenameHash = "ecf4edb46db40b5132295c0291d62fb65d6759a9eedfa4d5d612dd5ec54a6b38"

func extensionFor(hash string) string {
	return fmt.Sprintf(`{"persistedQuery":{"version":1,"sha256Hash":%q}}`, hash)
}

func (y *toy) postHash(t *testing.T, hash, query string) httpReply {
	t.Helper()
	text, _ := json.Marshal(query)
	return y.post(t, fmt.Sprintf(`{"query":%s,"extensions":%s}`, text, extensionFor(hash)), "Accept", transport.MediaResponse)
}

func TestAutomaticPersistedQueries(t *testing.T) {
	y := startToy(t, Options{})
	wantStatus(t, y.postHash(t, typenameHash, ""), 200, `"PersistedQueryNotFound"`, "PERSISTED_QUERY_NOT_FOUND")
	wantStatus(t, y.postHash(t, typenameHash, "{hello}"), 400, "does not match")
	wantStatus(t, y.postHash(t, typenameHash, ""), 200, gqlerr.PersistedQueryNotFound)
	wantStatus(t, y.postHash(t, typenameHash, "{__typename}"), 200, `"data"`)
	wantStatus(t, y.request(t, http.MethodGet, "/graphql?extensions="+url.QueryEscape(extensionFor(typenameHash)), ""), 200, `"__typename"`)

	for _, unkept := range []string{"{nothing}", "{hello}" + strings.Repeat(" ", 256<<10)} {
		y.postHash(t, hashOf(unkept), unkept)
		wantStatus(t, y.postHash(t, hashOf(unkept), ""), 200, gqlerr.PersistedQueryNotFound)
	}
	const mutation = "mutation {hello}"
	wantStatus(t, y.postHash(t, hashOf(mutation), mutation), 200, `"data"`)
	wantStatus(t, y.postHash(t, hashOf(mutation), ""), 200, gqlerr.PersistedQueryNotFound)
	for _, extension := range []string{`7`, `{"version":1}`, `{"version":2,"sha256Hash":"a"}`, `{"version":{},"sha256Hash":"a"}`} {
		wantParts(t, y.post(t, `{"extensions":{"persistedQuery":`+extension+`}}`).text(t), gqlerr.BadRequest)
	}
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAllowList(t *testing.T) {
	const clean = "# Greets.\nquery Hello {\n  hello\n}\n"
	saved := byteOrderMark + strings.ReplaceAll(clean, "\n", "\r\n")
	y := startToy(t, Options{AllowList: writeFiles(t, map[string]string{
		"app/hello.graphql": saved, "notes.txt": "not GraphQL", "..data/broken.graphql": "{",
		"manifest.json": byteOrderMark + `{"format":"apollo-persisted-query-manifest","version":1,` + "\r\n" +
			`"operations":[{"id":"Echo1","name":"Echo","type":"query","body":"query Echo { echo(n: 1) }"}]}`,
	})})
	for _, text := range []string{clean, saved, "query Hello{hello,}"} {
		wantStatus(t, y.post(t, queryBody(text)), 200, `"hello"`)
	}
	for _, hash := range []string{hashOf(clean), hashOf(saved), "Echo1", hashOf("query Echo { echo(n: 1) }")} {
		wantStatus(t, y.postHash(t, hash, ""), 200, `"data"`)
	}
	for _, text := range []string{"{hello}", "query Echo { echo(n: 2) }", clean + "?", clean + "query B {denied}", "{__schema{types{name}}}", "{__typename}"} {
		wantStatus(t, y.postHash(t, hashOf(text), text), 400, code.Forbidden)
		wantStatus(t, y.postHash(t, "Echo1", text), 400, code.Forbidden)
		wantStatus(t, y.postHash(t, hashOf(text), ""), 200, gqlerr.PersistedQueryNotFound)
	}
	c := y.connect(t, transportWS)
	c.start("a", "subscription {idle}")
	wantParts(t, c.read(), code.Forbidden)
}

func TestBadAllowLists(t *testing.T) {
	const manifest = `{"format":"apollo-persisted-query-manifest","version":1,"operations":`
	schema := &graphql.ExecutableSchemaMock{SchemaFunc: func() *ast.Schema { return toySDL }}
	for want, files := range map[string]map[string]string{
		"holds no operations":                   {},
		"a.graphql: line 2: Cannot query field": {"a.graphql": "{\nnothing }"},
		`want "format"`:                         {"a.json": "{}"},
		`another document has the ID "x"`:       {"a.json": manifest + `[{"id":"x","body":"{hello}"},{"id":"x","body":"{denied}"}]}`},
	} {
		if _, err := New(Options{Schema: schema, AllowList: writeFiles(t, files)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

const byteOrderMark = "\ufeff"

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
