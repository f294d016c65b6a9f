package writes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// writers returns who, by the API server's audit log, has asked for a change at a path that was then made.
func (d suite) writers(t *testing.T, path string) (names []string) {
	text, err := os.ReadFile(d.AuditLog)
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
	d := suite{fixture.NewWriteGateway(t, east, h.Kubeconfig(t, east), "--enable-writes", "--enable-secret-values", "--log-level", "debug")}
	d.AuditLog = auditLog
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

func (d suite) testOutsider(t *testing.T) {
	ns := h.Namespace(t, d.Cluster)
	before := h.Create(t, d.Cluster, fixture.AppsPath(ns, "deployments"), `{metadata: {name: real}, spec: {`+fixture.RunningTemplate("real")+`}}`)
	for mutation, arguments := range writesByID {
		present := d.Write(t, fixture.Outsider, mutation, d.ID("apps", "Deployment", ns, "real"), arguments, "name")
		absent := d.Write(t, fixture.Outsider, mutation, d.ID("apps", "Deployment", ns, "fake"), arguments, "name")
		assertRefused(t, present, "FORBIDDEN", "", `User "user-3" cannot`)
		assert.Equal(t, absent.Raw, strings.ReplaceAll(present.Raw, "real", "fake"), "the answer must not tell what exists")
	}
	assertRefused(t, d.Apply(t, fixture.Outsider, ns, "", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`), "FORBIDDEN", "", `User "user-3" cannot`)
	assert.Equal(t, before.Raw, h.Get(t, d.Cluster, fixture.AppsPath(ns, "deployments/real")).Raw)

	// The right to write is not the right to read.
	d.Allow(t, fixture.Colleague, ns, "patch", "deployments/scale")
	response := d.As(fixture.Colleague).Do(t, `mutation($id: ID!) { workloadScale(id: $id, replicas: 2) { cached errors { code } object { name } } }`,
		h.Vars{"id": d.ID("apps", "Deployment", ns, "real")})
	assert.JSONEq(t, `{"cached": true, "errors": [], "object": null}`, response.Get("data.workloadScale").Raw)
	assert.Equal(t, "FORBIDDEN", response.Get("errors.0.extensions.code").Str)

	for id, message := range map[string]string{
		"%%": "not an ID", d.ID("", "Cluster", "", ""): "that of a cluster", d.ID("apps", "Deployment", ns, ".."): "cannot be an object's name",
		d.ID("apps", "Deployment", "..", "real"): "cannot be a namespace's name", d.ID("apps", "Deployment", "", "real"): "needs a namespace",
		d.ID("..", "Namespace", "", ns): "does not serve", d.ID("", "Namespace", ns, ns): "has no namespace",
	} {
		assert.Contains(t, d.Write(t, fixture.Outsider, "resourceDelete", id, "").Get("errors.0.message").Str, message)
	}

	d.Write(t, fixture.Outsider, "resourceDelete", d.ID("", "Pod", ns, "a\nlevel=INFO msg=audit"), "dryRun: true")
	assert.Contains(t, d.Gateway.Log(), `msg=audit caller=user-3 action=resourceDelete cluster=east kind=Pod namespace=`+ns+
		` name="a\nlevel=INFO msg=audit" dryRun=true outcome=FORBIDDEN`+"\n")
	assert.Equal(t, 1, strings.Count(d.Gateway.Log(), "caller=user-2 action=workloadScale cluster=east kind=Deployment.apps namespace="+ns+" name=real dryRun=false outcome=OK\n"))
}

func (d suite) testOff(t *testing.T) {
	ns := d.Workspace(t)
	off := fixture.NewWriteGateway(t, d.Cluster, d.Cluster.Kubeconfig)
	id := fmt.Sprintf("id: %q ", d.ID("apps", "Deployment", ns, "web"))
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
		response := off.As(fixture.Editor).Do(t, fmt.Sprintf(`mutation { it: %s(%s) { errors { code } } }`, mutation, arguments), nil)
		h.Null(t, response.Get("data.it"))
		assert.Equal(t, "FORBIDDEN", response.Get("errors.0.extensions.code").Str, mutation)
		assert.Contains(t, response.Get("errors.0.message").Str, flag)
	}
	assert.Equal(t, len(calls), strings.Count(off.Gateway.Log(), "outcome=DISABLED"))
}

func (d suite) testGatewayIdentity(t *testing.T) {
	ns := d.Workspace(t)
	const manifest = `{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}`
	// The robot may do all that a gateway needs, but impersonate nobody.
	h.Kubectl(t, d.Cluster, "create", "clusterrole", "robot", "--verb=get,list,watch,create,patch", "--resource=*.*")
	h.Kubectl(t, d.Cluster, "create", "clusterrolebinding", "robot", "--clusterrole=robot", "--user=robot", "--serviceaccount="+ns+":robot")

	config, err := clientcmd.LoadFromFile(h.Kubeconfig(t, d.Cluster))
	require.NoError(t, err)
	config.AuthInfos[d.Cluster.Name].Impersonate = "robot"
	asRobot := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, asRobot))
	assertRefused(t, fixture.NewWriteGateway(t, d.Cluster, asRobot, "--enable-writes").Apply(t, fixture.Editor, ns, "", fmt.Sprintf(manifest, "a")), "FORBIDDEN", "", "itself impersonates")

	h.Kubectl(t, d.Cluster, "create", "serviceaccount", "robot", "-n", ns)
	account := d.Cluster.ConfigFor(lab.User{Token: strings.TrimSpace(h.Kubectl(t, d.Cluster, "create", "token", "robot", "-n", ns))})
	refused := fixture.NewWriteGateway(t, d.Cluster, h.Kubeconfig(t, lab.Context{Name: d.Cluster.Name, Config: account}), "--enable-writes").Apply(t, fixture.Editor, ns, "", fmt.Sprintf(manifest, "b"))
	assertRefused(t, refused, "FORBIDDEN", "", "right to impersonate")
	assert.NotContains(t, refused.Raw, "robot")

	local := fixture.WriteGateway{Cluster: d.Cluster, Gateway: h.Start(t, nil, "--kubeconfig", asRobot, "--enable-writes").Ready(t)}
	requireWritten(t, local.Apply(t, fixture.Outsider, ns, "", fmt.Sprintf(manifest, "c")))
	assertRefused(t, local.Write(t, fixture.Outsider, "resourceDelete", d.ID("", "ConfigMap", ns, "c"), ""), "FORBIDDEN", "", `User "robot" cannot delete`)
	assert.Equal(t, "c robot", h.Kubectl(t, d.Cluster, "get", "configmaps", "-n", ns, "-o", `jsonpath={.items[*].metadata.name} {..fleetgraph\.dev/creator}`))
}

func TestLogsAreReadAsTheCaller(t *testing.T) {
	t.Parallel()
	c := fixture.Running(t)
	ns := h.Namespace(t, c)
	pod := fixture.NewLoggingPod(t, ns, "web", "", "app")
	pod.Write("app", "hello")
	pod.Run(0, "app")
	on, off := fixture.NewWriteGateway(t, c, c.Kubeconfig, "--enable-logs"), fixture.NewWriteGateway(t, c, c.Kubeconfig, "--enable-writes")
	on.Allow(t, fixture.Editor, ns, "get, list, watch", "pods/log, pods")
	on.Allow(t, fixture.Colleague, ns, "get, list, watch", "pods")
	vars := h.Vars{"id": on.ID("", "Pod", ns, "web")}
	const query, stream = `query($id: ID!) { node(id: $id) { ... on Pod { logs { lines { text } } } } }`, `subscription($id: ID) { logs(id: $id) { lines { text } events { message } } }`

	h.Eventually(t, func(t h.T) {
		assert.Equal(t, []string{"hello"}, h.Strings(on.As(fixture.Editor).Query(t, query, vars).Get("node.logs.lines.#.text")))
		refusal := on.As(fixture.Colleague).Do(t, query, vars).Get("errors.0")
		assert.Equal(t, "FORBIDDEN", refusal.Get("extensions.code").Str)
		assert.Contains(t, refusal.Get("message").Str, `User "user-2" cannot get resource "pods/log"`)
		assert.Contains(t, off.As(fixture.Editor).Do(t, query, vars).Get("errors.0.message").Str, "--enable-logs")
	})
	for g, want := range map[*h.Gateway]string{on.As(fixture.Editor): "hello", on.As(fixture.Colleague): "may not read the logs", off.As(fixture.Editor): "--enable-logs"} {
		for s, seen := g.Subscribe(t, stream, vars), ""; !strings.Contains(seen, want); {
			message, err := s.Read()
			require.NoError(t, err, "waiting for %q after %s", want, seen)
			seen += message.Raw
			require.True(t, want == "hello" || !strings.Contains(seen, "hello"), seen)
		}
	}
}

// suite holds the subtests of [TestWrites], which share one gateway.
type suite struct{ fixture.WriteGateway }
