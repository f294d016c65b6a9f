package rbac_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestGetAndListAreSeparateRights(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	controllers := "/api/v1/namespaces/" + ns + "/replicationcontrollers"
	h.Create(t, c, controllers, `{metadata: {name: named}, spec: {template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}}}`)
	addControlled(t, c, podsPath(ns), "named", controllers+"/named", podBody)
	addPod(t, c, ns, "other")
	getter, lister := newAccount(t, c, ns), newAccount(t, c, ns)
	allow(t, c, subjectOf(getter), ns, rule("get", "pods replicationcontrollers", "named"))
	allow(t, c, subjectOf(lister), ns, rule("list", "pods"))
	admin := serve(t, c, nil)
	awaitPods(t, as(admin, lister), "named", "other")

	query := fmt.Sprintf(`{ named: pod(cluster: "home", namespace: %q, name: "named") { workload { kind } }
		other: pod(cluster: "home", namespace: %[1]q, name: "other") { name } pods { totalCount } }`, ns)
	response := as(admin, getter).Do(t, query, nil)
	assert.JSONEq(t, `{"named": {"workload": {"kind": "ReplicationController"}}, "other": null, "pods": {"totalCount": 0}}`, response.Get("data").Raw)
	assert.Equal(t, `["FORBIDDEN"]`, response.Get("errors.#.extensions.code").Raw)
	response = as(admin, lister).Do(t, query, nil)
	assert.JSONEq(t, `{"named": null, "other": null, "pods": {"totalCount": 2}}`, response.Get("data").Raw)
	assert.Equal(t, `["FORBIDDEN","FORBIDDEN"]`, response.Get("errors.#.extensions.code").Raw)

	live := as(admin, lister).Subscribe(t, `query @live { pods { totalCount coverage { gaps { reason } } } }`, nil)
	assert.JSONEq(t, `{"totalCount": 0, "coverage": {"gaps": [{"reason": "FORBIDDEN"}]}}`, live.Next().Raw, "a stream needs watch too")
}

func TestSecretValueAndTokensAreNowhere(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	const value = "open-sesame-42"
	h.Kubectl(t, c, "apply", "--namespace", ns, "--filename",
		h.File(t, "secret.yaml", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": "`+value+`"}}`))
	account := newAccount(t, c, ns)
	allow(t, c, subjectOf(account), ns, rule(read, "secrets"))
	g := as(serve(t, c, nil, "--log-level", "debug"), account)

	var answer string
	h.Eventually(t, func(t h.T) {
		answer = g.Query(t, `{ secrets { items { json yaml annotations field(path: "data") } } viewer { name uid groups } }`, nil).Raw
		require.Contains(t, answer, "password")
	})
	for _, secret := range []string{value, base64.RawStdEncoding.EncodeToString([]byte(value)), account.Token, c.Config.BearerToken} {
		assert.NotContains(t, answer+g.Log(), secret)
	}
}

func TestNamesAcrossClusters(t *testing.T) {
	t.Parallel()
	c, other := home(t), lab.New(t, lab.Options{Name: "other"})
	ns := h.Namespace(t, c)
	user, account := c.Users[3], newAccount(t, c, ns)
	// Each pod is named after the one subject that may list it.
	for pod, who := range map[string]rbacv1.Subject{
		"user": subjectOf(user), "group": group(lab.UserGroup), "anyone": group("system:authenticated"),
		"prefixed-user": subjectOf(lab.User{Name: "corp:" + user.Name}), "prefixed-group": group("team:" + lab.UserGroup),
		"account": subjectOf(account), "accounts": group("system:serviceaccounts"),
		"prefixed-account": subjectOf(lab.User{Name: "corp:" + account.Name}),
	} {
		namespace := h.Namespace(t, other)
		addPod(t, other, namespace, pod)
		allow(t, other, who, namespace, rule(read, "pods"))
	}
	addPod(t, c, ns, "at-home")
	allow(t, c, subjectOf(account), ns, rule(read, "pods"))

	front := h.NewFront(t, other)
	config := h.File(t, "config.yaml", `clusters: {prefixed: {user-prefix: "corp:", group-prefix: "team:"}}`)
	admin := serve(t, c, []lab.Endpoint{c, front, lab.Context{Name: "prefixed", Config: other.Config}}, "--config", config)
	expect := func(g *h.Gateway, cluster string, pods ...string) {
		t.Helper()
		h.Eventually(t, func(t h.T) {
			list := g.Query(t, fmt.Sprintf(`{ pods(filter: {clusters: [%q]}) { items { name } } }`, cluster), nil)
			require.ElementsMatch(t, pods, h.Strings(list.Get("pods.items.#.name")), cluster)
		})
	}
	expect(as(admin, user), "other", "user", "group", "anyone")
	expect(as(admin, user), "prefixed", "prefixed-user", "prefixed-group", "anyone")
	expect(as(admin, account), "home", "at-home")
	expect(as(admin, account), "other")                        // Its name counts for nothing there.
	expect(as(admin, account), "prefixed", "prefixed-account") // A prefix does not put it in system:authenticated.
	expect(admin, "other", "anyone")                           // Neither system:masters nor being the gateway's admin counts there.

	assert.Equal(t, `["FORBIDDEN"]`, as(admin, account).Query(t, podsQuery, nil).Get(`pods.coverage.gaps.#(cluster=="other")#.reason`).Raw)

	assert.JSONEq(t, `{"authMode": "KUBERNETES", "name": "user-4", "groups": ["lab-users", "system:authenticated"], "isAdmin": false}`,
		as(admin, user).Query(t, `{ viewer { authMode name groups isAdmin } }`, nil).Get("viewer").Raw)
	assert.Equal(t, "UNAUTHENTICATED", as(admin, other.Users[3]).Do(t, podsQuery, nil).Get("errors.0.extensions.code").Str, "another cluster's token")
	assert.NotContains(t, front.Requests(), "/apis/authentication.k8s.io/v1/tokenreviews")
}
