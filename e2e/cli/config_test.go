package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// awaitClusters waits until the gateway has exactly these clusters, each given as "NAME STATE".
func awaitClusters(t *testing.T, g *h.Gateway, want ...string) {
	t.Helper()
	h.Eventually(t, func(t h.T) {
		var got []string
		for _, cluster := range g.Query(t, `{ clusters { items { name state } } }`, nil).Get("clusters.items").Array() {
			got = append(got, cluster.Get("name").Str+" "+cluster.Get("state").Str)
		}
		assert.Equal(t, want, got)
	})
}

func TestBadStartNamesTheCause(t *testing.T) {
	t.Parallel()
	good, missing := h.Kubeconfig(t, fixture.Bare(t)), filepath.Join(t.TempDir(), "absent")
	for name, test := range map[string]struct{ flags, want []string }{
		"missing kubeconfig":   {[]string{"--kubeconfig", missing}, []string{missing, "no such file"}},
		"malformed kubeconfig": {[]string{"--kubeconfig", h.File(t, "mangled", "clusters:\n  - name: [\n")}, []string{"mangled", "line "}},
		"empty kubeconfig":     {[]string{"--kubeconfig", h.File(t, "blank", "")}, []string{"blank", "no contexts"}},
		"no kubeconfig at all": {nil, []string{".kube/config"}},
		"unknown context":      {[]string{"--kubeconfig", good, "--context", "typo"}, []string{"typo", "bare"}},
		"unknown config key":   {[]string{"--kubeconfig", good, "--config", h.File(t, "config.yaml", "clustres: {}")}, []string{"config.yaml", "clustres"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := h.Launch(t, nil, append([]string{"serve", "--listen", "127.0.0.1:0"}, test.flags...)...)
			select {
			case <-p.Done():
			case <-time.After(h.Patience):
				t.Fatal("it is still running")
			}
			require.Error(t, p.Wait())
			for _, want := range test.want {
				assert.Contains(t, p.Log(), want)
			}
			assert.NotContains(t, p.Log(), "goroutine ")
		})
	}
}

func TestKubeconfigAsUsersSaveIt(t *testing.T) {
	t.Parallel()
	clean, err := os.ReadFile(h.Kubeconfig(t, fixture.Bare(t)))
	require.NoError(t, err)
	for name, content := range map[string]string{
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(string(clean), "\n", "\r\n"),
		"JSON":         fixture.AsJSON(t, string(clean)),
	} {
		t.Run(name, func(t *testing.T) {
			awaitClusters(t, h.Start(t, []string{"KUBECONFIG=" + h.File(t, "config", content)}), "bare READY")
		})
	}
}

func TestKubeconfigFromAPipe(t *testing.T) {
	t.Parallel()
	clean, err := os.ReadFile(h.Kubeconfig(t, fixture.Bare(t)))
	require.NoError(t, err)
	const document = `{ clusters { items { name state } } }`
	for _, out := range []h.Outcome{
		h.Command{Stdin: string(clean)}.Run(t, "query", "--kubeconfig=/dev/stdin", document),
		h.Command{Stdin: string(clean), Env: []string{"KUBECONFIG=/dev/stdin"}}.Run(t, "query", document),
	} {
		assert.JSONEq(t, `[{"name": "bare", "state": "READY"}]`, out.JSON(t, 0).Get("data.clusters.items").Raw)
	}
}

func TestKubeconfigIsReloaded(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	first, second := lab.Context{Name: "first", Config: c.Config}, lab.Context{Name: "arn:aws:eks:eu/second", Config: c.Config}
	path := h.Kubeconfig(t, first)
	g := h.Start(t, nil, "--kubeconfig", path).Ready(t)
	s := fixture.Subscribe(t, g, "namespaces", h.Vars{"clusters": []string{"first"}, "names": []string{"default"}}, "name")
	require.Len(t, s.Snapshot(), 1)

	require.NoError(t, lab.WriteKubeconfig(path, first, second))
	awaitClusters(t, g, second.Name+" READY", "first READY")

	require.NoError(t, os.WriteFile(path, []byte("contexts: [\n"), 0o600))
	h.Eventually(t, func(t h.T) { assert.Regexp(t, `level=(WARN|ERROR).*`+path, g.Log()) })
	awaitClusters(t, g, second.Name+" READY", "first READY")

	require.NoError(t, lab.WriteKubeconfig(path, second))
	awaitClusters(t, g, second.Name+" READY")
	assert.EqualValues(t, 1, g.Query(t, `{ namespaces(filter: {names: ["default"]}) { totalCount } }`, nil).Get("namespaces.totalCount").Int())
	for told := false; !told; { // Its subscriber must drop what it holds, by either means.
		payload := s.Next()
		told = payload.Get("reset").Bool() || payload.Get("changes.#").Int() == 1 && payload.Get("changes.0.type").Str != "MODIFIED"
	}
}

func TestBrokenContextsDoNotStopTheOthers(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	proxy, unreachable := h.Proxy(t, c)
	proxy.Cut()
	refused := rest.CopyConfig(c.Config)
	refused.BearerToken = "a-token-that-must-stay-private"
	path := h.Kubeconfig(t, c, lab.Context{Name: "down", Config: unreachable}, lab.Context{Name: "refused", Config: refused})
	file, err := clientcmd.LoadFromFile(path)
	require.NoError(t, err)
	file.Contexts["dangling"] = &clientcmdapi.Context{Cluster: "nowhere", AuthInfo: "bare"}
	require.NoError(t, clientcmd.WriteToFile(*file, path))

	g := h.Start(t, nil, "--kubeconfig", path).Ready(t)
	awaitClusters(t, g, "bare READY", "dangling UNREACHABLE", "down UNREACHABLE", "refused UNREACHABLE")
	data := g.Query(t, `{ clusters { items { message } }
		namespaces(filter: {names: ["default"]}) { items { cluster { name } } coverage { complete gaps { cluster reason } } } }`, nil)
	assert.JSONEq(t, fixture.AsJSON(t, `{items: [{cluster: {name: bare}}], coverage: {complete: false, gaps: [
  {cluster: dangling, reason: UNREACHABLE}, {cluster: down, reason: UNREACHABLE}, {cluster: refused, reason: UNREACHABLE}]}}`), data.Get("namespaces").Raw)
	assert.Contains(t, data.Get("clusters.items.1.message").Str, "nowhere")
	assert.Regexp(t, "(?i)unauthorized|credentials", data.Get("clusters.items.3.message").Str)
	for _, token := range []string{refused.BearerToken, c.Config.BearerToken} {
		assert.NotContains(t, data.Raw+g.Log(), token)
	}

	proxy.Restore()
	fixture.AwaitState(t, g, "down", "READY")
}

func TestMalformedPasswordsStayPrivate(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	path := h.Kubeconfig(t, lab.Context{Name: "server", Config: c.Config}, lab.Context{Name: "proxy", Config: c.Config})
	file, err := clientcmd.LoadFromFile(path)
	require.NoError(t, err)
	address := strings.Replace(c.Config.Host, "://", "://ana:open sesame@", 1)
	file.Clusters["server"].Server, file.Clusters["proxy"].ProxyURL = address, address
	require.NoError(t, clientcmd.WriteToFile(*file, path))
	for _, args := range [][]string{{"check"}, {"query", "{ clusters { items { host message } } }"}} {
		out := h.Run(t, append(args, "--kubeconfig", path, "--log-level=debug")...)
		assert.Equal(t, 2, strings.Count(out.Stdout, "percent-encode"), out.Stdout)
		assert.NotContains(t, out.Stdout+out.Stderr, "sesame")
	}
}

func TestClusterLabelsAndContextChoice(t *testing.T) {
	t.Parallel()
	config := fixture.Bare(t).Config
	path := h.Kubeconfig(t, lab.Context{Name: "eu", Config: config}, lab.Context{Name: "us", Config: config}, lab.Context{Name: "left-out", Config: config})
	labels := h.File(t, "config.yaml", "clusters: {eu: {labels: {env: prod}}, us: {labels: {env: dev}}}")
	g := h.Start(t, nil, "--kubeconfig", path, "--context", "eu", "--context", "us", "--config", labels).Ready(t)
	awaitClusters(t, g, "eu READY", "us READY")
	g.Await(t, `{ clusters(selector: "env=prod") { items { name labels } }
		namespaces(filter: {clusterSelector: "env!=prod", names: ["default"]}) { items { cluster { name } } } }`,
		fixture.AsJSON(t, `{clusters: {items: [{name: eu, labels: {env: prod}}]}, namespaces: {items: [{cluster: {name: us}}]}}`))
}
