package rbac_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// The cluster is the gateway's twice: once to review tokens, and once behind a proxy that fails.
func TestOldVerdictsOutlastAnOutage(t *testing.T) {
	t.Parallel()
	// A cluster of its own, because other tests' bindings would drop its verdicts.
	c := lab.New(t, lab.Options{Name: "home"})
	addPod(t, c, "default", "app")
	user, latecomer := c.Users[0], c.Users[1]
	allow(t, c, group(lab.UserGroup), "default", rule(read, "pods"))
	// Verdicts last 30 s in any case.
	const grace, reviewTimeout = 38 * time.Second, 3 * time.Second

	endpoints, proxies := []lab.Endpoint{c}, map[string]*lab.Proxy{}
	for _, name := range []string{"cut", "silent"} {
		proxy, config := h.Proxy(t, c)
		endpoints, proxies[name] = append(endpoints, lab.Context{Name: name, Config: config}), proxy
	}
	admin := serve(t, c, endpoints, "--auth-grace", grace.String())
	g := as(admin, user)
	awaitPods(t, g, "app", "app", "app")
	time.Sleep(reviewTimeout) // The first lists of the bindings drop the verdicts twice.
	awaitPods(t, g, "app", "app", "app")
	asked := time.Now()
	proxies["cut"].Cut()
	// This one falls silent so late that it is still READY when the verdicts expire.
	silence := time.AfterFunc(26*time.Second, proxies["silent"].Silence)
	defer silence.Stop()

	for time.Since(asked) < grace-2*reviewTimeout {
		began := time.Now()
		require.Len(t, podNames(t, g), 3, "after %v", time.Since(asked))
		require.Less(t, time.Since(began), reviewTimeout, "no query waits for a review to time out")
		time.Sleep(250 * time.Millisecond)
	}
	const inCut = `{ pods(filter: {clusters: ["cut"], namespaces: ["default"]}) { totalCount coverage { gaps { reason message } } } cluster(name: "cut") { message } }`
	assert.Equal(t, `["STALE"]`, g.Query(t, inCut, nil).Get("pods.coverage.gaps.#.reason").Raw)
	refusal := `{"totalCount": 0, "coverage": {"gaps": [
		{"reason": "FORBIDDEN", "message": "your permissions cannot be checked: the access review failed or timed out"}, {"reason": "STALE", "message": "it does not answer"}]}}`
	assert.JSONEq(t, refusal, as(admin, latecomer).Query(t, inCut, nil).Get("pods").Raw, "without an old verdict")

	awaitPods(t, g, "app")
	assert.JSONEq(t, refusal, g.Query(t, inCut, nil).Get("pods").Raw)
	assert.Equal(t, "it does not answer", g.Query(t, inCut, nil).Get("cluster.message").Str)
	assert.Contains(t, admin.Query(t, inCut, nil).Get("cluster.message").Str, proxies["cut"].Addr(), "admins see the host")

	proxies["cut"].Restore()
	proxies["silent"].Restore()
	awaitPods(t, g, "app", "app", "app")
}

func TestOnlyAdminsSeeRawErrors(t *testing.T) {
	t.Parallel()
	c := home(t)
	proxy, config := h.Proxy(t, c)
	proxy.Cut()
	front := h.NewFront(t, c)
	front.Answer("/api/v1/configmaps", 500, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 500, "message": "etcd.internal is down"}`)
	account := newAccount(t, c, "default")
	allow(t, c, subjectOf(account), "", rule(read, "configmaps pods nodes"))
	// Without a prefix the account would be nobody there, and refused without a review.
	prefix := h.File(t, "config.yaml", `clusters: {dead: {user-prefix: "home:"}}`)
	admin := serve(t, c, []lab.Endpoint{front, lab.Context{Name: "dead", Config: config}}, "--config", prefix)

	const query = `{ clusters { items { message usage { message } servedKinds { coverage { gaps { message } } } } }
		configMaps { coverage { gaps { cluster reason message } } } pod(cluster: "dead", namespace: "a", name: "b") { name }
		configMap(cluster: "home", namespace: "a", name: "b") { name } viewer { can(cluster: "dead", verb: "get", resource: "pods") } }`
	h.Eventually(t, func(t h.T) {
		answer := admin.Do(t, query, nil).Raw
		require.Contains(t, answer, proxy.Addr())
		require.Contains(t, answer, "etcd.internal")
	})
	response := as(admin, account).Do(t, query, nil)
	assert.Equal(t, `["UNREACHABLE","FAILED"]`, response.Get("data.configMaps.coverage.gaps.#.reason").Raw)
	assert.Equal(t, `["UNAVAILABLE","UNAVAILABLE","UNAVAILABLE"]`, response.Get("errors.#.extensions.code").Raw)
	assert.NotContains(t, response.Raw, "127.0.0.1")
	assert.NotContains(t, response.Raw, "etcd.internal")
}

func TestGatewayLacksRights(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	addPod(t, c, ns, "app")
	caller := newAccount(t, c, ns)
	allow(t, c, subjectOf(caller), ns, rule(read, "pods"))
	serveWith := func(t *testing.T, reviews string) *h.Gateway {
		own := newAccount(t, c, ns)
		allow(t, c, subjectOf(own), "", rule(read, "pods namespaces"), rule("create", reviews))
		return as(serve(t, c, []lab.Endpoint{lab.Context{Name: c.Name, Config: c.ConfigFor(own)}}), caller)
	}

	t.Run("token reviews", func(t *testing.T) {
		g := serveWith(t, "subjectaccessreviews")
		assert.Equal(t, "UNAVAILABLE", g.Do(t, podsQuery, nil).Get("errors.0.extensions.code").Str)
		assert.Contains(t, g.Log(), "tokenreviews.authentication.k8s.io is forbidden")
	})
	t.Run("access reviews", func(t *testing.T) {
		g := serveWith(t, "tokenreviews")
		g.Await(t, podsQuery, `{"pods": {"items": [], "coverage": {"gaps": [{"cluster": "home", "reason": "FAILED",
			"message": "your permissions cannot be checked: the gateway may not create access reviews"}]}}}`)
		assert.Contains(t, g.Log(), "subjectaccessreviews.authorization.k8s.io is forbidden")
	})
	t.Run("bindings", func(t *testing.T) {
		g := serveWith(t, "tokenreviews subjectaccessreviews")
		awaitPods(t, g, "app") // It tries every namespace, while they are few.
		for range 100 {
			h.Namespace(t, c)
		}
		awaitPods(t, g)
		assert.Contains(t, g.Query(t, podsQuery, nil).Raw, "the gateway cannot read the role bindings")
		g.Await(t, fmt.Sprintf(`{ pods(filter: {namespaces: [%q]}) { totalCount coverage { complete } } }`, ns),
			`{"pods": {"totalCount": 1, "coverage": {"complete": true}}}`)
	})
}
