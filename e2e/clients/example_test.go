package clients_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// TestExampleAppInABrowser shows all pods, so it has a cluster of its own. It does not run in parallel, because a
// browser needs the processor to itself.
func TestExampleAppInABrowser(t *testing.T) {
	c := lab.New(t, lab.Options{Name: "site"})
	for i := range 12 {
		fixture.PlainPod(t, c, "default", fmt.Sprintf("pod-%02d", i), "")
	}
	fail := func(name string) {
		h.Patch(t, c, fixture.PodsPath("default")+"/"+name+"/status", `{status: {phase: Failed, reason: Evicted}}`)
	}
	// rows returns the pods as the app should show them, with the status that kubectl prints.
	rows := func(query string) (rows []string) {
		for line := range strings.Lines(h.Kubectl(t, c, "get", "pods", "--namespace=default", "--no-headers", "--field-selector="+query)) {
			columns := strings.Fields(line)
			rows = append(rows, fmt.Sprintf("site/default/%s: %s", columns[0], columns[2]))
		}
		return rows
	}
	const failed = "status.phase=Failed"
	fail("pod-01")

	url := startExample(t, copyExample(t, h.Serve(t, c)))
	chromium, err := exec.CommandContext(t.Context(), "../browser/find-chromium").Output()
	require.NoError(t, err, "`make test` installs Chromium")
	require.FileExists(t, "../browser/example.js") // For Go's test cache.
	page := startScript(t, "../browser/example.js", url, strings.TrimSpace(string(chromium)))

	page.await("heading", wholeReport, `"12 pods"`)
	page.await("Failing", wholeReport, jsonList(t, rows(failed)))
	page.await("All", wholeReport, jsonList(t, rows("")[:10]))
	page.send("More")
	page.await("All", wholeReport, jsonList(t, rows("")))

	fail("pod-11")
	page.await("Failing", wholeReport, jsonList(t, rows(failed)))
	page.await("All", wholeReport, jsonList(t, rows("")))

	h.Delete(t, c, fixture.PodsPath("default")+"/pod-01")
	page.await("Failing", wholeReport, jsonList(t, rows(failed)))
	page.await("heading", wholeReport, `"11 pods"`)
}

// startExample takes the two steps of `npm start`, and returns the URL that the second prints.
func startExample(t *testing.T, example *exampleCopy) string {
	t.Helper()
	require.Contains(t, contentOf(t, exampleDir+"/package.json"), `"start": "graphql-codegen && vite"`)
	example.run("graphql-codegen")
	vite := example.command("vite") // It takes the first free port.
	vite.Stderr = t.Output()
	out, err := vite.StdoutPipe()
	require.NoError(t, err)
	_, err = vite.StdinPipe() // It ends with its input.
	require.NoError(t, err)
	require.NoError(t, vite.Start())
	t.Cleanup(func() { _ = vite.Wait() }) // It was interrupted.
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if url := address.FindString(lines.Text()); url != "" {
			return url
		}
	}
	require.FailNow(t, "Vite printed no URL")
	return ""
}

func TestTheClientGuideShowsTheFilesThatAreTested(t *testing.T) {
	t.Parallel()
	var shown []string
	for _, block := range regexp.MustCompile("(?s)```(?:ts|js|json)\n(.*?)```\n").FindAllStringSubmatch(contentOf(t, "../../docs/clients.md"), -1) {
		shown = append(shown, block[1])
	}
	files := []string{
		exampleDir + "/codegen.ts", exampleDir + "/src/client.ts", exampleDir + "/src/changes.ts",
		"urql-client.js", "relay/relay.config.json", "relay-environment.js",
	}
	for _, path := range files {
		assert.True(t, slices.Contains(shown, contentOf(t, path)), "docs/clients.md does not show %s as it is", path)
	}
	assert.Len(t, shown, len(files), "the guide shows code that no test runs")
}
