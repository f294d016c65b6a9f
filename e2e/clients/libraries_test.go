package clients_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestUrql(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"websocket", "events"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			p := newClientPods(t)
			s := startScript(t, "urql.js", p.url, p.namespace, transport)
			s.await("query", podRows, p.rows(unhidden))
			streams := func() {
				s.await("changes", podRows, p.rows(unhidden))
				s.await("live", podRows, p.rows(unhidden))
			}
			streams()
			p.churn(streams)
		})
	}
}

// compileRelay runs the Relay compiler on a source, with the documented config, and returns its output and where the artifacts are.
func compileRelay(t *testing.T, schema, source, language string) (out, artifacts string, err error) {
	t.Helper()
	dir := t.TempDir()
	fixture.WriteInto(t, dir, "schema.graphql", schema)
	fixture.WriteInto(t, dir, "operations.js", source)
	config := contentOf(t, "relay/relay.config.json")
	if language == "javascript" { // Node loads these artifacts with no bundler.
		config = strings.Replace(config, `"typescript"`, `"javascript", "eagerEsModules": false`, 1)
	}
	fixture.WriteInto(t, dir, "relay.config.json", config)
	compiler, err := filepath.Abs("node_modules/relay-compiler/cli.js")
	require.NoError(t, err)
	cmd := fixture.NodeCommand(t, compiler, "--noWatchman")
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	return string(output), filepath.Join(dir, "__generated__"), err
}

func TestRelay(t *testing.T) {
	t.Parallel()
	p := newClientPods(t)
	schema, source := servedSchema(t, p.url), contentOf(t, "relay/operations.js")

	out, _, err := compileRelay(t, schema, strings.Replace(source, "createdAt", "colour", 1), "typescript")
	require.Error(t, err, out)
	assert.Contains(t, out, "has no field `colour`")

	out, artifacts, err := compileRelay(t, schema, source, "typescript")
	require.NoError(t, err, out)
	assert.Contains(t, contentOf(t, artifacts+"/operations_pod.graphql.ts"), "labels: Record<string, string>;")

	out, artifacts, err = compileRelay(t, schema, source, "javascript")
	require.NoError(t, err, out)
	s := startScript(t, "relay.js", p.url, "bare", p.namespace, artifacts)
	pages := func() {
		s.await("forward", podRows, p.rows(""))
		s.await("backward", podRows, p.rows(""))
	}
	pages()

	// inGateway waits until a refetch can see what the API server has.
	inGateway := func() {
		p.gateway.Await(t, `{ pods(filter: {namespaces: ["`+p.namespace+`"]}) { items { name labels } } }`, `{"pods": {"items": `+p.rows("")+`}}`)
	}
	p.label("d", "step: refetched")
	inGateway()
	s.send("refetch")
	s.await("found", wholeReport, "[true, true, true, true, true]")
	pages()

	s.send("subscribe")
	s.await("subscribed", wholeReport, "true")
	p.label("a", "step: followed")
	pages()

	h.Delete(t, p.cluster, fixture.PodsPath(p.namespace)+"/b")
	inGateway()
	s.send("refetch")
	s.await("found", wholeReport, "[true, false, true, true, true]")
}

func TestGraphQLOverHTTPAudit(t *testing.T) {
	t.Parallel()
	cmd := fixture.NodeCommand(t, "audit.js", h.Serve(t, fixture.Bare(t)).URL+"/graphql")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)

	audits := map[string]int{}
	for _, audit := range gjson.ParseBytes(out).Array() {
		name := audit.Get("name").Str
		level, _, _ := strings.Cut(name, " ")
		audits[level]++
		assert.Equal(t, "ok", audit.Get("status").Str, "%s: %s", name, audit.Get("reason"))
	}
	assert.Contains(t, contentOf(t, "../../docs/clients.md"), fmt.Sprintf("All %d MUST, %d SHOULD and %d MAY audits", audits["MUST"], audits["SHOULD"], audits["MAY"]))
}

func TestSchemaCheck(t *testing.T) {
	t.Parallel()
	schema := servedSchema(t, h.Serve(t, fixture.Bare(t)).URL+"/graphql")
	for name, test := range map[string]struct {
		old, edited string
		breaks      bool
		want        string
	}{
		"as served":             {},
		"a new field":           {"  readyText: String!\n", "  readyText: String!\n  colour: String\n", false, "Compatible changes"},
		"a removed field":       {"  readyText:", "  colour:", true, "Field 'readyText' was removed"},
		"a field made nullable": {"  statusText: String!", "  statusText: String", true, "statusText' changed type"},
		"a removed enum value":  {"  LEFT\n", "  GONE\n", true, "Enum value 'LEFT' was removed"},
		"a required input":      {"input Filter {", "input Filter {\n  colour: String!", true, "'colour' of type 'String!' was added"},
		"no schema":             {schema, "", true, "Syntax Error"},
	} {
		t.Run(name, func(t *testing.T) {
			require.Contains(t, schema, test.old)
			cmd := fixture.NodeCommand(t, "schema.js")
			cmd.Stdin = strings.NewReader(strings.ReplaceAll(schema, test.old, test.edited))
			out, err := cmd.CombinedOutput()
			assert.Equal(t, test.breaks, err != nil, "%v: %s", err, out)
			assert.Contains(t, string(out), test.want)
		})
	}
}

func TestSubscriptionNeedsOneRootField(t *testing.T) {
	t.Parallel()
	g := h.Serve(t, fixture.Bare(t))
	for _, fields := range []string{
		`pods @skip(if: true) { synced }`,
		`pods @include(if: false) { synced }`,
		`... @skip(if: true) { pods { synced } }`,
		`a: pods { synced } b: pods { synced }`,
	} {
		message, err := g.Subscribe(t, "subscription { "+fields+" }", nil).Read()
		require.NoError(t, err)
		assert.Equal(t, "BAD_USER_INPUT", message.Get("payload.0.extensions.code").Str, "%s: %s", fields, message.Raw)
		assert.Contains(t, message.Get("payload.0.message").Str, "exactly one root field")
	}
	variable := g.Subscribe(t, `subscription ($off: Boolean!) { pods @skip(if: $off) { reset } }`, h.Vars{"off": false})
	assert.True(t, variable.Next().Get("reset").Bool())
}
