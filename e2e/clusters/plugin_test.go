package clusters_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestFailingCredentialPlugin(t *testing.T) {
	t.Parallel()
	c, dir := fixture.Bare(t), t.TempDir()
	runs, credential := filepath.Join(dir, "runs"), filepath.Join(dir, "credential")
	path := h.Kubeconfig(t, c)
	config, err := clientcmd.LoadFromFile(path)
	require.NoError(t, err)
	const version = "client.authentication.k8s.io/v1"
	config.AuthInfos[c.Name] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: version, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: "/bin/sh", Args: []string{"-c", `echo >>"$0"; echo "refresh token: hunter2" >&2; exec /bin/cat "$1"`, runs, credential},
	}}
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	g := h.Start(t, nil, "--kubeconfig", path, "--log-level", "debug").Ready(t)
	assert.Contains(t, g.Query(t, `{ cluster(name: "bare") { message } }`, nil).Get("cluster.message").Str, "failed with exit code 1")

	// It runs twice at once, and then after 4 s and 8 s more.
	time.Sleep(10 * time.Second)
	log, err := os.ReadFile(runs)
	require.NoError(t, err)
	assert.LessOrEqual(t, strings.Count(string(log), "\n"), 5)

	require.NoError(t, os.WriteFile(credential,
		[]byte(`{"apiVersion": "`+version+`", "kind": "ExecCredential", "status": {"token": "`+c.Config.BearerToken+`"}}`), 0o600))
	fixture.AwaitState(t, g, c.Name, "READY")
	assert.NotContains(t, g.Log(), "hunter2")
}
