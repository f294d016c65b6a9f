package clients_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

const exampleDir = "../../examples/pods"

// exampleCopy is the example app in a directory of its own, so that a test can add to it.
type exampleCopy struct {
	t       *testing.T
	dir     string
	gateway string
}

// copyExample copies the example, and puts these files of clients/typed among its sources.
func copyExample(t *testing.T, g *h.Gateway, extras ...string) *exampleCopy {
	t.Helper()
	e := &exampleCopy{t: t, dir: t.TempDir(), gateway: g.URL}
	require.NoError(t, os.Mkdir(filepath.Join(e.dir, "src"), 0o700))
	for _, dir := range []string{".", "src"} {
		entries, err := os.ReadDir(filepath.Join(exampleDir, dir))
		require.NoError(t, err)
		for _, entry := range entries {
			if name := filepath.Join(dir, entry.Name()); !entry.IsDir() {
				fixture.WriteInto(t, e.dir, name, contentOf(t, filepath.Join(exampleDir, name)))
			}
		}
	}
	for _, name := range extras {
		fixture.WriteInto(t, e.dir, "src/"+name, contentOf(t, "typed/"+name))
	}
	modules, err := filepath.Abs(exampleDir + "/node_modules")
	require.NoError(t, err)
	require.DirExists(t, modules, "`make test` installs it")
	require.NoError(t, os.Symlink(modules, filepath.Join(e.dir, "node_modules")))
	return e
}

// command returns a run of one of the example's tools.
func (e *exampleCopy) command(tool string, args ...string) *exec.Cmd {
	cmd := fixture.NodeCommand(e.t, append([]string{"node_modules/.bin/" + tool}, args...)...)
	cmd.Dir, cmd.Env = e.dir, append(os.Environ(), "GATEWAY="+e.gateway, "NO_COLOR=1")
	return cmd
}

func (e *exampleCopy) run(tool string, args ...string) {
	e.t.Helper()
	out, err := e.command(tool, args...).CombinedOutput()
	require.NoError(e.t, err, "%s", out)
}

// refusal returns the output of a tool that must fail.
func (e *exampleCopy) refusal(tool string) string {
	e.t.Helper()
	out, err := e.command(tool).CombinedOutput()
	require.Error(e.t, err, "%s", out)
	return string(out)
}

// typecheck generates types from the gateway's schema, checks all sources, and returns e.
func (e *exampleCopy) typecheck() *exampleCopy {
	e.t.Helper()
	e.run("graphql-codegen")
	e.run("tsc")
	return e
}

// program builds one source for Node, and returns the result's path.
func (e *exampleCopy) program(name string) string {
	e.t.Helper()
	e.run("vite", "build", "--ssr", "src/"+name+".ts")
	return filepath.Join(e.dir, "dist", name+".js")
}

func TestApolloClient(t *testing.T) {
	t.Parallel()
	p := newClientPods(t)
	example := copyExample(t, p.gateway, "apollo.ts", "token.ts").typecheck()
	// Only Apollo's development build warns.
	checkApolloCache(t, p, startScript(t, "--conditions=development", example.program("apollo"), p.url, p.namespace))

	issuer := fixture.NewIssuer(t)
	s := startScript(t, example.program("token"), issuer.Gateway(t).URL+"/graphql", issuer.Token(t, nil))
	s.await("http", wholeReport, `"ana"`)
	s.await("socket", wholeReport, `"ana"`)
}

func checkApolloCache(t *testing.T, p *clientPods, s *clientScript) {
	pages := func() {
		s.await("ascending", podRows, p.rows(""))
		s.await("descending", "@reverse|"+podRows, p.rows(""))
	}
	pages()
	s.await("joined", `[name,usage.cpu.requests,usage.cpu.limits,usage.memory.requests]`, `["a", 0.25, 2, 1048576]`)
	s.await("values", "#.value", `[{"__typename": "PodTemplate", "a": 1, "b": 2}]`)

	s.await("changes", podRows, p.rows(unhidden))
	p.label("e", "step: followed")
	pages() // They were not fetched again, but hold the same entities as the subscription.
	p.churn(func() { s.await("changes", podRows, p.rows(unhidden)) })
	s.await("entities", wholeReport, `["Pod", "ROOT_QUERY", "ROOT_SUBSCRIPTION"]`)

	s.send("live")
	s.await("live", podRows, p.rows(""))
	for _, name := range []string{"a", "e"} {
		p.label(name, "step: live")
		s.await("live", podRows, p.rows(""))
		labels := fmt.Sprintf(`#(name==%q).labels`, name)
		s.await("ascending", labels, gjson.Get(p.rows(""), labels).Raw)
	}
	h.Delete(t, p.cluster, fixture.PodsPath(p.namespace)+"/a")
	s.await("live", podRows, p.rows(""))

	// graphql-ws closes its socket with the last operation, so this shows that the live query has ended.
	s.await("closed", wholeReport, "null")
	s.send("stop")
	s.await("closed", wholeReport, "1000")
}

func TestCodeGenerator(t *testing.T) {
	t.Parallel()
	p := newClientPods(t)
	service := h.Create(t, p.cluster, "/api/v1/namespaces/"+p.namespace+"/services", `{metadata: {name: web, labels: {tier: front}},
		spec: {clusterIP: None, ports: [{name: a, port: 80, targetPort: 8080}, {name: b, port: 81, targetPort: admin}]}}`)
	pod := h.Get(t, p.cluster, fixture.PodsPath(p.namespace)+"/a")
	p.gateway.Await(t, fmt.Sprintf(`{ services(filter: {namespaces: [%q]}) { totalCount } }`, p.namespace), `{"services": {"totalCount": 1}}`)

	example := copyExample(t, p.gateway, "scalars.ts")
	s := startScript(t, example.typecheck().program("scalars"), p.url, p.namespace)
	s.await("scalars", "[Time,StringMap,IntOrString]", service.Get("[metadata.creationTimestamp,metadata.labels,spec.ports.#.targetPort]").Raw)
	s.await("scalars", "[Long,JSON]", pod.Get("[spec.terminationGracePeriodSeconds,spec.containers]").Raw)

	mistakes := []struct{ code, want string }{
		{`pod.restarts;`, `Property 'restarts' does not exist`}, // The schema has it, but the fragment does not.
		{`pod.namespaceName.length;`, `is possibly 'null'`},
		{`pod.name satisfies number;`, `does not satisfy`},
		{`({ after: 1 }) satisfies PodPageQueryVariables;`, `not assignable`},
	}
	source := `import type { PodPageQueryVariables, PodRowFragment } from "./gql/graphql"; declare const pod: PodRowFragment;`
	for _, mistake := range mistakes {
		source += "\n" + mistake.code
	}
	fixture.WriteInto(t, example.dir, "src/wrong.ts", source)
	refusal := example.refusal("tsc")
	for i, mistake := range mistakes {
		assert.Regexp(t, fmt.Sprintf(`wrong.ts\(%d,.*%s`, i+2, mistake.want), refusal)
	}
	assert.Equal(t, len(mistakes), strings.Count(refusal, "error TS"), refusal)

	fixture.WriteInto(t, example.dir, "src/wrong.ts", "import { graphql } from './gql'; graphql(`query Wrong { pods { items { colour } } }`);")
	assert.Contains(t, example.refusal("graphql-codegen"), `Cannot query field "colour" on type "Pod"`)
}
