package clusters_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestResourceGroups(t *testing.T) {
	t.Parallel()
	// A cluster of its own, since the sums are over all its nodes. It joins the fleet under three names.
	// The third has another URL, and so counts as another server.
	c := lab.New(t, lab.Options{})
	h.Create(t, c, fixture.NodesPath, `{metadata: {name: node}, status: {allocatable: {cpu: "4"}, capacity: {cpu: "4"}}}`)
	flags, _ := fixture.RegistryFlags(t, c)
	proxy, far := h.Proxy(t, c)
	flags = append(flags, "--allow-host", proxy.Addr())
	input := fixture.TokenInput(c, c.Config.BearerToken)
	input["host"] = far.Host
	g := h.Start(t, nil, append(flags, "--kubeconfig", h.Kubeconfig(t, lab.Context{Name: "a", Config: c.Config}, lab.Context{Name: "b", Config: c.Config}))...).Ready(t)
	fixture.SaveCluster(t, g, "Register", "c", input, "name")
	fixture.AwaitState(t, g, "c", "READY")
	change := func(field, fields string) gjson.Result {
		t.Helper()
		payload := g.Query(t, fmt.Sprintf(`mutation { payload: %s { errors { message } %s } }`, field, fields), nil).Get("payload")
		require.Equal(t, "[]", payload.Get("errors").Raw)
		return payload
	}

	live := g.Subscribe(t, `query @live { resourceGroups { name } }`, nil)
	require.Equal(t, "[]", live.Next().Raw)
	id := change(`resourceGroupCreate(name: "Payments EU", input: {environment: "production", infrastructure: "AWS"})`, "resourceGroup { id }").Get("resourceGroup.id").Str
	require.JSONEq(t, `[{"name": "Payments EU"}]`, live.Next().Raw)
	const inGroup = `clusterNodes(filter: {resourceGroups: ["Payments EU"]})`
	stream := g.Subscribe(t, `subscription { `+inGroup+` { reset synced changes { type object { cluster { name } } } } }`, nil)
	require.Empty(t, stream.Snapshot())

	require.JSONEq(t, `{"environment": "production", "clusters": {"items": [{"name": "a"}, {"name": "c"}]}, "usage": {"cpu": {"allocatable": 8}}}`,
		change(`resourceGroupUpdate(name: "Payments EU", input: {addClusters: ["c", "a"]})`,
			"resourceGroup { environment clusters { items { name } } usage { cpu { allocatable } } }").Get("resourceGroup").Raw)
	require.Len(t, stream.Changes(), 2)
	require.JSONEq(t, `{"all": {"totalCount": 2}, "both": {"totalCount": 1}, "none": {"totalCount": 0}, "clusters": {"totalCount": 2},
		"a": {"resourceGroups": [{"infrastructure": "AWS"}]}, "b": {"resourceGroups": [], "namespaces": {"totalCount": 0}}}`, g.Query(t, `{
		all: `+inGroup+` { totalCount }
		both: clusterNodes(filter: {resourceGroups: ["Payments EU"], clusters: ["b", "c"]}) { totalCount }
		none: clusterNodes(filter: {resourceGroups: []}) { totalCount }
		clusters(resourceGroups: ["Payments EU"]) { totalCount }
		a: cluster(name: "a") { resourceGroups { infrastructure } }
		b: cluster(name: "b") { resourceGroups { name } namespaces(filter: {resourceGroups: ["Payments EU"]}) { totalCount } } }`, nil).Raw)

	change(`resourceGroupUpdate(name: "Payments EU", input: {removeClusters: ["a"]})`, "")
	require.JSONEq(t, `{"type": "LEFT", "object": {"cluster": {"name": "a"}}}`, stream.Changes()[0].Raw)

	change(`resourceGroupUpdate(name: "Payments EU", newName: "Payments")`, "")
	ended, err := stream.Read()
	require.NoError(t, err)
	require.Contains(t, ended.Raw, "there is no resource group")
	require.Equal(t, "BAD_USER_INPUT", g.Do(t, `{ `+inGroup+` { totalCount } }`, nil).Get("errors.0.extensions.code").Str)

	change(`clusterRemove(name: "c")`, "")
	const byID = `query($id: ID!) { node(id: $id) { ... on ResourceGroup { name clusterNames } } }`
	require.JSONEq(t, `{"node": {"name": "Payments", "clusterNames": []}}`, g.Query(t, byID, h.Vars{"id": id}).Raw)
	require.Equal(t, id, change(`resourceGroupDelete(name: "Payments")`, "removedId").Get("removedId").Str)
	h.Null(t, g.Query(t, byID, h.Vars{"id": id}).Get("node"))
}
