package clients_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// TestNpmClientsReconnect needs the modules in e2e/clients, which `make test` provides.
func TestNpmClientsReconnect(t *testing.T) {
	t.Parallel()
	for _, library := range []string{"graphql-ws", "graphql-sse"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			c := fixture.Bare(t)
			ns := h.Namespace(t, c)
			fixture.PlainPod(t, c, ns, "a", "")
			kubeconfig := h.Kubeconfig(t, c)
			g := h.Start(t, nil, "--kubeconfig", kubeconfig).Ready(t)
			address := strings.TrimPrefix(g.URL, "http://")
			network, err := lab.NewProxy(address)
			require.NoError(t, err)
			t.Cleanup(network.Close)

			snapshotsAt := startClient(t, library, "http://"+network.Addr()+"/graphql", ns)
			assert.Equal(t, 1, snapshotsAt("a"))
			fixture.PlainPod(t, c, ns, "b", "")
			assert.Equal(t, 1, snapshotsAt("a", "b"))

			network.Cut()
			h.Delete(t, c, fixture.PodsPath(ns)+"/a")
			fixture.PlainPod(t, c, ns, "c", "")
			fixture.PlainPod(t, c, ns, "d", "")
			network.Restore()
			assert.Equal(t, 1, snapshotsAt("b", "c", "d"), "it resumes from its cursor")

			require.NoError(t, g.Stop(syscall.SIGTERM, h.Patience))
			h.Delete(t, c, fixture.PodsPath(ns)+"/b")
			h.Start(t, nil, "--kubeconfig", kubeconfig, "--listen", address)
			assert.Equal(t, 2, snapshotsAt("c", "d"), "a new gateway starts over")
			fixture.PlainPod(t, c, ns, "e", "")
			assert.Equal(t, 2, snapshotsAt("c", "d", "e"))
		})
	}
}

// startClient runs clients/main.js. The result waits until both of its operations show these pods, and
// returns how many snapshots it has had.
func startClient(t *testing.T, args ...string) func(names ...string) int {
	t.Helper()
	for _, source := range []string{"main.js", "follow.js", "package-lock.json"} {
		require.FileExists(t, source) // Go's test cache knows only the files that a test looks at.
	}
	ctx, cancel := context.WithTimeout(t.Context(), h.Patience)
	cmd := exec.CommandContext(ctx, "node", append([]string{"main.js"}, args...)...)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // It was killed.
	})
	lines := bufio.NewScanner(stdout)
	return func(names ...string) int {
		t.Helper()
		for {
			last := lines.Text()
			require.True(t, lines.Scan(), "the client ended without %v; it held %s", names, last)
			held := gjson.Parse(lines.Text())
			if slices.Equal(names, h.Strings(held.Get("names"))) && int(held.Get("live.pods.totalCount").Int()) == len(names) {
				return int(held.Get("snapshots").Int())
			}
		}
	}
}

func TestTheManualShowsTheClientThatIsTested(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/subscriptions.md")
	require.NoError(t, err)
	client, err := os.ReadFile("follow.js")
	require.NoError(t, err)
	assert.Contains(t, string(manual), "```js\n"+string(client)+"```\n")
}
