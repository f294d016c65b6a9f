package queries_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestCredentialsForSeveralNamespaces(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{})
	user := c.Users[0]
	for _, ns := range []string{"shop", "pay", "ml", "closed"} {
		h.Create(t, c, "/api/v1/namespaces", fmt.Sprintf(`{metadata: {name: %s}}`, ns))
		h.Create(t, c, "/api/v1/namespaces/"+ns+"/configmaps", `{metadata: {name: settings}}`)
		for i := range 3 {
			fixture.PlainPod(t, c, ns, fmt.Sprint(ns, "-", i), "")
		}
		if ns != "closed" {
			h.Kubectl(t, c, "create", "rolebinding", "own", "--namespace", ns, "--clusterrole=cluster-admin", "--user", user.Name)
		}
	}
	kubeconfig := h.Kubeconfig(t, lab.Context{Name: "lab", Config: c.ConfigFor(user), Namespace: "shop"})
	kubectl := func(t h.T, resource string, namespaces ...string) (names []string) {
		for _, ns := range namespaces {
			out := h.Kubectl(t, c, "get", resource, "--kubeconfig", kubeconfig, "--namespace", ns, "--output=jsonpath={.items[*].metadata.name}")
			names = append(names, strings.Fields(out)...)
		}
		return names
	}
	// expect waits for the objects that kubectl shows in some namespaces, with these gaps.
	expect := func(g *h.Gateway, list string, named, shown []string, gaps ...string) {
		t.Helper()
		want := kubectl(t, strings.ToLower(list), shown...)
		h.Eventually(t, func(t h.T) {
			answer := g.Query(t, fmt.Sprintf(`query($in: [String!]) { list: %s(filter: {namespaces: $in}) {
				items { name } coverage { gaps { reason } } } }`, list), h.Vars{"in": named}).Get("list")
			assert.ElementsMatch(t, want, h.Strings(answer.Get("items.#.name")))
			assert.ElementsMatch(t, gaps, h.Strings(answer.Get("coverage.gaps.#.reason")))
		})
	}
	all := []string{"shop", "pay", "ml"}

	g := h.Start(t, nil, "--kubeconfig", kubeconfig).Ready(t)
	expect(g, "pods", nil, all[:1], "FORBIDDEN")
	expect(g, "pods", all, all)
	expect(g, "configMaps", all, all)
	expect(g, "pods", nil, all[:1], "FORBIDDEN") // What was asked before changes nothing.
	expect(g, "pods", []string{"pay", "closed"}, []string{"pay"}, "FORBIDDEN")
	expect(g, "pods", []string{"pay", "../no such name"}, []string{"pay"})
	assert.Equal(t, "FORBIDDEN", g.Do(t, `{ pod(cluster: "lab", namespace: "closed", name: "closed-0") { name } }`, nil).Get("errors.0.extensions.code").Str)

	t.Log("a follower has the leader watch them")
	withRedis := append(lab.NewRedis(t, lab.RedisOptions{}).Flags(), "--kubeconfig", kubeconfig)
	h.Start(t, nil, withRedis...).Ready(t)
	follower := h.Start(t, nil, withRedis...).Ready(t)
	expect(follower, "pods", all, all)
	s := fixture.Subscribe(t, follower, "pods", h.Vars{"namespaces": []string{"ml"}}, "name")
	require.Len(t, s.Snapshot(), 3)
	fixture.PlainPod(t, c, "ml", "late", "")
	assert.Equal(t, []string{"ADDED late"}, fixture.Summary(s.Changes()))

	t.Log("--namespace names them in advance")
	named := h.Start(t, nil, "--kubeconfig", kubeconfig, "--namespace", "pay", "--namespace", "ml").Ready(t)
	expect(named, "pods", nil, all, "FORBIDDEN")

	refused := h.Run(t, "serve", "--kubeconfig", kubeconfig, "--listen", "127.0.0.1:0", "--namespace", "Pay")
	assert.Equal(t, 1, refused.Status)
	assert.Contains(t, refused.Stderr, `--namespace "Pay"`)
}
