package e2e_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestClientsSubscribeAgainWithANewToken(t *testing.T) {
	t.Parallel()
	c, issuer := bare(t), newIssuer(t)
	ns := h.Namespace(t, c)
	plainPod(t, c, ns, "a", "")
	h.Kubectl(t, c, "create", "role", "pods", "--namespace", ns, "--verb=get,list,watch", "--resource=pods")
	h.Kubectl(t, c, "create", "rolebinding", "pods", "--namespace", ns, "--role=pods", "--user=renewer")
	g := issuer.gateway(t)

	expires := time.Now().Add(15 * time.Second).Truncate(time.Second)
	tokenFile := h.File(t, "token", issuer.token(t, h.Vars{"sub": "renewer", "exp": expires.Unix()}))
	var scripts []*clientScript
	for _, library := range []string{"graphql-ws", "graphql-sse"} {
		scripts = append(scripts, startScript(t, "clients/renew.js", library, g.URL+"/graphql", ns, tokenFile))
	}
	for _, s := range scripts {
		s.await("pods", wholeReport, `["a"]`)
	}
	require.NoError(t, os.WriteFile(tokenFile, []byte(issuer.token(t, h.Vars{"sub": "renewer"})), 0o600))

	time.Sleep(time.Until(expires) + time.Second)
	plainPod(t, c, ns, "b", "")
	for _, s := range scripts {
		s.await("pods", wholeReport, `["a", "b"]`)
	}
}
