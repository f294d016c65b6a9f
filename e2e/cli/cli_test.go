package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestVersion(t *testing.T) {
	t.Parallel()
	out := h.Run(t, "version")
	assert.Regexp(t, `^fleetgraph \S+ go1\S+ `+runtime.GOOS+"/"+runtime.GOARCH+"\n$", out.Stdout)
	assert.Equal(t, out, h.Run(t, "--version"))
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	config := fixture.Bare(t).Config
	kubeconfig := h.Kubeconfig(t, lab.Context{Name: "prod-eu", Config: config}, lab.Context{Name: "prod-\x1b[2J", Config: config}, lab.Context{Name: "test", Config: config})
	shell := h.Command{Env: []string{"KUBECONFIG=" + h.Kubeconfig(t, fixture.Bare(t))}}
	// The last line tells the shell's script whether to offer files too: 0 does, and 4 does not.
	for line, want := range map[string]string{
		"qu":               "query :4",
		"serve --context ": "bare :4",
		"query --kubeconfig " + kubeconfig + " --context prod":                                "prod-eu :4",
		"check --config " + h.File(t, "c", "kubeconfig: "+kubeconfig) + " --auth-cluster ":    "prod-eu test :4",
		"serve --kubeconfig " + filepath.Join(t.TempDir(), "absent") + " --auth x --context ": ":4",
		"serve --auth ":   "none kubernetes oidc :4",
		"check -o ":       "table json :4",
		"serve --listen ": ":4",
		"query -f ":       ":0",
		"import ":         ":0",
	} {
		out := shell.Run(t, append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)
		assert.Equal(t, strings.Fields(want), strings.Fields(out.Stdout), line)
	}
	for _, name := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, h.Run(t, "completion", name).Stdout, "__complete", name)
	}
	assert.Equal(t, h.Outcome{Status: 1, Stderr: "fleetgraph: completion needs a shell: bash, zsh, fish or powershell\n"}, h.Run(t, "completion", "bsh"))
}

// waysToSave holds what editors and PowerShell make of a file.
var waysToSave = map[string]func(text string) (string, error){
	"CRLF":     func(text string) (string, error) { return unicode.UTF8.NewEncoder().String(withCRLF(text)) },
	"BOM":      unicode.UTF8BOM.NewEncoder().String,
	"UTF-16LE": func(text string) (string, error) { return asUTF16(unicode.LittleEndian, text) },
	"UTF-16BE": func(text string) (string, error) { return asUTF16(unicode.BigEndian, text) },
}

func withCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func asUTF16(order unicode.Endianness, text string) (string, error) {
	return unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(withCRLF(text))
}

func TestEveryCommandReadsFilesHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	kubeconfig, err := os.ReadFile(h.Kubeconfig(t, lab.Context{Name: "zürich", Config: c.Config}))
	require.NoError(t, err)
	const (
		config   = "kubeconfig:\n  - kube\nstate-file: état.json\nclusters:\n  zürich:\n    labels: {env: prod}\n"
		document = "# Où?\nquery($name: String!) {\n  cluster(name: $name) {\n    state labels\n    namespaces(filter: {names: [\"default\"]}) {\n      items { uid }\n    }\n  }\n}\n"
	)
	want := fixture.AsJSON(t, fmt.Sprintf(`{cluster: {state: READY, labels: {env: prod}, namespaces: {items: [{uid: %s}]}}}`,
		h.Get(t, c, "/api/v1/namespaces/default").Get("metadata.uid").Raw))
	for format, convert := range map[string]func(string) string{
		"YAML": func(text string) string { return text },
		"JSON": func(text string) string { return gjson.Get(fixture.AsJSON(t, text), `@pretty:{"indent":"\t"}`).Raw },
	} {
		for way, save := range waysToSave {
			t.Run(format+" "+way, func(t *testing.T) {
				dir := t.TempDir()
				write := func(name, text string) string {
					saved, err := save(text)
					require.NoError(t, err)
					require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(saved), 0o600))
					return filepath.Join(dir, name)
				}
				write("kube", convert(string(kubeconfig)))
				flag := "--config=" + write("config", convert(config))

				out := h.Run(t, "query", flag, "-f", write("document", document), "--variables-file", write("variables", "{\n\"name\": \"zürich\"\n}\n"))
				assert.JSONEq(t, want, out.JSON(t, 0).Get("data").Raw)
				assert.JSONEq(t, `[["zürich", true, []]]`, h.Run(t, "check", flag, "-o=json").JSON(t, 3).Get("clusters.#.[name,reachable,missing]").Raw)
				assert.Equal(t, "zürich\n:4\n", h.Run(t, "__complete", "serve", flag, "--context", "").Stdout)

				g := h.Start(t, nil, flag).Ready(t)
				assert.JSONEq(t, want, g.Query(t, document, h.Vars{"name": "zürich"}).Raw)
				g.Query(t, `mutation { resourceGroupCreate(name: "kept") { writeToken } }`, nil)
				require.NoError(t, g.Stop(syscall.SIGTERM, h.Patience))
				out = h.Run(t, "export", flag)
				assert.Contains(t, out.Stdout, "kept")
				assert.Contains(t, h.Command{Stdin: out.Stdout}.Run(t, "import", flag, "--force", "-").Stderr, "imported into state file "+filepath.Join(dir, "état.json"))
			})
		}
	}
}

// steeringText would clear a terminal, retitle it, start a line of its own, and reverse what follows.
const steeringText = "<b>\x1b[2J\x1b]0;owned\a\u009b31m\x7f\r\nlevel=ERROR\u202etxt\u2066"

var steeringRune = regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]|(?m)^level=ERROR`)

func assertOnlyText(t *testing.T, printed string) {
	t.Helper()
	assert.Contains(t, printed, "owned")
	assert.Empty(t, steeringRune.FindAllString(printed, -1), "%q", printed)
	assert.True(t, utf8.ValidString(printed))
}

func TestTerminalEscapesStayText(t *testing.T) {
	t.Parallel()
	c := fixture.Running(t)
	ns := h.Namespace(t, c)
	_, err := c.Client.CoreV1().ConfigMaps(ns).Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "odd", Annotations: map[string]string{"note": steeringText}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	line := strings.ReplaceAll(steeringText, "\r\n", "\r")
	pod := fixture.NewLoggingPod(t, ns, "web", "", "app")
	pod.Write("app", line)
	pod.Run(0, "app")

	// slog quotes the first name, but would write the second as it is.
	clean, err := os.ReadFile(h.Kubeconfig(t, c, fixture.Unreachable(t, c, "first-name"), fixture.Unreachable(t, c, "second-name")))
	require.NoError(t, err)
	quoted := strconv.QuoteToASCII(steeringText) // YAML has Go's escapes.
	kubeconfig := h.File(t, "kubeconfig", strings.NewReplacer("first-name", quoted, "second-name", `"del\x7f"`).Replace(string(clean)))
	state := "--state-file=" + filepath.Join(t.TempDir(), "state.json")
	g := h.Start(t, nil, "--kubeconfig", kubeconfig, state).Ready(t)

	document := fmt.Sprintf(`{ configMaps(filter: {namespaces: [%q], names: ["odd"]}) { items { annotations } }
		pod(cluster: "running", namespace: %[1]q, name: "web") { logs { lines { text } } } }`, ns)
	var out h.Outcome
	h.Eventually(t, func(at h.T) {
		out = h.Run(t, "query", "--url", g.URL, document)
		assert.Equal(at, steeringText, out.JSON(at, 3).Get("data.configMaps.items.0.annotations.note").Str)
		assert.Equal(at, line, out.JSON(at, 3).Get("data.pod.logs.lines.0.text").Str)
	})
	assertOnlyText(t, out.Stdout)
	assertOnlyText(t, out.Stderr)

	watch := h.Launch(t, nil, "query", "--watch", "--url", g.URL, fmt.Sprintf(`subscription { logs(cluster: "running", namespace: %q, name: "web") { lines { text } } }`, ns))
	h.Eventually(t, func(t h.T) { assert.Contains(t, watch.Log(), "owned") })
	assertOnlyText(t, watch.Log())

	out = h.Run(t, "check", "--kubeconfig", kubeconfig, "-o", "json")
	assert.Equal(t, steeringText, out.JSON(t, 2).Get("clusters.0.name").Str)
	assertOnlyText(t, out.Stdout)
	assertOnlyText(t, h.Run(t, "check", "--kubeconfig", kubeconfig).Stdout)
	assertOnlyText(t, g.Log())

	asJSONLog := h.Start(t, nil, "--kubeconfig", kubeconfig, "--log-format=json").Ready(t)
	h.Eventually(t, func(t h.T) { assert.Contains(t, h.Strings(gjson.Get(asJSONLog.Log(), "..#.cluster")), steeringText) })
	assertOnlyText(t, asJSONLog.Log())

	for _, args := range [][]string{
		{"serve", "--config", h.File(t, "config.yaml", quoted+": 1")},
		{"query", "--" + steeringText},
		{"query", "-f", steeringText + "\x9b"},
	} {
		assertOnlyText(t, h.Run(t, args...).Stderr)
	}

	const description = "owned\u202etxt"
	created := g.Query(t, `mutation($text: String) { resourceGroupCreate(name: "odd", input: {description: $text}) { errors { message } } }`, h.Vars{"text": description})
	require.Equal(t, "[]", created.Get("resourceGroupCreate.errors").Raw)
	out = h.Run(t, "export", state)
	assertOnlyText(t, out.Stdout)
	copied := "--state-file=" + filepath.Join(t.TempDir(), "copy.json")
	require.Zero(t, h.Command{Stdin: out.Stdout}.Run(t, "import", copied, "-").Status)
	assert.Equal(t, description, h.Start(t, nil, "--kubeconfig", kubeconfig, copied).
		Query(t, `{ resourceGroup(name: "odd") { description } }`, nil).Get("resourceGroup.description").Str)
}
