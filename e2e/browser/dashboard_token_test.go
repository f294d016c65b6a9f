package browser_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestDashboardSignsInByToken(t *testing.T) {
	c, issuer := fixture.Bare(t), fixture.NewIssuer(t)
	ns := h.Namespace(t, c)
	fixture.PlainPod(t, c, ns, "hers", "")
	fixture.PlainPod(t, c, h.Namespace(t, c), "not-hers", "")
	h.Kubectl(t, c, "create", "role", "pods", "--namespace", ns, "--verb=get,list,watch", "--resource=pods")
	h.Kubectl(t, c, "create", "rolebinding", "pods", "--namespace", ns, "--role=pods", "--user=dana")
	token := issuer.Token(t, h.Vars{"sub": "dana"})

	d := openDashboard(t, issuer.Gateway(t), "/#/pods")
	signIn := func(token string) {
		d.awaitText("focus", "Bearer token")
		d.do("fill", "Bearer token", token)
		d.do("press", "Enter")
	}
	signIn("not-a-token")
	d.awaitText("notices", "The token was refused")
	d.do("screenshot", "sign-in")
	signIn("Bearer " + token + " ")
	d.awaitList(podNames, "hers")
	d.awaitText("notices", "This is incomplete", "bare: forbidden")
	d.do("reload")
	page := d.awaitText("text", "dana Sign out", "hers")
	for _, place := range []string{"url", "sockets", "stored.disk"} {
		assert.NotContains(t, page.Get(place).String(), token, place)
	}

	d.do("click", "link", "hers")
	d.do("click", "link", "Logs")
	d.awaitText("notices", "Logs cannot be read", "--enable-logs")
	d.do("click", "link", "YAML")
	d.awaitText("yaml", "name: hers")
	d.do("click", "link", "Open in GraphiQL")
	d.awaitText("text", "query YAML(")
	d.do("click", "button", "Run operation")
	d.awaitText("text", `"yaml": "apiVersion`)
	d.do("back")

	d.do("click", "button", "Sign out")
	page = d.awaitText("heading", "Sign in")
	assert.NotContains(t, page.Get("stored").Raw, token)
	assert.NotContains(t, page.Get("text").Str, "hers")

	signIn(issuer.Token(t, h.Vars{"sub": "dana", "exp": time.Now().Add(15 * time.Second).Unix()}))
	d.awaitText("yaml", "name: hers")
	page = d.awaitText("notices", "Your session has ended")
	assert.Equal(t, "{}", page.Get("stored.tab").Str)
	assert.NotContains(t, page.Get("text").Str, "hers")

	d = openDashboard(t, issuer.Gateway(t, "--enable-logs"), objectView("bare", "Pod", ns, "hers", "logs"))
	signIn(token)
	d.awaitText("notices", "Logs cannot be read", "you may not read the logs")
}
