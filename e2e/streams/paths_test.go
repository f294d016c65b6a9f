package streams_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// filtered is a change stream and a live query of the same filter.
type filtered struct {
	t            *testing.T
	stream, live *h.Subscription
}

// followFilter opens both, and requires them to begin with these names.
func followFilter(t *testing.T, g *h.Gateway, list string, filter h.Vars, names ...string) filtered {
	t.Helper()
	f := filtered{t, fixture.Subscribe(t, g, list, filter, "name"),
		g.Subscribe(t, `query($filter: Filter) @live { `+list+`(filter: $filter) { items { name } } }`, h.Vars{"filter": filter})}
	require.ElementsMatch(t, names, fixture.ValuesAt(f.stream.Snapshot(), "object.name"))
	require.ElementsMatch(t, names, h.Strings(f.live.Next().Get("items.#.name")))
	return f
}

// expect requires the stream's next change, and the names in the live query's next result.
func (f filtered) expect(change string, names ...string) {
	f.t.Helper()
	require.Equal(f.t, []string{change}, fixture.Summary(f.stream.Changes()))
	require.ElementsMatch(f.t, names, h.Strings(f.live.Next().Get("items.#.name")))
}

func TestAPodEntersAFilterWhenItsNodeChanges(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	for _, name := range []string{"a", "b"} {
		fixture.CreateNode(t, c, ns+"-"+name, "1", "1Gi")
		h.Create(t, c, fixture.PodsPath(ns), fmt.Sprintf(`{metadata: {name: %s}, spec: {nodeName: %s-%[1]s, containers: [{name: app, image: app}]}}`, name, ns))
	}
	node := fixture.NodesPath + "/" + ns
	pods := followFilter(t, h.Serve(t, c), "pods", h.Vars{"where": []h.Vars{{"path": "node.labels['pool']", "eq": ns}}})

	h.Patch(t, c, node+"-a", `metadata: {labels: {pool: `+ns+`}}`)
	pods.expect("ADDED a", "a")
	h.Patch(t, c, node+"-b", `metadata: {labels: {pool: `+ns+`}}`)
	pods.expect("ADDED b", "a", "b")
	h.Patch(t, c, node+"-a", `metadata: {labels: {pool: other}}`)
	pods.expect("LEFT a", "b")
	h.Delete(t, c, node+"-b")
	pods.expect("LEFT b")
}

func TestAConfigMapLeavesAFilterWhenAPodUsesIt(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	h.Create(t, c, "/api/v1/namespaces/"+ns+"/configmaps", `{metadata: {name: settings}}`)
	g := h.Serve(t, c)
	h.Eventually(t, func(t h.T) { fixture.One(t, g, "configMaps", ns, "settings", "name") })
	unused := followFilter(t, g, "configMaps", h.Vars{"namespaces": []string{ns}, "where": []h.Vars{{"path": "pods.totalCount", "eq": 0}}}, "settings")

	h.Create(t, c, fixture.PodsPath(ns), `{metadata: {name: web}, spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: settings}}]}]}}`)
	unused.expect("LEFT settings")
	h.Delete(t, c, fixture.PodsPath(ns)+"/web")
	unused.expect("ADDED settings", "settings")
}

func TestADurationFromNowFollowsTheClock(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	const age = 4 * time.Second
	old := followFilter(t, h.Serve(t, c), "pods", h.Vars{"namespaces": []string{ns}, "where": []h.Vars{{"path": "createdAt", "lt": (-age).String()}}})

	created := fixture.PlainPod(t, c, ns, "web", "").Get("metadata.creationTimestamp").Time()
	old.expect("ADDED web", "web")
	assert.GreaterOrEqual(t, time.Since(created), age, "the pod matched too early")
}
