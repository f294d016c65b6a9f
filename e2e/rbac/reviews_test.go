package rbac_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func errorCode(t h.T, g *h.Gateway) string {
	return g.Do(t, podsQuery, nil).Get("errors.0.extensions.code").Str
}

func TestStaleClusterThatAnswersStillReviews(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	addPod(t, c, ns, "app")
	leaver, latecomer := newAccount(t, c, ns), newAccount(t, c, ns)
	allow(t, c, group("system:serviceaccounts:"+ns), ns, rule(read, "pods"))
	front := h.NewFront(t, c)
	admin := serve(t, c, []lab.Endpoint{front})
	awaitPods(t, as(admin, leaver), "app")

	front.Answer("/version", http.StatusBadGateway, `{}`)
	admin.Await(t, `{ cluster(name: "home") { state } }`, `{"cluster": {"state": "STALE"}}`)
	h.Delete(t, c, "/api/v1/namespaces/"+ns+"/serviceaccounts/"+subjectOf(leaver).Name)
	awaitPods(t, as(admin, latecomer), "app")
	h.Eventually(t, func(t h.T) { assert.Equal(t, "UNAUTHENTICATED", errorCode(t, as(admin, leaver))) })
}

// webhook returns the kubeconfig of an authenticator and authorizer that knows every token that
// starts with "hook-" as that user, and allows nothing. It refuses a token that
// starts with "status-" with that HTTP status, as EKS's does with 403. It fails while broken is set.
func webhook(t *testing.T, broken *atomic.Bool) string {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || broken.Load() {
			http.Error(w, "out of order", http.StatusBadRequest) // The API server would retry a 500.
			return
		}
		review := gjson.ParseBytes(body)
		token := review.Get("spec.token").Str
		status, err := strconv.Atoi(strings.TrimPrefix(token, "status-"))
		if err != nil {
			status = http.StatusOK
		}
		reply(w, status, h.Vars{
			"apiVersion": review.Get("apiVersion").Str, "kind": review.Get("kind").Str,
			"status": h.Vars{"allowed": false, "authenticated": strings.HasPrefix(token, "hook-"), "user": h.Vars{"username": token}},
		})
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL}
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return h.Kubeconfig(t, lab.Context{Name: "webhook", Config: config})
}

func TestFailingWebhooksAreNoDenial(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	config := webhook(t, &broken)
	c := lab.New(t, lab.Options{Name: "home", APIServerFlags: []string{
		"--authorization-mode=Webhook", "--authorization-webhook-config-file=" + config, "--authorization-webhook-cache-unauthorized-ttl=0",
		"--authentication-token-webhook-config-file=" + config, "--authentication-token-webhook-cache-ttl=0",
	}})
	addPod(t, c, "default", "app")
	allow(t, c, subjectOf(c.Users[0]), "default", rule(read, "pods"))
	admin := serve(t, c, nil)
	assert.Equal(t, `["FORBIDDEN"]`, admin.Bearing("hook-ann").Query(t, podsQuery, nil).Get("pods.coverage.gaps.#.reason").Raw)
	for _, token := range []string{"made-up", "status-401", "status-403"} {
		assert.Equal(t, "UNAUTHENTICATED", errorCode(t, admin.Bearing(token)), token)
	}

	broken.Store(true)
	assert.Equal(t, "UNAVAILABLE", errorCode(t, admin.Bearing("hook-bob")))
	assert.Contains(t, admin.Log(), "an authenticator failed")
	assert.NotContains(t, admin.Log(), "hook-bob")

	assert.JSONEq(t, `[{"cluster": "home", "reason": "FAILED", "message": "your permissions cannot be checked: one of the cluster's authorizers failed"}]`,
		as(admin, c.Users[1]).Query(t, podsQuery, nil).Get("pods.coverage.gaps").Raw)
	require.Equal(t, []string{"app"}, ownNames(t, c, c.Users[0], podsPath("default")), "RBAC allows before the webhook is asked")
	awaitPods(t, as(admin, c.Users[0]), "app")
}

// One API server plays both clusters, and binds the group as kubeadm does.
func TestKubeadmsAdminsCountOnlyInTheAuthCluster(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	addPod(t, c, ns, "app")
	allow(t, c, group("kubeadm:cluster-admins"), ns, rule(read, "pods"))
	front := h.NewFront(t, c)
	front.Answer("/apis/authentication.k8s.io/v1/tokenreviews", http.StatusCreated, `{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview",
		"status": {"authenticated": true, "user": {"username": "kubernetes-admin", "groups": ["kubeadm:cluster-admins"]}}}`)
	g := serve(t, c, []lab.Endpoint{front, lab.Context{Name: "other", Config: c.Config}})
	const query = `{ pod(cluster: %q, namespace: %q, name: "app") { name } }`
	g.Await(t, fmt.Sprintf(query, "home", ns), `{"pod": {"name": "app"}}`)
	assert.Equal(t, "FORBIDDEN", g.Do(t, fmt.Sprintf(query, "other", ns), nil).Get("errors.0.extensions.code").Str)
}

// One API server plays both clusters.
func TestPrefixedAccountIsNotAuthenticatedInWrites(t *testing.T) {
	t.Parallel()
	c := home(t)
	open, bound := h.Namespace(t, c), h.Namespace(t, c)
	account := newAccount(t, c, bound)
	allow(t, c, group("system:authenticated"), open, rule("get create patch", "configmaps"))
	allow(t, c, subjectOf(lab.User{Name: "hub:" + account.Name}), bound, rule("get create patch", "configmaps"))
	config := h.File(t, "config.yaml", `clusters: {member: {user-prefix: "hub:"}}`)
	admin := serve(t, c, []lab.Endpoint{c, lab.Context{Name: "member", Config: c.Config}}, "--config", config, "--enable-writes")
	apply := func(t h.T, user lab.User, namespace string) string {
		return as(admin, user).Query(t, `mutation($manifest: String!) { resourcesApply(manifest: $manifest, clusters: ["member"]) { errors { code } } }`,
			h.Vars{"manifest": fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": %q, "name": "a"}}`, namespace)},
		).Get("resourcesApply.errors.#.code").Raw
	}
	h.Eventually(t, func(t h.T) {
		assert.Equal(t, `[]`, apply(t, c.Users[0], open))
		assert.Equal(t, `[]`, apply(t, account, bound))
	})
	assert.Equal(t, `["FORBIDDEN"]`, apply(t, account, open))
}
