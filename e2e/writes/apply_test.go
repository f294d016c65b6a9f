package writes_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

const creatorPath = `metadata.annotations.fleetgraph\.dev/creator`

func configMapPath(ns, name string) string { return "/api/v1/namespaces/" + ns + "/configmaps/" + name }

func (d suite) testApply(t *testing.T) {
	ns, judge := d.Workspace(t), h.Namespace(t, d.Cluster)
	manifest := "\uFEFF" + strings.ReplaceAll(`# settings
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
immutable: no
data:
  script: |
    one
    ---
    two
---
---
{"apiVersion": "v1", "kind": "List", "items": [
  {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "lock"}, "spec": {"holderIdentity": "me"}},
  {"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "old"},
   "spec": {"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}}]}
`, "\n", "\r\n")
	contents := func(ns string) string {
		return h.Kubectl(t, d.Cluster, "get", "configmaps,leases,hpa", "-n", ns, "-o", "jsonpath={.items[*]['data','immutable','spec']}")
	}

	dry := d.Apply(t, fixture.Editor, ns, "dryRun: true", manifest)
	requireWritten(t, dry)
	assert.Equal(t, "one\n---\ntwo\n", dry.Get("results.0.preview.data.script").Str)
	assert.Equal(t, "user-1", dry.Get("results.0.preview."+creatorPath).Str)
	assert.Equal(t, int64(1), dry.Get("results.2.preview.spec.minReplicas").Int(), "the server's default")
	assert.Equal(t, "[false,false,false]", dry.Get("results.#.cached").Raw)
	assert.Empty(t, contents(ns))

	applied := d.Apply(t, fixture.Editor, ns, "", manifest)
	requireWritten(t, applied)
	assert.JSONEq(t, `[[1,3,"settings",true],[2,15,"lock",true],[2,15,"old",true]]`, applied.Get("results.#.[document,line,name,created]").Raw)
	h.Kubectl(t, d.Cluster, "apply", "--server-side", "-n", judge, "-f", h.File(t, "manifest.yaml", manifest))
	assert.Equal(t, contents(judge), contents(ns))
	assert.Equal(t, []string{"user-1", "user-1"}, d.writers(t, configMapPath(ns, "settings")), "the apply, and its creator")

	// Each answer holds its own write, now that the kind is watched.
	d.As(fixture.Editor).Await(t, fmt.Sprintf(`{ node(id: %q) { __typename } }`, applied.Get("results.0.id").Str), `{"node": {"__typename": "ConfigMap"}}`)
	for i := range 10 {
		result := d.As(fixture.Editor).Query(t, `mutation($m: String!) { resourcesApply(manifest: $m, clusters: ["east"]) { results { created cached object { json } } } }`,
			h.Vars{"m": fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: %s}, data: {count: "%d"}}`, ns, i)}).Get("resourcesApply.results.0")
		assert.JSONEq(t, fmt.Sprintf(`[false, true, {"count": "%d"}]`, i), result.Get("[created,cached,object.json.data]").Raw)
	}
}

func (d suite) testApplyErrors(t *testing.T) {
	ns := d.Workspace(t)
	const good = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\ndata: {a: mine}\n"
	unparsed := d.Apply(t, fixture.Editor, ns, "", good+"---\nkind: ConfigMap\ndata:\n\ta: b\n")
	assertRefused(t, unparsed, "BAD_USER_INPUT", "manifest", "document 2, line 8")
	assert.Equal(t, "[]", unparsed.Get("results").Raw)
	assert.Empty(t, h.Get(t, d.Cluster, configMapPath(ns, "")).Get("items").Array())

	const deployment = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {%s, %s}}\n"
	results := d.Apply(t, fixture.Editor, ns, "", fmt.Sprintf(deployment, "replicas: -1, minReadySeconds: -1", fixture.RunningTemplate("web"))+
		fmt.Sprintf(deployment, "replicaz: 1", fixture.RunningTemplate("web"))+fmt.Sprintf(deployment, "replicas: many, paused: 3", fixture.RunningTemplate("web"))+
		"---\n{apiVersion: nowhere.example/v1, kind: Thing, metadata: {name: a}}\n---\n"+good).Get("results").Array()
	require.Len(t, results, 5)
	assert.ElementsMatch(t, []string{"spec.replicas", "spec.minReadySeconds"}, h.Strings(results[0].Get("errors.#.field")))
	assertRefused(t, results[1], "BAD_USER_INPUT", "spec.replicaz", "not declared")
	assert.ElementsMatch(t, []string{"spec.replicas", "spec.paused"}, h.Strings(results[2].Get("errors.#.field")))
	assertRefused(t, results[3], "NOT_SERVED", "", "nowhere.example/v1")
	requireWritten(t, results[4])

	h.Patch(t, d.Cluster, configMapPath(ns, "good"), "data: {a: theirs}")
	assertRefused(t, d.Apply(t, fixture.Editor, ns, "", good), "CONFLICT", "data.a", "conflict with")
	requireWritten(t, d.Apply(t, fixture.Editor, ns, "force: true", good))
	assert.Equal(t, "mine", h.Get(t, d.Cluster, configMapPath(ns, "good")).Get("data.a").Str)

	warned := d.Apply(t, fixture.Editor, ns, "", `{apiVersion: v1, kind: Endpoints, metadata: {name: old}}`).Get("results.0.warnings")
	assert.Len(t, warned.Array(), 1)
	assert.Contains(t, warned.Raw, "deprecated")
}

func (d suite) testApplyToMany(t *testing.T) {
	ns := d.Workspace(t)
	west := fixture.WriteGateway{Cluster: lab.New(t, lab.Options{Name: "west"})}
	h.Kubectl(t, west.Cluster, "create", "namespace", ns)
	west.Allow(t, fixture.Editor, ns, "create, patch", "configmaps")
	proxy, cut := h.Proxy(t, west.Cluster)
	proxy.Cut()
	config := h.File(t, "config.yaml", `clusters: {east: {labels: {env: prod}}, west: {labels: {env: prod}}, down: {labels: {env: prod}}}`)
	g := fixture.NewWriteGateway(t, d.Cluster, h.Kubeconfig(t, d.Cluster, west.Cluster, lab.Context{Name: "down", Config: cut}, lab.Context{Name: "other", Config: cut}), "--enable-writes", "--config", config,
		"--admin-group", lab.UserGroup, "--state-file", filepath.Join(t.TempDir(), "state.json")).As(fixture.Editor)
	apply := func(where string) gjson.Result {
		return g.Query(t, `mutation($m: String!, $ns: String!) { resourcesApply(manifest: $m, defaultNamespace: $ns, `+where+`) {
			errors { field code message } results { clusterName name errors { code } } } }`,
			h.Vars{"ns": ns, "m": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: b}}"}).Get("resourcesApply")
	}

	assertRefused(t, apply(`clusters: ["east", "esat"]`), "NOT_FOUND", "clusters", `"esat"`)
	assertRefused(t, apply(`clusterSelector: "env=test"`), "NOT_FOUND", "clusters", "no cluster matches")
	assertRefused(t, apply(`clusterSelector: " "`), "BAD_USER_INPUT", "clusterSelector", "every cluster")
	assertRefused(t, apply(`force: true`), "BAD_USER_INPUT", "clusters", "no target clusters")
	assert.Empty(t, d.writers(t, configMapPath(ns, "a")))

	assertRefused(t, apply(`resourceGroup: "coast"`), "BAD_USER_INPUT", "", "no resource group")
	requireWritten(t, g.Query(t, `mutation { it: resourceGroupCreate(name: "coast", input: {clusters: ["west", "other"]}) { errors { message } } }`, nil).Get("it"))
	assert.Equal(t, []string{"west", "west"}, h.Strings(apply(`resourceGroup: "coast", clusterSelector: "env=prod", dryRun: true`).Get("results.#.clusterName")))

	payload := apply(`clusterSelector: "env=prod"`)
	assert.JSONEq(t, fixture.AsJSON(t, `[[down, a, [UNAVAILABLE]], [down, b, [UNAVAILABLE]], [east, a, []], [east, b, []], [west, a, []], [west, b, [FORBIDDEN]]]`),
		payload.Get("results.#.[clusterName,name,errors.#.code]").Raw)
	assert.Contains(t, payload.Get("errors.2.message").Str, `cluster "west", document 2 (ServiceAccount "b")`)
	assert.NotContains(t, payload.Raw, proxy.Addr())
	for _, c := range []*lab.Cluster{d.Cluster, west.Cluster} {
		assert.Equal(t, "user-1", h.Get(t, c, configMapPath(ns, "a")).Get(creatorPath).Str)
	}
}

func (d suite) testApplyOutOfTime(t *testing.T) {
	ns := d.Workspace(t)
	d.Allow(t, fixture.Operator, "", "create, patch", "customresourcedefinitions")
	d.Allow(t, fixture.Operator, ns, "create, patch", "configmaps")
	// The second object waits for a version that is never served, for longer than the operation may take.
	results := fixture.NewWriteGateway(t, d.Cluster, d.Cluster.Kubeconfig, "--enable-writes", "--max-time", "10s").Apply(t, fixture.Operator, ns, "", `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: slows.time.example}, spec: {group: time.example,
  scope: Namespaced, names: {kind: Slow, plural: slows}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
---
{apiVersion: time.example/v2, kind: Slow, metadata: {name: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: late}}`).Get("results.#.errors.#.code")
	assert.JSONEq(t, `[[], ["LIMIT_EXCEEDED"], ["LIMIT_EXCEEDED"]]`, results.Raw)
	assert.Empty(t, d.writers(t, configMapPath(ns, "late")))
}

func (d suite) testCreator(t *testing.T) {
	ns := d.Workspace(t)
	d.Allow(t, fixture.Colleague, ns, "patch", "configmaps")
	apply := func(user int, name, annotations string) gjson.Result {
		requireWritten(t, d.Apply(t, user, ns, "force: true", fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s %s}}`, name, annotations)))
		return h.Get(t, d.Cluster, configMapPath(ns, name)).Get(creatorPath)
	}
	const forged = ", annotations: {fleetgraph.dev/creator: boss}"
	assert.Equal(t, "user-1", apply(fixture.Editor, "mine", forged).Str)
	for _, annotations := range []string{forged, "", ", annotations: null", ", annotations: {}", ", annotations: {a: b}", ", annotations: {fleetgraph.dev/creator: null}", ""} {
		assert.Equal(t, "user-1", apply(fixture.Colleague, "mine", annotations).Str, annotations)
	}
	h.Create(t, d.Cluster, configMapPath(ns, ""), `{metadata: {name: older}}`)
	assert.False(t, apply(fixture.Editor, "older", forged).Exists(), "the editor did not create it")
}

func (d suite) testCustomKinds(t *testing.T) {
	ns := h.Namespace(t, d.Cluster)
	d.Allow(t, fixture.Operator, "", "create, patch", "customresourcedefinitions")
	d.Allow(t, fixture.Operator, ns, `"*"`, "gizmos, gizmos/scale")
	const manifest = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gizmos.writes.example}, spec: {
  group: writes.example, scope: Namespaced, names: {kind: Gizmo, plural: gizmos}, versions: [{name: v2, served: true, storage: true,
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}},
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
      size: {type: integer, maximum: 5}, template: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}}]}}
---
{apiVersion: writes.example/v2, kind: Gizmo, metadata: {name: one}, spec: {size: 1, template: {spec: {containers: [{name: app, image: "app:1"}]}}}}`
	assertRefused(t, d.Apply(t, fixture.Operator, ns, "dryRun: true", manifest), "UNCHECKED", "", "does not create its CustomResourceDefinition")
	applied := d.Apply(t, fixture.Operator, ns, "", manifest)
	requireWritten(t, applied)
	h.Null(t, applied.Get("results.0.namespaceName"))

	id, path := applied.Get("results.1.id").Str, "/apis/writes.example/v2/namespaces/"+ns+"/gizmos/one"
	d.As(fixture.Operator).Await(t, fmt.Sprintf(`{ node(id: %q) { id } }`, id), fmt.Sprintf(`{"node": {"id": %q}}`, id))
	assert.Equal(t, int64(4), d.Write(t, fixture.Operator, "workloadScale", id, "replicas: 4", "json").Get("object.json.spec.size").Int())
	assertRefused(t, d.Write(t, fixture.Operator, "workloadScale", id, "replicas: 6"), "BAD_USER_INPUT", "spec.size", "less than or equal to 5")
	requireWritten(t, d.Write(t, fixture.Operator, "workloadSetImage", id, `image: "app:2"`))
	assert.JSONEq(t, `[4, "app:2"]`, h.Get(t, d.Cluster, path).Get("spec.[size,template.spec.containers.0.image]").Raw)
	assert.True(t, d.Write(t, fixture.Operator, "resourceDelete", id, "").Get("cached").Bool())
	assert.Empty(t, h.Kubectl(t, d.Cluster, "get", "gizmos", "-n", ns, "-o", "name"))
}

func (d suite) testCRDCalledNamespaces(t *testing.T) {
	const name = "namespace-sample"
	kind := fixture.CustomKind{Group: "test.my.domain", Kind: "Namespace", Version: "v1beta1", ClusterScoped: true}
	kind.Install(t, d.Cluster)
	h.Patch(t, d.Cluster, fixture.DefinitionsPath+"/namespaces.test.my.domain", `spec: {versions: [{name: v1beta1, served: true, storage: true,
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`)
	custom, core := kind.Create(t, d.Cluster, "", name, "spec: {size: 1}"), h.Create(t, d.Cluster, "/api/v1/namespaces", "metadata: {name: "+name+"}")
	// The caller could change the core namespace, if a request went astray.
	d.Allow(t, fixture.Operator, "", "get, create, patch, delete", "namespaces, namespaces/scale")

	id := d.ID(kind.Group, kind.Kind, "", name)
	h.Eventually(t, func(t h.T) {
		assert.Contains(t, h.Get(t, d.Cluster, "/apis/test.my.domain/v1beta1").Raw, "namespaces/scale")
	})
	for mutation, arguments := range writesByID {
		switch payload := d.Write(t, fixture.Operator, mutation, id, arguments); mutation {
		case "workloadScale", "workloadSetImage", "resourceDelete":
			assertRefused(t, payload, "UNROUTABLE", "", "cannot route")
		default:
			assertRefused(t, payload, "BAD_USER_INPUT", "id", "Namespace.test.my.domain")
		}
	}
	assertRefused(t, d.Apply(t, fixture.Operator, "default", "", `{apiVersion: test.my.domain/v1beta1, kind: Namespace, metadata: {name: `+name+`, labels: {a: b}}}`), "UNROUTABLE", "", "cannot route")

	_, err := d.Cluster.Kubectl(t.Context(), "delete", "--raw", kind.Path("")+"/"+name)
	require.ErrorContains(t, err, "NotFound", "the API server must still be unable to route it")
	assert.Equal(t, custom.Get("metadata").Raw, h.Get(t, d.Cluster, kind.Path("")).Get("items.0.metadata").Raw)
	assert.Equal(t, core.Raw, h.Get(t, d.Cluster, "/api/v1/namespaces/"+name).Raw)
}

func (d suite) testNamespaceCreate(t *testing.T) {
	create := func(user int, name, arguments string) gjson.Result {
		return d.As(user).Query(t, fmt.Sprintf(`mutation { namespaceCreate(cluster: "east", name: %q, %s) { errors { field code message }
			namespace { %s object { displayName description creator } } quota { %[3]s } } }`, name, arguments, fixture.WriteFields), nil).Get("namespaceCreate")
	}
	exists := func(name string) bool {
		return h.Kubectl(t, d.Cluster, "get", "namespace", name, "--ignore-not-found") != ""
	}
	const quota = `quota: {pods: "10", cpu: "1500m"}`
	d.Allow(t, fixture.Operator, "", "create, get", "namespaces")
	assertRefused(t, create(fixture.Outsider, "team", quota), "FORBIDDEN", "", `cannot create resource "namespaces"`)
	assertRefused(t, create(fixture.Operator, "half", quota+", dryRun: true"), "FORBIDDEN", "", "passed the dry run, but its quota did not")
	assert.False(t, exists("half"))
	half := create(fixture.Operator, "half", quota)
	assertRefused(t, half, "FORBIDDEN", "", "the namespace was created, but its quota was not")
	assert.True(t, half.Get("namespace.created").Bool() && exists("half"))

	d.Allow(t, fixture.Operator, "", "create", "resourcequotas")
	assertRefused(t, create(fixture.Operator, "team", `quota: {cpu: "lots"}`), "BAD_USER_INPUT", "spec.hard[cpu]", "nothing was created")
	assertRefused(t, create(fixture.Operator, "team", `quota: {pods: "-1"}`), "BAD_USER_INPUT", "spec.hard[pods]", "nothing was created")
	assertRefused(t, create(fixture.Operator, "Team", ""), "BAD_USER_INPUT", "metadata.name", "RFC 1123")
	dry := create(fixture.Operator, "team", quota+", dryRun: true")
	requireWritten(t, dry)
	assert.JSONEq(t, `["team", "team", "1500m"]`, dry.Get("[namespace.preview.metadata.name,quota.preview.metadata.namespace,quota.preview.spec.hard.cpu]").Raw)
	assert.False(t, exists("team"))

	made := create(fixture.Operator, "team", quota+`, displayName: "Équipe <1>", description: "a: b\n", labels: {tier: "gold"}`)
	requireWritten(t, made)
	assert.JSONEq(t, `{"displayName": "Équipe <1>", "description": "a: b\n", "creator": "user-4"}`, made.Get("namespace.object").Raw)
	assert.Equal(t, "gold", h.Get(t, d.Cluster, "/api/v1/namespaces/team").Get("metadata.labels.tier").Str)
	stored := h.Get(t, d.Cluster, "/api/v1/namespaces/team/resourcequotas/default")
	assert.JSONEq(t, `{"pods": "10", "cpu": "1500m"}`, stored.Get("spec.hard").Raw)
	assert.Equal(t, "user-4", stored.Get(creatorPath).Str)
	assert.Empty(t, h.Kubectl(t, d.Cluster, "get", "resourcequotas", "-n", "default", "-o", "name"), "the trial left nothing")
	assertRefused(t, create(fixture.Operator, "team", quota), "ALREADY_EXISTS", "", "already exists")
}
