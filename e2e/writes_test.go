package e2e_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// The users' parts, as indexes into a cluster's Users.
const (
	editor    = iota // gets roles in each test's namespace
	colleague        // likewise
	outsider         // never gets a role
	operator         // gets cluster roles
)

const writeFields = `id created cached preview warnings errors { field code message }`

// desk is a gateway that takes writes, and the cluster that knows its callers' tokens.
type desk struct {
	c *lab.Cluster
	g *h.Gateway
	// auditLog is the path of the API server's own, if it keeps one.
	auditLog string
}

func newDesk(t *testing.T, c *lab.Cluster, kubeconfig string, flags ...string) desk {
	flags = append([]string{"--kubeconfig", kubeconfig, "--auth", "kubernetes", "--auth-cluster", c.Name}, flags...)
	return desk{c: c, g: h.Start(t, nil, flags...).Ready(t)}
}

func (d desk) as(user int) *h.Gateway { return d.g.Bearing(d.c.Users[user].Token) }

// allow gives a user verbs on resources, in a namespace or else everywhere, and waits until that holds.
func (d desk) allow(t *testing.T, user int, ns, verbs, resources string) {
	kind, metadata := "ClusterRole", "{generateName: writes-}"
	path := "/apis/rbac.authorization.k8s.io/v1/cluster"
	if ns != "" {
		kind, path = "Role", "/apis/rbac.authorization.k8s.io/v1/namespaces/"+ns+"/"
	}
	name := d.c.Users[user].Name
	role := h.Create(t, d.c, path+"roles", fmt.Sprintf(`{metadata: %s, rules: [{apiGroups: ["*"], verbs: [%s], resources: [%s]}]}`, metadata, verbs, resources))
	h.Create(t, d.c, path+"rolebindings", fmt.Sprintf(`{metadata: %s, subjects: [{kind: User, name: %s}], roleRef: {kind: %s, name: %q}}`,
		metadata, name, kind, role.Get("metadata.name").Str))
	rule := role.Get("rules.0")
	h.Eventually(t, func(attempt h.T) {
		resource, subresource, _ := strings.Cut(rule.Get("resources.0").Str, "/")
		review := h.Create(t, d.c, "/apis/authorization.k8s.io/v1/subjectaccessreviews", fmt.Sprintf(
			`{spec: {user: %s, resourceAttributes: {namespace: %q, verb: %s, resource: %q, subresource: %q}}}`, name, ns, rule.Get("verbs.0").Raw, resource, subresource))
		require.True(attempt, review.Get("status.allowed").Bool())
	})
}

// workspace returns a new namespace in which the editor may do anything.
func (d desk) workspace(t *testing.T) string {
	ns := h.Namespace(t, d.c)
	d.allow(t, editor, ns, `"*"`, `"*"`)
	return ns
}

// id spells an ID out, as a caller could for an object that they may not see.
func (d desk) id(group, kind, ns, name string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(strings.Join([]string{group, kind, ns, name, d.c.Name}, "/")))
}

// write runs a mutation that takes an ID. With a selection, it also reads that of the object.
func (d desk) write(t *testing.T, user int, mutation, id, arguments string, selection ...string) gjson.Result {
	fields := writeFields
	if len(selection) > 0 {
		fields += " object { " + selection[0] + " }"
	}
	return d.as(user).Query(t, fmt.Sprintf(`mutation { it: %s(id: %q %s) { %s } }`, mutation, id, arguments, fields), nil).Get("it")
}

// apply applies a manifest to the desk's cluster, with ns as the default namespace.
func (d desk) apply(t *testing.T, user int, ns, arguments, manifest string) gjson.Result {
	return d.as(user).Query(t, fmt.Sprintf(`mutation($m: String!) { it: resourcesApply(manifest: $m, clusters: [%q], defaultNamespace: %q %s) {
		errors { field code message } results { clusterName document line kind namespaceName name %s } } }`, d.c.Name, ns, arguments, writeFields), h.Vars{"m": manifest}).Get("it")
}

// writers returns who, by the API server's audit log, has asked for a change at a path that was then made.
func (d desk) writers(t *testing.T, path string) (names []string) {
	text, err := os.ReadFile(d.auditLog)
	require.NoError(t, err)
	gjson.ForEachLine(string(text), func(event gjson.Result) bool {
		uri := event.Get("requestURI").Str
		if strings.HasPrefix(uri+"?", path+"?") && !strings.Contains(uri, "dryRun") && event.Get("responseStatus.code").Int() < 300 {
			names = append(names, event.Get("impersonatedUser.username").Str)
		}
		return true
	})
	return names
}

func requireWritten(t *testing.T, payload gjson.Result) {
	t.Helper()
	require.Equal(t, "[]", payload.Get("errors").Raw)
}

// assertRefused checks that a payload has one error, and what its message holds.
func assertRefused(t *testing.T, payload gjson.Result, code, field, message string) {
	t.Helper()
	if assert.Len(t, payload.Get("errors").Array(), 1, payload.Raw) {
		assert.Equal(t, code, payload.Get("errors.0.code").Str, payload.Raw)
		assert.Equal(t, field, payload.Get("errors.0.field").Str, payload.Raw)
		assert.Contains(t, payload.Get("errors.0.message").Str, message)
	}
}

func TestWrites(t *testing.T) {
	t.Parallel()
	auditLog := filepath.Join(t.TempDir(), "audit.log")
	policy := h.File(t, "policy.yaml", `---
{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
  rules: [{level: Metadata, verbs: [patch, delete]}]}`)
	east := lab.New(t, lab.Options{Name: "east", APIServerFlags: []string{"--audit-policy-file=" + policy, "--audit-log-path=" + auditLog}})
	d := newDesk(t, east, h.Kubeconfig(t, east), "--enable-writes", "--enable-secret-values", "--log-level", "debug")
	d.auditLog = auditLog
	for name, test := range map[string]func(*testing.T){
		"apply":              d.testApply,
		"apply's errors":     d.testApplyErrors,
		"apply to many":      d.testApplyToMany,
		"apply out of time":  d.testApplyOutOfTime,
		"creator":            d.testCreator,
		"custom kinds":       d.testCustomKinds,
		"CRD namespaces":     d.testCRDCalledNamespaces,
		"namespaceCreate":    d.testNamespaceCreate,
		"workloads":          d.testWorkloadWrites,
		"delete":             d.testDelete,
		"cordon":             d.testCordon,
		"secrets":            d.testSecretWrites,
		"reveal":             d.testReveal,
		"outsider":           d.testOutsider,
		"off":                d.testOff,
		"gateway's identity": d.testGatewayIdentity,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}

// writesByID are the arguments of each mutation that takes a Deployment's ID.
var writesByID = map[string]string{
	"workloadScale": "replicas: 9", "workloadRestart": "", "workloadSetImage": `image: "app:9"`,
	"workloadPause": "", "workloadResume": "", "workloadUndo": "", "resourceDelete": "",
}

func (d desk) testOutsider(t *testing.T) {
	ns := h.Namespace(t, d.c)
	before := h.Create(t, d.c, appsPath(ns, "deployments"), `{metadata: {name: real}, spec: {`+runningTemplate("real")+`}}`)
	for mutation, arguments := range writesByID {
		present := d.write(t, outsider, mutation, d.id("apps", "Deployment", ns, "real"), arguments, "name")
		absent := d.write(t, outsider, mutation, d.id("apps", "Deployment", ns, "fake"), arguments, "name")
		assertRefused(t, present, "FORBIDDEN", "", `User "user-3" cannot`)
		assert.Equal(t, absent.Raw, strings.ReplaceAll(present.Raw, "real", "fake"), "the answer must not tell what exists")
	}
	assertRefused(t, d.apply(t, outsider, ns, "", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`), "FORBIDDEN", "", `User "user-3" cannot`)
	assert.Equal(t, before.Raw, h.Get(t, d.c, appsPath(ns, "deployments/real")).Raw)

	// The right to write is not the right to read.
	d.allow(t, colleague, ns, "patch", "deployments/scale")
	response := d.as(colleague).Do(t, `mutation($id: ID!) { workloadScale(id: $id, replicas: 2) { cached errors { code } object { name } } }`,
		h.Vars{"id": d.id("apps", "Deployment", ns, "real")})
	assert.JSONEq(t, `{"cached": true, "errors": [], "object": null}`, response.Get("data.workloadScale").Raw)
	assert.Equal(t, "FORBIDDEN", response.Get("errors.0.extensions.code").Str)

	for id, message := range map[string]string{
		"%%": "not an ID", d.id("", "Cluster", "", ""): "that of a cluster", d.id("apps", "Deployment", ns, ".."): "cannot be an object's name",
		d.id("apps", "Deployment", "..", "real"): "cannot be a namespace's name", d.id("apps", "Deployment", "", "real"): "needs a namespace",
		d.id("..", "Namespace", "", ns): "does not serve", d.id("", "Namespace", ns, ns): "has no namespace",
	} {
		assert.Contains(t, d.write(t, outsider, "resourceDelete", id, "").Get("errors.0.message").Str, message)
	}

	d.write(t, outsider, "resourceDelete", d.id("", "Pod", ns, "a\nlevel=INFO msg=audit"), "dryRun: true")
	assert.Contains(t, d.g.Log(), `msg=audit caller=user-3 action=resourceDelete cluster=east kind=Pod namespace=`+ns+
		` name="a\nlevel=INFO msg=audit" dryRun=true outcome=FORBIDDEN`+"\n")
	assert.Equal(t, 1, strings.Count(d.g.Log(), "caller=user-2 action=workloadScale cluster=east kind=Deployment.apps namespace="+ns+" name=real dryRun=false outcome=OK\n"))
}

func (d desk) testOff(t *testing.T) {
	ns := d.workspace(t)
	off := newDesk(t, d.c, d.c.Kubeconfig)
	id := fmt.Sprintf("id: %q ", d.id("apps", "Deployment", ns, "web"))
	calls := map[string]string{
		"resourcesApply": `manifest: "", clusters: ["east"]`, "namespaceCreate": `cluster: "east", name: "a"`,
		"clusterNodeCordon": id, "clusterNodeUncordon": id, "secretReveal": id,
	}
	for mutation, arguments := range writesByID {
		calls[mutation] = id + arguments
	}
	for mutation, arguments := range calls {
		flag := "--enable-writes"
		if mutation == "secretReveal" {
			flag = "--enable-secret-values"
		}
		response := off.as(editor).Do(t, fmt.Sprintf(`mutation { it: %s(%s) { errors { code } } }`, mutation, arguments), nil)
		h.Null(t, response.Get("data.it"))
		assert.Equal(t, "FORBIDDEN", response.Get("errors.0.extensions.code").Str, mutation)
		assert.Contains(t, response.Get("errors.0.message").Str, flag)
	}
	assert.Equal(t, len(calls), strings.Count(off.g.Log(), "outcome=DISABLED"))
}

func (d desk) testGatewayIdentity(t *testing.T) {
	ns := d.workspace(t)
	const manifest = `{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}`
	// The robot may do all that a gateway needs, but impersonate nobody.
	h.Kubectl(t, d.c, "create", "clusterrole", "robot", "--verb=get,list,watch,create,patch", "--resource=*.*")
	h.Kubectl(t, d.c, "create", "clusterrolebinding", "robot", "--clusterrole=robot", "--user=robot", "--serviceaccount="+ns+":robot")

	config, err := clientcmd.LoadFromFile(h.Kubeconfig(t, d.c))
	require.NoError(t, err)
	config.AuthInfos[d.c.Name].Impersonate = "robot"
	asRobot := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, asRobot))
	assertRefused(t, newDesk(t, d.c, asRobot, "--enable-writes").apply(t, editor, ns, "", fmt.Sprintf(manifest, "a")), "FORBIDDEN", "", "itself impersonates")

	h.Kubectl(t, d.c, "create", "serviceaccount", "robot", "-n", ns)
	account := d.c.ConfigFor(lab.User{Token: strings.TrimSpace(h.Kubectl(t, d.c, "create", "token", "robot", "-n", ns))})
	refused := newDesk(t, d.c, h.Kubeconfig(t, lab.Context{Name: d.c.Name, Config: account}), "--enable-writes").apply(t, editor, ns, "", fmt.Sprintf(manifest, "b"))
	assertRefused(t, refused, "FORBIDDEN", "", "right to impersonate")
	assert.NotContains(t, refused.Raw, "robot")

	local := desk{c: d.c, g: h.Start(t, nil, "--kubeconfig", asRobot, "--enable-writes").Ready(t)}
	requireWritten(t, local.apply(t, outsider, ns, "", fmt.Sprintf(manifest, "c")))
	assertRefused(t, local.write(t, outsider, "resourceDelete", d.id("", "ConfigMap", ns, "c"), ""), "FORBIDDEN", "", `User "robot" cannot delete`)
	assert.Equal(t, "c robot", h.Kubectl(t, d.c, "get", "configmaps", "-n", ns, "-o", `jsonpath={.items[*].metadata.name} {..fleetgraph\.dev/creator}`))
}

func TestLogsAreReadAsTheCaller(t *testing.T) {
	t.Parallel()
	c := running(t)
	ns := h.Namespace(t, c)
	pod := newLoggingPod(t, ns, "web", "", "app")
	pod.write("app", "hello")
	pod.run(0, "app")
	on, off := newDesk(t, c, c.Kubeconfig, "--enable-logs"), newDesk(t, c, c.Kubeconfig, "--enable-writes")
	on.allow(t, editor, ns, "get, list, watch", "pods/log, pods")
	on.allow(t, colleague, ns, "get, list, watch", "pods")
	vars := h.Vars{"id": on.id("", "Pod", ns, "web")}
	const query, stream = `query($id: ID!) { node(id: $id) { ... on Pod { logs { lines { text } } } } }`, `subscription($id: ID) { logs(id: $id) { lines { text } events { message } } }`

	h.Eventually(t, func(t h.T) {
		assert.Equal(t, []string{"hello"}, h.Strings(on.as(editor).Query(t, query, vars).Get("node.logs.lines.#.text")))
		refusal := on.as(colleague).Do(t, query, vars).Get("errors.0")
		assert.Equal(t, "FORBIDDEN", refusal.Get("extensions.code").Str)
		assert.Contains(t, refusal.Get("message").Str, `User "user-2" cannot get resource "pods/log"`)
		assert.Contains(t, off.as(editor).Do(t, query, vars).Get("errors.0.message").Str, "--enable-logs")
	})
	for g, want := range map[*h.Gateway]string{on.as(editor): "hello", on.as(colleague): "may not read the logs", off.as(editor): "--enable-logs"} {
		for s, seen := g.Subscribe(t, stream, vars), ""; !strings.Contains(seen, want); {
			message, err := s.Read()
			require.NoError(t, err, "waiting for %q after %s", want, seen)
			seen += message.Raw
			require.True(t, want == "hello" || !strings.Contains(seen, "hello"), seen)
		}
	}
}
