package clusters_test

import (
	"fmt"
	"os"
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

func TestRegistryLifeOfACluster(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	namespace := h.Namespace(t, c)
	h.Create(t, c, "/apis/storage.k8s.io/v1/storageclasses", fmt.Sprintf(`{metadata: {name: %s}, provisioner: example.test/disk}`, namespace))
	flags, stateFile := fixture.RegistryFlags(t, c)
	g := h.Start(t, nil, append(flags, "--log-level", "debug")...).Ready(t)
	g.Await(t, `{ clusters { totalCount } }`, `{"clusters": {"totalCount": 0}}`)

	input := fixture.TokenInput(c, c.Config.BearerToken)
	input["environment"], input["provider"], input["description"] = "production", "EKS", "The <shop>"
	input["labels"], input["defaultStorageClass"] = h.Vars{"region": "eu"}, namespace
	const details = "source host authMode environment provider description labels registeredStorageClass"
	require.JSONEq(t, fmt.Sprintf(`{"source": "REGISTRY", "host": %q, "authMode": "TOKEN", "environment": "production", "provider": "EKS",
		"description": "The <shop>", "labels": {"region": "eu"}, "registeredStorageClass": %q}`, c.Config.Host, namespace),
		fixture.SaveCluster(t, g, "Register", "prod", input, details).Raw)
	require.Equal(t, "name CONFLICT", fixture.RegistryError(t, g, "Register", "prod", input))
	fixture.AwaitState(t, g, "prod", "READY")
	require.Equal(t, h.Get(t, c, "/api/v1/namespaces/"+namespace).Get("metadata.uid").Str, fixture.One(t, g, "namespaces", "", namespace, "uid").Get("uid").Str)
	g.Await(t, `{ cluster(name: "prod") { defaultStorageClass { name } } }`, fmt.Sprintf(`{"cluster": {"defaultStorageClass": {"name": %q}}}`, namespace))

	live := g.Subscribe(t, `query @live { cluster(name: "prod") { environment } }`, nil)
	require.Equal(t, "production", live.Next().Get("environment").Str)
	require.JSONEq(t, `{"state": "READY", "environment": "staging", "provider": "EKS", "labels": {}}`,
		fixture.SaveCluster(t, g, "Update", "prod", h.Vars{"environment": "staging", "labels": h.Vars{}}, "state environment provider labels").Raw)
	require.Equal(t, "staging", live.Next().Get("environment").Str)

	require.Equal(t, "credentials BAD_USER_INPUT", fixture.RegistryError(t, g, "Update", "prod", h.Vars{"host": c.Config.Host + "/elsewhere"}))
	fixture.SaveCluster(t, g, "Update", "prod", h.Vars{"credentials": h.Vars{"token": "revoked-token"}}, "name")
	fixture.AwaitState(t, g, "prod", "STALE")
	fixture.SaveCluster(t, g, "Update", "prod", h.Vars{"credentials": h.Vars{"token": c.Config.BearerToken}}, "name")
	fixture.AwaitState(t, g, "prod", "READY")

	const all = `{ cluster(name: "prod") { id instanceId createdAt ` + details + ` } }`
	before := g.Query(t, all, nil)
	g.Kill()
	stored, err := os.ReadFile(stateFile)
	require.NoError(t, err)
	require.NotContains(t, g.Log()+string(stored), c.Config.BearerToken)
	require.NotContains(t, g.Log(), "revoked-token")

	// A list that no longer allows the host holds for what is already registered.
	narrowed := h.Start(t, nil, flags[:4]...)
	fixture.AwaitState(t, narrowed, "prod", "UNREACHABLE")
	require.Contains(t, narrowed.Query(t, `{ cluster(name: "prod") { message } }`, nil).Raw, "--allow-host")
	narrowed.Kill()

	g = h.Start(t, nil, flags...)
	require.JSONEq(t, before.Raw, g.Query(t, all, nil).Raw)
	fixture.AwaitState(t, g, "prod", "READY")
	require.Equal(t, before.Get("cluster.id").Str, g.Query(t, `mutation { clusterRemove(name: "prod") { removedId } }`, nil).Get("*.removedId").Str)
	h.Null(t, g.Query(t, all, nil).Get("cluster"))
	again := fixture.SaveCluster(t, g, "Register", "prod", input, "instanceId").Get("instanceId").Str
	require.NotEmpty(t, again)
	require.NotEqual(t, before.Get("cluster.instanceId").Str, again)
}

func TestRegistryTestsClusters(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	flags, stateFile := fixture.RegistryFlags(t, c)
	g := h.Start(t, nil, append(flags, "--kubeconfig", c.Kubeconfig)...)
	try := func(vars h.Vars) gjson.Result {
		return g.Query(t, `mutation($name: String, $input: ClusterInput) { clusterTest(name: $name, input: $input) {
			reachable version message missingPermissions { verb group resource } errors { code } } }`, vars).Get("clusterTest")
	}
	pasted, err := os.ReadFile(c.Kubeconfig)
	require.NoError(t, err)
	healthy := fmt.Sprintf(`{"reachable": true, "version": %q, "message": null, "missingPermissions": [], "errors": []}`, h.Get(t, c, "/version").Get("gitVersion").Str)
	assert.JSONEq(t, healthy, try(h.Vars{"name": c.Name}).Raw)
	assert.JSONEq(t, healthy, try(h.Vars{"input": h.Vars{"credentials": h.Vars{"kubeconfig": string(pasted)}}}).Raw)

	// The lab's own certificate is one that the API server accepts, for a user without rights.
	key, err := os.ReadFile(filepath.Join(c.Dir, "tls.key"))
	require.NoError(t, err)
	authority := string(c.Config.CAData)
	byCertificate := h.Vars{"host": c.Config.Host, "credentials": h.Vars{"certificateAuthority": authority, "clientCertificate": authority, "clientKey": string(key)}}
	assert.Contains(t, try(h.Vars{"input": byCertificate}).Get("missingPermissions").Raw, `{"verb":"watch","group":"apps","resource":"deployments"}`)

	refused := try(h.Vars{"input": fixture.TokenInput(c, "unknown-token")})
	assert.Equal(t, "false", refused.Get("reachable").Raw)
	assert.Contains(t, refused.Get("message").Str, "refuses the credentials")
	h.Null(t, refused.Get("missingPermissions"))
	assert.Contains(t, try(h.Vars{"input": h.Vars{"host": c.Config.Host, "credentials": h.Vars{"token": "t"}}}).Get("message").Str, "certificate")
	assert.Equal(t, "NOT_FOUND", try(h.Vars{"name": "nowhere"}).Get("errors.0.code").Str)

	front := h.NewFront(t, c)
	assert.Equal(t, "HOST_NOT_ALLOWED", try(h.Vars{"input": fixture.TokenInput(&lab.Cluster{Config: front.Config}, "t")}).Get("errors.0.code").Str)
	assert.Empty(t, front.Requests())
	assert.NoFileExists(t, stateFile)
	assert.Equal(t, "CLIENT_CERTIFICATE", fixture.SaveCluster(t, g, "Register", "by-certificate", byCertificate, "authMode").Get("authMode").Str)
}

func TestRegistryNeverQuotesCredentials(t *testing.T) {
	t.Parallel()
	flags, _ := fixture.RegistryFlags(t, fixture.Bare(t))
	g := h.Start(t, nil, append(flags, "--log-level", "debug")...)
	const secret = "73519246"
	var answers []gjson.Result
	for _, literal := range []string{`"S"`, `{token: S}`, `{token: ["S"]}`, `{token: {a: "S"}}`, `{token: xS}`, `[{token: "S"}]`, `{token "S"}`, `{tokn: "S"}`, `{token: "\uZS"}`} {
		answers = append(answers, g.Do(t, `mutation { clusterTest(input: {credentials: `+strings.ReplaceAll(literal, "S", secret)+`}) { errors { message } } }`, nil))
	}
	answers = append(answers, g.Do(t, `mutation { clusterTest(input: {}) { reachable } } "`+secret+`"`, nil))
	for _, value := range []any{secret, []any{secret}, h.Vars{"token": []any{secret}}, h.Vars{"token": h.Vars{"a": secret}}, h.Vars{"tokn": secret},
		h.Vars{"kubeconfig": "users: *" + secret}, h.Vars{"kubeconfig": "kind: a" + secret}, h.Vars{"clientKey": secret}} {
		answers = append(answers, g.Do(t, fixture.ClusterMutation("Register", ""), h.Vars{"name": "a", "input": h.Vars{"credentials": value}}))
	}
	for _, answer := range answers {
		assert.Contains(t, answer.Raw, `"message"`)
		assert.NotContains(t, answer.Raw, secret)
	}
	assert.NotContains(t, g.Log(), secret)
}

func TestRegistryIsForAdmins(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	flags, _ := fixture.RegistryFlags(t, c)
	home := h.Kubeconfig(t, lab.Context{Name: "home", Config: c.Config})
	flags = append(flags, "--auth", "kubernetes", "--admin-group", "system:masters", "--kubeconfig", home)
	g := h.Start(t, nil, flags...).Ready(t)
	g.Header.Set("Authorization", "Bearer "+c.Config.BearerToken)
	input := fixture.TokenInput(c, c.Config.BearerToken)
	require.Equal(t, c.Config.Host, fixture.SaveCluster(t, g, "Register", "other", input, "host").Get("host").Str)
	require.Equal(t, "name CONFLICT", fixture.RegistryError(t, g, "Register", "home", input))
	require.Equal(t, "name BAD_USER_INPUT", fixture.RegistryError(t, g, "Update", "home", input))

	g.Header.Set("Authorization", "Bearer "+c.Users[0].Token)
	for _, field := range []string{`clusterRegister(name: "a", input: {})`, `clusterUpdate(name: "other", input: {})`, `clusterTest(name: "other")`,
		`clusterRemove(name: "other")`, `resourceGroupCreate(name: "a")`, `resourceGroupUpdate(name: "a")`, `resourceGroupDelete(name: "a")`} {
		answer := g.Do(t, "mutation { "+field+" { errors { code } } }", nil)
		assert.Equal(t, "FORBIDDEN", answer.Get("errors.0.extensions.code").Str, field)
		h.Null(t, answer.Get("data.*"))
	}
	require.JSONEq(t, `[{"name": "home", "source": "KUBECONFIG", "host": null}, {"name": "other", "source": "REGISTRY", "host": null}]`,
		g.Query(t, `{ clusters { items { name source host } } }`, nil).Get("clusters.items").Raw)
	g.Kill()

	fixture.RequireNoStart(t, "registered cluster", append(flags, "--auth-cluster", "other")...)
	// The one cluster that is not registered still reviews the tokens.
	g = h.Start(t, nil, flags...).Ready(t)
	g.Header.Set("Authorization", "Bearer "+c.Config.BearerToken)
	g.Await(t, `{ cluster(name: "other") { state } }`, `{"cluster": {"state": "READY"}}`)
}

func TestRegistryKeepsTheNameOfADeletedContext(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	flags, _ := fixture.RegistryFlags(t, c)
	path := h.Kubeconfig(t, lab.Context{Name: "home", Config: c.Config})
	g := h.Start(t, nil, append(flags, "--kubeconfig", path)...)
	input := fixture.TokenInput(c, c.Config.BearerToken)
	fixture.SaveCluster(t, g, "Register", "other", input, "name")
	require.NoError(t, lab.WriteKubeconfig(path, lab.Context{Name: "other", Config: c.Config}))
	g.Await(t, `{ clusters { items { name source } } }`, `{"clusters": {"items": [{"name": "other", "source": "KUBECONFIG"}]}}`)
	require.Equal(t, "name CONFLICT", fixture.RegistryError(t, g, "Register", "home", input))
}
