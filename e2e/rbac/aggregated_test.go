package rbac_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/kubernetes"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

const (
	projects      = `resources(group: "tenants.example", kind: "Project")`
	projectsQuery = `{ ` + projects + ` { totalCount items { id name } coverage { complete gaps { reason message } } } }`
	projectStream = `subscription($since: String) { resources(group: "tenants.example", kind: "Project", since: $since) {
		reset synced cursor coverage { gaps { reason } } changes { type object { name json } } } }`

	// everyPath reaches the Projects and Apps of ann and bob in each way that the schema has.
	everyPath = `query($ann: ID!, $bob: ID!) {
		list: ` + projects + ` { totalCount items { json children(filter: {kinds: ["App"]}) { items { json } } } }
		apps: resources(group: "tenants.example", kind: "App", filter: {namespaces: ["default"]}) { totalCount items { json } }
		ann: node(id: $ann) { ... on CustomResource { json } }
		bob: node(id: $bob) { ... on CustomResource { json } }
		named: resource(cluster: "home", group: "tenants.example", kind: "App", namespace: "default", name: "bob") { json }
		workloads { totalCount items { json pods { totalCount } } }
		pods { items { name workload { json } owners { object { json } } related(depth: 2) { objects { json } } } }
		search(text: "", filter: {kinds: ["Project", "App"]}) { totalCount items { json } }
		anywhere: search(text: "bob") { items { json } }
		problems { items { object { json } } }
		broken: problems(filter: {kinds: ["Project"]}) { totalCount items { object { json } } }
	}`
)

// ownNames returns what the API server lists at a path for a user's own token.
func ownNames(t h.T, c *lab.Cluster, user lab.User, path string) []string {
	client, err := kubernetes.NewForConfig(c.ConfigFor(user))
	require.NoError(t, err)
	body, err := client.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(background)
	require.NoError(t, err)
	return h.Strings(gjson.GetBytes(body, "items.#.metadata.name"))
}

func awaitProjects(t *testing.T, c *lab.Cluster, g *h.Gateway, user lab.User) (list gjson.Result) {
	t.Helper()
	h.Eventually(t, func(t h.T) {
		list = as(g, user).Query(t, projectsQuery, nil).Get("resources")
		want := ownNames(t, c, user, extensionPath+"/projects")
		require.Equal(t, want, h.Strings(list.Get("items.#.name")))
		require.EqualValues(t, len(want), list.Get("totalCount").Int())
		require.True(t, list.Get("coverage.complete").Bool(), list.Raw)
	})
	return list
}

func TestAggregatedAPIShowsEachCallerTheirOwn(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Name: "home"})
	server := newExtension(t, c)
	ann, bob, root := c.Users[0], c.Users[1], lab.User{Token: c.Config.BearerToken}
	// To read everything is not to be allowed everything.
	allow(t, c, group(lab.UserGroup), "", rule(read, "*"))
	for name, user := range map[string]lab.User{"ann": ann, "bob": bob} {
		server.change("ADDED", "Project", "", name, user)
		server.change("ADDED", "Project", "", name+"-2", user)
		server.change("ADDED", "App", "default", name, user)
		h.Create(t, c, podsPath("default"), fmt.Sprintf(`{metadata: {name: %[1]s, ownerReferences: [
			{apiVersion: tenants.example/v1, kind: App, name: %[1]s, uid: App-%[1]s, controller: true}]}, spec: {containers: [{name: app, image: app}]}}`, name))
	}
	front := h.NewFront(t, c)
	impersonating := serve(t, c, nil)
	plain := serve(t, c, []lab.Endpoint{front}, "--enable-logs=false")

	// The administrator's questions fill the caches.
	all := awaitProjects(t, c, impersonating, root)
	ids := h.Vars{"ann": all.Get(`items.#(name=="ann").id`).Str, "bob": all.Get(`items.#(name=="bob").id`).Str}
	for _, g := range []*h.Gateway{impersonating, plain} {
		awaitProjects(t, c, g, root)
		h.Eventually(t, func(t h.T) {
			for field, answer := range g.Query(t, everyPath, ids).Map() {
				if field != "ann" {
					require.Contains(t, answer.Raw, "private to "+bob.Name, "%s does not reach the objects", field)
				}
			}
		})
	}

	t.Run("in the caller's name", func(t *testing.T) {
		awaitProjects(t, c, impersonating, ann)
		awaitProjects(t, c, impersonating, bob)
		response := as(impersonating, ann).Do(t, everyPath, ids)
		assert.NotContains(t, response.Raw, "private to "+bob.Name)
		for _, path := range []string{"list", "list.items.0.children", "apps", "ann", "workloads", "pods.items.0.workload", "pods.items.0.owners",
			"pods.items.0.related", "search", "problems", "broken"} {
			assert.Contains(t, response.Get("data."+path).Raw, "private to "+ann.Name, path)
		}
		assert.Equal(t, `[2,1,1,1,3,2]`, response.Get(
			`data.[list.totalCount,apps.totalCount,workloads.totalCount,workloads.items.0.pods.totalCount,search.totalCount,broken.totalCount]`).Raw)
		for _, path := range []string{`["bob"]`, `["named"]`, `["pods","items",1,"workload"]`} {
			assert.Contains(t, response.Get(`errors.#.[path,extensions.code]`).Raw, `[`+path+`,"FORBIDDEN"]`)
		}
		h.Null(t, as(impersonating, ann).Query(t, `{ resource(cluster: "home", group: "tenants.example", kind: "Project", name: "none") { name } }`, nil).Get("resource"))

		server.change("ADDED", "Project", "", "ann-3", ann)
		assert.Contains(t, as(impersonating, ann).Query(t, projectsQuery, nil).Raw, "ann-3", "nothing is cached")
	})

	t.Run("without impersonation", func(t *testing.T) {
		g := as(plain, ann)
		list := g.Query(t, projectsQuery, nil).Get("resources")
		assert.Equal(t, `[0,["FORBIDDEN"]]`, list.Get("[totalCount,coverage.gaps.#.reason]").Raw)
		assert.Contains(t, list.Raw, "aggregated API")
		assert.NotContains(t, g.Do(t, everyPath, ids).Raw, "private to")
		first := g.Subscribe(t, projectStream, nil).Next()
		assert.Equal(t, `[[],["FORBIDDEN"]]`, first.Get("[changes,coverage.gaps.#.reason]").Raw)
		assert.False(t, front.Saw("Impersonate-User"))
	})

	t.Run("streams", func(t *testing.T) {
		g := as(impersonating, ann)
		changes, live := g.Subscribe(t, projectStream, nil), g.Subscribe(t, `query @live { `+projects+` { items { name } } }`, nil)
		first := changes.Next()
		assert.Equal(t, ownNames(t, c, ann, extensionPath+"/projects"), h.Strings(first.Get("changes.#.object.name")))
		live.Next()

		// The cache's log now has changes to what ann may not see.
		server.change("DELETED", "Project", "", "bob-2", bob)
		server.change("ADDED", "Project", "", "bob-3", bob)
		server.change("DELETED", "Project", "", "ann-2", ann)
		awaitProjects(t, c, impersonating, root)
		want := ownNames(t, c, ann, extensionPath+"/projects")
		for _, stream := range []*h.Subscription{changes, g.Subscribe(t, projectStream, h.Vars{"since": first.Get("cursor").Str})} {
			for payload := stream.Next(); ; payload = stream.Next() {
				require.NotContains(t, payload.Raw, "bob")
				require.True(t, payload.Get("reset").Bool(), payload.Raw)
				if assert.ObjectsAreEqual(want, h.Strings(payload.Get("changes.#.object.name"))) {
					break
				}
			}
		}
		assert.Equal(t, want, h.Strings(live.Next().Get("items.#.name")))
	})

	t.Run("a gateway that may not list APIServices", func(t *testing.T) {
		own := newAccount(t, c, "default")
		allow(t, c, subjectOf(own), "", rule(read, "pods namespaces configmaps projects"), rule("create", "tokenreviews subjectaccessreviews"))
		server.change("ADDED", "Project", "", "gateway", own)
		g := serve(t, c, []lab.Endpoint{lab.Context{Name: c.Name, Config: c.ConfigFor(own)}}, "--enable-logs=false")
		g.Await(t, `{ `+projects+` { items { name } } }`, `{"resources": {"items": [{"name": "gateway"}]}}`)
		list := as(g, ann).Query(t, projectsQuery, nil).Get("resources")
		assert.Equal(t, `[0,["FORBIDDEN"]]`, list.Get("[totalCount,coverage.gaps.#.reason]").Raw)
		assert.Contains(t, list.Raw, "cannot list APIServices")
		awaitPods(t, as(g, ann), "ann", "bob")
	})

	t.Run("while the server is down", func(t *testing.T) {
		server.stop()
		list := as(impersonating, ann).Query(t, projectsQuery, nil).Get("resources")
		assert.Equal(t, `[0,["FAILED"]]`, list.Get("[totalCount,coverage.gaps.#.reason]").Raw)
	})
}
