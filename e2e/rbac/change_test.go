package rbac_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// bound is how soon a change of rights must show.
const bound = 5 * time.Second

const podStream = `subscription($since: String) { pods(since: $since) { reset synced cursor changes { type object { name } } } }`

func changedNames(changes []gjson.Result) (names []string) {
	for _, change := range changes {
		names = append(names, change.Get("object.name").Str)
	}
	return names
}

// It runs alone, since any other test's binding would keep its cursor from resuming.
func TestChangedRightsTakeEffect(t *testing.T) {
	c := home(t)
	first, second := h.Namespace(t, c), h.Namespace(t, c)
	addPod(t, c, first, "first")
	addPod(t, c, second, "second")
	account := newAccount(t, c, first)
	kept := allow(t, c, subjectOf(account), first, rule(read, "pods"))
	g := as(serve(t, c, nil), account)
	awaitPods(t, g, "first")

	resume := func(cursor string) gjson.Result { return g.Subscribe(t, podStream, h.Vars{"since": cursor}).Next() }
	cursor := func(t h.T) string { return g.Query(t, `{ pods { changesCursor } }`, nil).Get("pods.changesCursor").Str }
	// The first lists of the roles and bindings count as a change too.
	h.Eventually(t, func(attempt h.T) {
		require.Contains(attempt, g.Query(attempt, podsQuery, nil).Raw, "only in some namespaces")
		require.False(attempt, resume(cursor(attempt)).Get("reset").Bool())
	})
	stream, live := g.Subscribe(t, podStream, nil), g.Subscribe(t, `query @live { pods { items { name } } }`, nil)
	require.Equal(t, []string{"first"}, changedNames(stream.Snapshot()))
	require.Equal(t, `["first"]`, live.Next().Get("items.#.name").Raw)

	expect := func(what string, change func(), want ...string) {
		t.Helper()
		before := cursor(t)
		change()
		changed := time.Now()
		assert.ElementsMatch(t, want, changedNames(stream.Snapshot()), what)
		assert.ElementsMatch(t, want, h.Strings(live.Next().Get("items.#.name")), what)
		assert.ElementsMatch(t, want, podNames(t, g), what)
		assert.Less(t, time.Since(changed), bound, what)
		t.Logf("%s: %v", what, time.Since(changed))

		resumed := resume(before)
		assert.True(t, resumed.Get("reset").Bool(), what)
		assert.ElementsMatch(t, want, changedNames(resumed.Get("changes").Array()), what)
	}
	everyPod := h.Strings(h.Get(t, c, "/api/v1/pods").Get("items.#.metadata.name"))
	var added grant
	expect("a new binding", func() { added = allow(t, c, subjectOf(account), second, rule(read, "pods")) }, "first", "second")
	expect("a removed binding", func() { h.Delete(t, c, added.binding) }, "first")
	expect("an edited role", func() { h.Patch(t, c, kept.role, toJSON(t, h.Vars{"rules": []any{rule(read, "services")}})) })
	expect("a cluster binding", func() { added = allow(t, c, subjectOf(account), "", rule(read, "pods")) }, everyPod...)
	expect("a removed cluster role", func() { h.Delete(t, c, added.role) })
}

func TestStreamLosesAnEdge(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	addPod(t, c, ns, "app")
	account := newAccount(t, c, ns)
	allow(t, c, subjectOf(account), ns, rule(read, "pods"))
	edge := allow(t, c, subjectOf(account), ns, rule("get", "namespaces"))
	g := as(serve(t, c, nil), account)
	awaitPods(t, g, "app")

	stream := g.Subscribe(t, fmt.Sprintf(`subscription { pods(filter: {namespaces: [%q]}) {
		reset changes { object { namespace { labels } } } } }`, ns), nil)
	require.Equal(t, ns, stream.Next().Get(`changes.0.object.namespace.labels.kubernetes\.io/metadata\.name`).Str)
	h.Patch(t, c, "/api/v1/namespaces/"+ns, `{metadata: {labels: {team: a}}}`)
	require.Equal(t, "a", stream.Next().Get("changes.0.object.namespace.labels.team").Str, "a related object's change shows")

	h.Delete(t, c, edge.binding)
	message, err := stream.Read()
	require.NoError(t, err)
	assert.JSONEq(t, `{"reset": true, "changes": [{"object": {"namespace": null}}]}`, message.Get("payload.data.pods").Raw)
	assert.Equal(t, "FORBIDDEN", message.Get("payload.errors.0.extensions.code").Str)
}

func TestRevokedTokenEndsAStream(t *testing.T) {
	t.Parallel()
	c := home(t)
	ns := h.Namespace(t, c)
	account := newAccount(t, c, ns)
	stream := as(serve(t, c, nil), account).Subscribe(t, `query @live { viewer { name } }`, nil)
	require.Equal(t, account.Name, stream.Next().Get("name").Str)
	h.Delete(t, c, "/api/v1/namespaces/"+ns+"/serviceaccounts/"+subjectOf(account).Name)
	message, err := stream.Read()
	assert.EqualValues(t, 4403, websocket.CloseStatus(err), message.Raw)
	assert.ErrorContains(t, err, "UNAUTHENTICATED")
}

// tryLosingLogs needs a cluster that runs the pod web/web. The API server itself would let an open log run on.
func tryLosingLogs(t *testing.T, c *lab.Cluster, admin *h.Gateway) {
	account := newAccount(t, c, "default")
	allow(t, c, subjectOf(account), "web", rule("get", "pods"))
	logs := allow(t, c, subjectOf(account), "web", rule("get", "pods/log"))
	g, pod := as(admin, account), fmt.Sprintf(`(cluster: %q, namespace: "web", name: "web")`, c.Name)
	query := `{ pod` + pod + ` { can(verb: "get", subresource: "log") logs { container } } }`
	g.Await(t, query, `{"pod": {"can": true, "logs": {"container": "app"}}}`)
	stream := g.Subscribe(t, `subscription { logs`+pod+` { events { type } } }`, nil)
	for stream.Next().Get("events.0.type").Str != "STARTED" {
		continue
	}

	h.Delete(t, c, logs.binding)
	for {
		message, err := stream.Read()
		require.NoError(t, err)
		if !message.Get("payload.data.logs").Exists() {
			require.Contains(t, message.Raw, `"FORBIDDEN"`)
			break
		}
	}
	assert.Equal(t, "FORBIDDEN", g.Do(t, query, nil).Get("errors.0.extensions.code").Str)
}

func TestCallersShareNoStream(t *testing.T) {
	t.Parallel()
	c := home(t)
	admin := serve(t, c, nil)
	type tenant struct {
		namespace, cursor string
		g                 *h.Gateway
		stream, live      *h.Subscription
	}
	tenants := make([]tenant, 2)
	for i := range tenants {
		ns := h.Namespace(t, c)
		addPod(t, c, ns, ns)
		account := newAccount(t, c, ns)
		allow(t, c, subjectOf(account), ns, rule(read, "pods"))
		g := as(admin, account)
		awaitPods(t, g, ns)
		h.Eventually(t, func(t h.T) { require.Contains(t, g.Query(t, podsQuery, nil).Raw, "only in some namespaces") })
		stream, live := g.Subscribe(t, podStream, nil), g.Subscribe(t, `query @live { pods { items { name } } }`, nil)
		first := stream.Next()
		require.Equal(t, []string{ns}, changedNames(first.Get("changes").Array()))
		require.Equal(t, []string{ns}, h.Strings(live.Next().Get("items.#.name")))
		tenants[i] = tenant{ns, first.Get("cursor").Str, g, stream, live}
	}
	for _, own := range tenants {
		addPod(t, c, own.namespace, own.namespace+"-new")
	}
	for i, own := range tenants {
		both := []string{own.namespace, own.namespace + "-new"}
		assert.Equal(t, both[1:], changedNames(own.stream.Changes()))
		assert.Equal(t, both, h.Strings(own.live.Next().Get("items.#.name")))
		assert.Equal(t, both, changedNames(own.g.Subscribe(t, podStream, h.Vars{"since": tenants[1-i].cursor}).Snapshot()), "from the other's cursor")
	}
}
