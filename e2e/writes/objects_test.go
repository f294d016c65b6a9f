package writes_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func (d suite) testWorkloadWrites(t *testing.T) {
	ns := d.Workspace(t)
	const pod = `{initContainers: [{name: setup, image: "setup:1"}], containers: [{name: app, image: "app:1"}, {name: proxy, image: "proxy:1"}]}`
	for _, name := range []string{"ours", "judge"} {
		h.Create(t, d.Cluster, fixture.AppsPath(ns, "deployments"), `{metadata: {name: `+name+`}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: `+pod+`}}}`)
	}
	id, path := d.ID("apps", "Deployment", ns, "ours"), fixture.AppsPath(ns, "deployments/ours")
	for _, step := range []struct{ mutation, arguments, kubectl string }{
		{"workloadScale", "replicas: 0", "scale deployment/judge --replicas=0"},
		{"workloadSetImage", `container: "proxy", image: "proxy:2"`, "set image deployment/judge proxy=proxy:2"},
		{"workloadSetImage", `container: "setup", image: "setup:2"`, "set image deployment/judge setup=setup:2"},
		{"workloadPause", "", "rollout pause deployment/judge"},
		{"workloadResume", "", "rollout resume deployment/judge"},
	} {
		before := h.Get(t, d.Cluster, path).Raw
		dry := d.Write(t, fixture.Editor, step.mutation, id, step.arguments+" dryRun: true")
		requireWritten(t, dry)
		assert.Equal(t, before, h.Get(t, d.Cluster, path).Raw, step.mutation)

		h.Kubectl(t, d.Cluster, append(strings.Fields(step.kubectl), "-n", ns)...)
		want := h.Get(t, d.Cluster, fixture.AppsPath(ns, "deployments/judge")).Get("spec").Raw
		assert.JSONEq(t, want, d.Write(t, fixture.Editor, step.mutation, id, step.arguments, "json").Get("object.json.spec").Raw, step.mutation)
		assert.JSONEq(t, want, h.Get(t, d.Cluster, path).Get("spec").Raw, step.mutation)
		if step.mutation != "workloadScale" {
			assert.JSONEq(t, want, dry.Get("preview.spec").Raw, step.mutation)
		}
	}
	requireWritten(t, d.Write(t, fixture.Editor, "workloadRestart", id, ""))
	assert.False(t, h.Get(t, d.Cluster, path).Get(`spec.template.metadata.annotations.kubectl\.kubernetes\.io/restartedAt`).Time().IsZero())
	assert.Equal(t, []string{"user-1"}, d.writers(t, path+"/scale"))
	assert.Equal(t, []string{"user-1", "user-1", "user-1", "user-1", "user-1"}, d.writers(t, path))

	assertRefused(t, d.Write(t, fixture.Editor, "workloadScale", id, "replicas: -1"), "BAD_USER_INPUT", "spec.replicas", "greater than or equal to 0")
	assertRefused(t, d.Write(t, fixture.Editor, "workloadScale", d.ID("apps", "DaemonSet", ns, "a"), "replicas: 1"), "BAD_USER_INPUT", "id", "no scale subresource")
	assertRefused(t, d.Write(t, fixture.Editor, "workloadScale", d.ID("apps", "Deployment", ns, "gone"), "replicas: 1"), "NOT_FOUND", "", `"gone" not found`)
	assertRefused(t, d.Write(t, fixture.Editor, "workloadSetImage", id, `image: "a"`), "BAD_USER_INPUT", "container", "app, proxy, setup")
	assertRefused(t, d.Write(t, fixture.Editor, "workloadSetImage", id, `container: "ap", image: "a"`), "BAD_USER_INPUT", "container", `no container "ap"`)
	assertRefused(t, d.Write(t, fixture.Editor, "workloadUndo", id, ""), "NOT_FOUND", "toRevision", "no earlier revision")
	requireWritten(t, d.Write(t, fixture.Editor, "workloadPause", id, ""))
	for _, mutation := range []string{"workloadRestart", "workloadUndo"} {
		assertRefused(t, d.Write(t, fixture.Editor, mutation, id, ""), "CONFLICT", "spec.paused", "resume it first")
	}

	h.Kubectl(t, d.Cluster, "create", "cronjob", "nightly", "-n", ns, "--image=job:1", "--schedule=@daily")
	requireWritten(t, d.Write(t, fixture.Editor, "workloadSetImage", d.ID("batch", "CronJob", ns, "nightly"), `image: "job:2"`))
	assert.Equal(t, "job:2", h.Kubectl(t, d.Cluster, "get", "cronjob/nightly", "-n", ns, "-o", "jsonpath={..image}"))
}

func TestUndoMatchesKubectl(t *testing.T) {
	t.Parallel()
	c := fixture.Workshop(t)
	d := fixture.NewWriteGateway(t, c, c.Kubeconfig, "--enable-writes")
	for kind, replicas := range map[string]string{"Deployment": "replicas: 0,", "StatefulSet": "replicas: 0,", "DaemonSet": ""} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ours, judge := h.Namespace(t, c), h.Namespace(t, c)
			d.Allow(t, fixture.Editor, ours, "get, list, patch", "deployments, statefulsets, daemonsets, replicasets, controllerrevisions")
			resource, id := strings.ToLower(kind)+"s", d.ID("apps", kind, ours, "web")
			// settled waits for the controller to record the revision, and returns all that an undo sets.
			settled := func(ns string, revision int) (state string) {
				h.Eventually(t, func(t h.T) {
					numbers := h.Get(t, c, fixture.AppsPath(ns, "controllerrevisions")).Get("items.#.revision")
					o := h.Get(t, c, fixture.AppsPath(ns, resource+"/web"))
					require.Contains(t, append(h.Strings(numbers), o.Get(`metadata.annotations.deployment\.kubernetes\.io/revision`).Str), fmt.Sprint(revision))
					state = o.Get("[metadata.annotations,spec]").Raw
				})
				return state
			}
			for i, extra := range []string{"", `env: [{name: A, value: b}]`, `args: [c]`} {
				for _, ns := range []string{ours, judge} {
					require.NoError(t, c.Apply(t.Context(), fmt.Sprintf(`{apiVersion: apps/v1, kind: %s,
  metadata: {name: web, namespace: %s, annotations: {kubernetes.io/change-cause: "step %d", only-%[3]d: here}}, spec: {%s selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {no-such: node}, containers: [{name: app, image: "app:%[3]d", %[5]s}]}}}}`, kind, ns, i+1, replicas, extra)))
					settled(ns, i+1)
				}
			}

			assert.Equal(t, "app:2", d.Write(t, fixture.Editor, "workloadUndo", id, "dryRun: true").Get("preview.spec.template.spec.containers.0.image").Str)
			for i, to := range []int{0, 1, 0} {
				requireWritten(t, d.Write(t, fixture.Editor, "workloadUndo", id, fmt.Sprintf("toRevision: %d", to)))
				h.Kubectl(t, c, "rollout", "undo", "-n", judge, resource+"/web", fmt.Sprintf("--to-revision=%d", to))
				assert.JSONEq(t, settled(judge, 4+i), settled(ours, 4+i), "to revision %d", to)
			}
			assert.Contains(t, d.Write(t, fixture.Editor, "workloadUndo", id, "toRevision: 6").Get("warnings.0").Str, "nothing changed")
			assertRefused(t, d.Write(t, fixture.Editor, "workloadUndo", id, "toRevision: 1"), "NOT_FOUND", "toRevision", "[3 5 6]")
			assert.JSONEq(t, settled(judge, 6), settled(ours, 6))
		})
	}
}

func (d suite) testDelete(t *testing.T) {
	ns := d.Workspace(t)
	remove := func(name, arguments string) gjson.Result {
		return d.Write(t, fixture.Editor, "resourceDelete", d.ID("", "Pod", ns, name), arguments, "finalizers deletionTimestamp")
	}
	uid := fixture.PlainPod(t, d.Cluster, ns, "plain", "").Get("metadata.uid").Str
	requireWritten(t, remove("plain", "dryRun: true"))
	assertRefused(t, remove("plain", `uid: "another"`), "CONFLICT", "", "UID")
	assertRefused(t, remove("plain", "gracePeriodSeconds: -1"), "BAD_USER_INPUT", "gracePeriodSeconds", "negative")
	assert.False(t, h.Get(t, d.Cluster, fixture.PodsPath(ns)+"/plain").Get("metadata.deletionTimestamp").Exists())
	assert.JSONEq(t, `[true, null, []]`, remove("plain", fmt.Sprintf("uid: %q", uid)).Get("[cached,object,errors]").Raw)
	assertRefused(t, remove("plain", ""), "NOT_FOUND", "", "not found")

	for policy, finalizer := range map[string]string{"FOREGROUND": "foregroundDeletion", "ORPHAN": "orphan"} {
		name := strings.ToLower(policy)
		fixture.PlainPod(t, d.Cluster, ns, name, "")
		assert.Equal(t, []string{finalizer}, h.Strings(remove(name, "propagation: "+policy).Get("object.finalizers")))
	}
	h.Create(t, d.Cluster, fixture.PodsPath(ns), `{metadata: {name: bound}, spec: {nodeName: somewhere, containers: [{name: app, image: app}]}}`)
	assert.NotEmpty(t, remove("bound", "gracePeriodSeconds: 77").Get("object.deletionTimestamp").Str)
	assert.Equal(t, int64(77), h.Get(t, d.Cluster, fixture.PodsPath(ns)+"/bound").Get("metadata.deletionGracePeriodSeconds").Int())
	assert.Equal(t, []string{"user-1"}, d.writers(t, fixture.PodsPath(ns)+"/bound"))
}

func (d suite) testCordon(t *testing.T) {
	fixture.CreateNode(t, d.Cluster, "worker", "2", "4Gi")
	d.Allow(t, fixture.Operator, "", "patch", "nodes")
	id := d.ID("", "Node", "", "worker")
	cordoned := func() bool {
		return strings.Contains(h.Kubectl(t, d.Cluster, "get", "node", "worker"), "SchedulingDisabled")
	}
	assertRefused(t, d.Write(t, fixture.Editor, "clusterNodeCordon", id, ""), "FORBIDDEN", "", "cannot patch")
	assert.True(t, d.Write(t, fixture.Operator, "clusterNodeCordon", id, "dryRun: true").Get("preview.spec.unschedulable").Bool())
	assert.False(t, cordoned())
	assert.True(t, d.Write(t, fixture.Operator, "clusterNodeCordon", id, "").Get("cached").Bool())
	assert.True(t, cordoned())
	requireWritten(t, d.Write(t, fixture.Operator, "clusterNodeUncordon", id, ""))
	assert.False(t, cordoned())
}

func (d suite) testSecretWrites(t *testing.T) {
	ns := d.Workspace(t)
	const value = "86753091"
	secret := func(name, rest string) string {
		return strings.ReplaceAll("apiVersion: v1\nkind: Secret\nmetadata: {name: "+name+", annotations: {copy: 'VALUE'}}\n"+rest, "VALUE", value)
	}
	var answers strings.Builder
	apply := func(arguments, manifest string) gjson.Result {
		payload := d.Apply(t, fixture.Editor, ns, arguments, manifest)
		answers.WriteString(payload.Raw)
		return payload
	}
	good := secret("good", "stringData: {password: 'VALUE'}")
	assert.JSONEq(t, `{"password": ""}`, apply("dryRun: true", good).Get("results.0.preview.data").Raw)
	assert.JSONEq(t, `[true, false]`, apply("", good).Get("results.0.[created,cached]").Raw, "Secrets are not watched")
	answers.WriteString(d.Write(t, fixture.Editor, "resourceDelete", d.ID("", "Secret", ns, "good"), "dryRun: true, propagation: FOREGROUND").Raw)

	assertRefused(t, apply("", secret("number", "stringData: {pin: VALUE}")), "BAD_USER_INPUT", "stringData.pin", "expected string")
	assertRefused(t, apply("", secret("tls", "type: kubernetes.io/tls\nstringData: {tls.key: 'VALUE'}")), "BAD_USER_INPUT", "data[tls.crt]", "Required")
	assertRefused(t, apply("", secret("plain", "data: {a: 'VALUE!'}")), "BAD_USER_INPUT", "", "base64")
	for _, rest := range []string{"stringData: VALUE", "stringData: {a: [VALUE]}", "stringData: {a: *VALUE}", "stringData: {a: !!bool VALUE}", "stringData: {a: {{VALUE}}}"} {
		assert.Equal(t, "BAD_USER_INPUT", apply("", secret("odd", rest)).Get("errors.0.code").Str, rest)
	}

	// A policy may quote what it refuses or warns of.
	require.NoError(t, d.Cluster.Apply(t.Context(), `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: echo}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE], resourceNames: [denied, warned]}]},
  validations: [{expression: "false", messageExpression: "'weak: ' + object.data.password"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: deny}, spec: {policyName: echo, validationActions: [Deny],
  matchResources: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE], resourceNames: [denied]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: warn}, spec: {policyName: echo, validationActions: [Warn]}}`))
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	h.Eventually(t, func(attempt h.T) {
		_, err := d.Cluster.Kubectl(t.Context(), "create", "secret", "generic", "denied", "-n", ns, "--from-literal=password="+value, "--dry-run=server")
		require.ErrorContains(attempt, err, "weak: "+encoded)
		require.ErrorContains(attempt, err, "Warning")
	})
	assertRefused(t, apply("", secret("denied", "stringData: {password: 'VALUE'}")), "BAD_USER_INPUT", "", "withheld")
	assert.Contains(t, apply("", secret("warned", "stringData: {password: 'VALUE'}")).Get("results.0.warnings.0").Str, "withheld")

	for _, form := range []string{value[:7], encoded} {
		assert.NotContains(t, answers.String(), form)
		assert.NotContains(t, d.Gateway.Log(), form)
	}
}

func (d suite) testReveal(t *testing.T) {
	ns := h.Namespace(t, d.Cluster)
	path := "/api/v1/namespaces/" + ns + "/secrets"
	h.Create(t, d.Cluster, path, `{metadata: {name: login}, data: {binary: AP/+gA==, empty: ""}, stringData: {password: "swordfish\n"}}`)
	d.Allow(t, fixture.Editor, ns, "get", "secrets")
	d.Allow(t, fixture.Colleague, ns, "list", "secrets")
	const selection = `{ values { key base64 text } errors { field code message } }`
	byName := fmt.Sprintf(`cluster: "east", namespace: %q, name: "login"`, ns)
	reveal := func(user int, arguments string) gjson.Result {
		return d.As(user).Query(t, `mutation { secretReveal(`+arguments+`) `+selection+` }`, nil).Get("secretReveal")
	}
	assert.JSONEq(t, `[["binary", "AP/+gA==", null], ["empty", "", ""], ["password", "c3dvcmRmaXNoCg==", "swordfish\n"]]`, reveal(fixture.Editor, byName).Get("values.#.[key,base64,text]").Raw)
	h.Patch(t, d.Cluster, path+"/login", "stringData: {password: marlin}")
	assert.JSONEq(t, `["marlin"]`, reveal(fixture.Editor, fmt.Sprintf(`id: %q, keys: ["password"]`, d.ID("", "Secret", ns, "login"))).Get("values.#.text").Raw)

	refused := reveal(fixture.Colleague, byName)
	assertRefused(t, refused, "FORBIDDEN", "", `User "user-2" cannot get`)
	h.Null(t, refused.Get("values"))
	assertRefused(t, reveal(fixture.Editor, byName+`, keys: ["pasword"]`), "NOT_FOUND", "keys", "pasword")
	assertRefused(t, reveal(fixture.Editor, `name: "login"`), "BAD_USER_INPUT", "id", "give either")
	assertRefused(t, reveal(fixture.Editor, fmt.Sprintf("id: %q", d.ID("", "ConfigMap", ns, "login"))), "BAD_USER_INPUT", "id", "Secret")
	assert.Contains(t, d.Gateway.Log(), "caller=user-2 action=secretReveal cluster=east kind=Secret namespace="+ns+" name=login dryRun=false outcome=FORBIDDEN")
	assert.Equal(t, 2, strings.Count(d.Gateway.Log(), "action=secretReveal cluster=east kind=Secret namespace="+ns+" name=login dryRun=false outcome=OK"))
	assert.NotRegexp(t, "swordfish|marlin|c3dvcmRmaXNo", d.Gateway.Log())

	operation := `{ secretReveal(` + byName + `) ` + selection + ` }`
	request, err := http.NewRequest(http.MethodPost, d.Gateway.URL+"/graphql", strings.NewReader(fmt.Sprintf(`{"query": %q}`, "mutation "+operation)))
	require.NoError(t, err)
	request.Header = d.As(fixture.Editor).Header
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.Equal(t, "no-store", response.Header.Get("Cache-Control"))
	for _, stream := range []string{"mutation @live ", "query @live ", "subscription "} {
		message, err := d.As(fixture.Editor).Subscribe(t, stream+operation, nil).Read()
		require.NoError(t, err)
		assert.Equal(t, "error", message.Get("type").Str, message.Raw)
	}
}
