package deploy_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// enrol takes the steps of docs/deploy.md in a member, and returns the path of its kubeconfig.
func enrol(t *testing.T, c *lab.Cluster, name string) string {
	t.Helper()
	h.Kubectl(t, c, "apply", "--filename", shipped(t, "member.yaml"))
	programs, err := lab.Install(t.Context(), lab.Bare, os.Stderr)
	require.NoError(t, err)
	script := exec.CommandContext(t.Context(), shipped(t, "member-kubeconfig.sh"), name)
	script.Env = []string{"PATH=" + filepath.Dir(programs["kubectl"]) + ":" + os.Getenv("PATH"), "KUBECONFIG=" + c.Kubeconfig, "HOME=" + t.TempDir()}
	script.Stderr = os.Stderr
	kubeconfig, err := script.Output()
	require.NoError(t, err)
	return h.File(t, "kubeconfig", string(kubeconfig))
}

// One API server plays hub and member. As the member it knows the gateway only by the manifest's account.
func TestMemberRunsWithExactlyItsRights(t *testing.T) {
	t.Parallel()
	c := audited(t)
	namespace, secrets, token := restricted(t, c), h.Namespace(t, c), callerToken(t, c)
	kubeconfig := enrol(t, c, "o'hare")
	h.Kubectl(t, c, "create", "secret", "generic", "ohare", "--namespace="+namespace, "--from-file=kubeconfig="+kubeconfig)
	h.Kubectl(t, c, "create", "secret", "generic", "edge-kubeconfig", "--namespace="+secrets, "--from-file=value="+kubeconfig)
	h.Kubectl(t, c, "label", "secret", "edge-kubeconfig", "--namespace="+secrets, clusterLabel+"=edge")
	pod := install(t, c, namespace, fmt.Sprintf(`
features: {writes: true}
kubeconfigSecrets: [{name: ohare}]
discovery: {namespaces: [%[1]s], allowHosts: [127.0.0.1]}
clusters:
  o'hare: {user-prefix: "hub:"}
  %[1]s/edge: {user-prefix: "hub:"}
`, secrets))[0]
	assert.Contains(t, granted(t, c, namespace, "fleetgraph"), right{verb: "list", resource: "secrets", namespace: secrets})
	assert.NotContains(t, granted(t, c, namespace, "fleetgraph"), right{verb: "list", resource: "secrets"})

	g := run(t, c, pod).Bearing(token)
	requireNoGap(t, g, c, "o'hare")
	requireNoGap(t, g, c, secrets+"/edge")
	requireEveryRightUsed(t, c, "fleetgraph-member", "gateway")

	h.Eventually(t, func(t h.T) { assert.Contains(t, write(t, g, "o'hare", namespace, "early"), "right to impersonate") })
	assert.JSONEq(t, `[]`, requireCheck(t, c, pod, 2).Get(`clusters.#.missing|@flatten|#(verb!="impersonate")#`).Raw)
	h.Kubectl(t, c, "apply", "--filename", shipped(t, "member-impersonation.yaml"))
	assert.ElementsMatch(t, []string{"hub", "o'hare", secrets + "/edge"}, h.Strings(requireCheck(t, c, pod, 0).Get("clusters.#.name")))
	requireWrite(t, g, c, "o'hare", namespace, "late")
	requireEveryRightUsed(t, c, "fleetgraph-member", "gateway")
	requireGapWithout(t, c, "fleetgraph-member", "o'hare", func() *h.Gateway { return run(t, c, pod).Bearing(token) })
}
