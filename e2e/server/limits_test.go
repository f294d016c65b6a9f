package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// memoryCap is far below what any of the refused answers would take.
const memoryCap = 768 << 20

// peakMemory is the metric of what the Go runtime has ever taken from the system.
const peakMemory = "go_memstats_sys_bytes"

func aliased(n int, field string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "a%d: %s ", i, field)
	}
	return text.String()
}

func TestOverLimitInputIsRefusedWhileOthersAreServed(t *testing.T) {
	t.Parallel()
	c, i := fixture.Bare(t), fixture.NewIssuer(t)
	namespace := h.Namespace(t, c)
	for n := range 30 {
		fixture.PlainPod(t, c, namespace, fmt.Sprint("pod-", n), "")
	}
	h.Create(t, c, fixture.PodsPath(namespace), `{metadata: {name: big, annotations: {note: `+strings.Repeat("x", 200<<10)+`}}, spec: {containers: [{name: app, image: app}]}}`)
	h.Kubectl(t, c, "create", "clusterrole", namespace, "--verb=get,list,watch", "--resource=pods,namespaces")
	h.Kubectl(t, c, "create", "clusterrolebinding", namespace, "--clusterrole", namespace, "--group", namespace)
	as := func(g *h.Gateway, user string) *h.Gateway {
		return g.Bearing(i.Token(t, h.Vars{"sub": user, "groups": namespace}))
	}
	pods := func(levels int, fields string) string {
		return fmt.Sprintf(`{ pods(filter: {namespaces: [%q]}) { items { %s %s %s } } }`, namespace,
			strings.Repeat("namespace { pods { items { ", levels), fields, strings.Repeat("} } } ", levels))
	}
	g := i.Gateway(t)
	greedy, other := as(g, "greedy"), as(g, "other")
	served := func(t h.T) { assert.Len(t, other.Query(t, pods(0, "name"), nil).Get("pods.items").Array(), 31) }
	h.Eventually(t, served)

	bomb := pods(0, "...f0") + "fragment f12 on Pod { name }"
	for n := range 12 {
		bomb += fmt.Sprintf("fragment f%d on Pod { %s }", n, aliased(4, fmt.Sprintf("owner { ...f%d }", n+1)))
	}
	for _, over := range []struct{ limit, query string }{
		{"request body", "{ __typename }" + strings.Repeat(" ", 1<<20)},
		{"token limit", "{" + aliased(6000, "__typename") + "}"},
		{"deeper", pods(10, "name")},
		{"aliases", pods(0, aliased(1001, "name"))},
		{"aliases", bomb},
		{"steps to validate", pods(0, strings.Repeat("cluster { name } ", 2000))},
		{"introspection", "{ __schema { types {" + strings.Repeat("fields { type { ", 5) + "name" + strings.Repeat("} }", 5) + "} } }"},
		{"units of work", pods(7, "name")},
		{"units of work", pods(3, aliased(900, "name"))},
		{"response is over", pods(2, aliased(20, "json"))},
	} {
		var refusal sync.WaitGroup
		refusal.Go(func() {
			assert.Regexp(t, `^\{"errors":\[\{"message":"[^"]*`+over.limit+`.*"LIMIT_EXCEEDED"`, fmt.Sprintf("%.500s", greedy.Do(t, over.query, nil).Raw))
		})
		served(t)
		refusal.Wait()
		peak := g.Metric(t, peakMemory)
		t.Logf("%s: %.0f MiB so far", over.limit, peak/(1<<20))
		assert.Less(t, peak, float64(memoryCap), over.limit)
	}

	g = i.Gateway(t, "--max-time=3s", "--max-work=100G", "--max-response-size=100Gi", "--max-rate=1", "--max-subscriptions=1")
	greedy, other = as(g, "greedy"), as(g, "other")
	endless := pods(1, aliased(400, `namespace { pods(filter: {cel: "object.metadata.name == ''"}) { totalCount } }`))
	assert.Contains(t, greedy.Do(t, endless, nil).Get("errors.0.message").Str, "longer than the limit of 3s")
	greedy.Subscribe(t, "query @live "+whoAmI, nil).Next()
	second, err := greedy.Stream(t, h.SSE, "query @live "+whoAmI, nil).Read()
	require.NoError(t, err)
	assert.Contains(t, second.Get("errors.0.message").Str, "limit of 1 subscriptions")
	var last string
	for n := 0; n < 100 && last == ""; n++ {
		last = greedy.Do(t, whoAmI, nil).Get("errors.0.message").Str
	}
	assert.Contains(t, last, "operations a second")
	served(t)
	assert.Less(t, g.Metric(t, peakMemory), float64(memoryCap))
}
