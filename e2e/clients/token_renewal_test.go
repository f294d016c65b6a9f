package clients_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestClientsSubscribeAgainWithANewToken(t *testing.T) {
	t.Parallel()
	c, issuer := fixture.Bare(t), fixture.NewIssuer(t)
	ns := h.Namespace(t, c)
	fixture.PlainPod(t, c, ns, "a", "")
	h.Kubectl(t, c, "create", "role", "pods", "--namespace", ns, "--verb=get,list,watch", "--resource=pods")
	h.Kubectl(t, c, "create", "rolebinding", "pods", "--namespace", ns, "--role=pods", "--user=renewer")
	g := issuer.Gateway(t)

	expires := time.Now().Add(15 * time.Second).Truncate(time.Second)
	tokenFile := h.File(t, "token", issuer.Token(t, h.Vars{"sub": "renewer", "exp": expires.Unix()}))
	var scripts []*clientScript
	for _, library := range []string{"graphql-ws", "graphql-sse"} {
		scripts = append(scripts, startScript(t, "renew.js", library, g.URL+"/graphql", ns, tokenFile))
	}
	for _, s := range scripts {
		s.await("pods", wholeReport, `["a"]`)
	}
	require.NoError(t, os.WriteFile(tokenFile, []byte(issuer.Token(t, h.Vars{"sub": "renewer"})), 0o600))

	time.Sleep(time.Until(expires) + time.Second)
	fixture.PlainPod(t, c, ns, "b", "")
	for _, s := range scripts {
		s.await("pods", wholeReport, `["a", "b"]`)
	}
}
