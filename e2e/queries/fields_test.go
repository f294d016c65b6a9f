package queries_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// Selections whose fields are named as in the API server's objects.
const (
	conditionFields = `conditions { type status reason message lastTransitionTime }`
	keyItemFields   = `optional items { key path mode }`
	probeFields     = `{ exec { command } httpGet { scheme host port path httpHeaders { name value } } tcpSocket { host port } grpc { port service }
		initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold terminationGracePeriodSeconds }`
	containerFields = `{ name image imagePullPolicy workingDir command args
		ports { name containerPort protocol hostPort hostIP }
		env { name value valueFrom { secretKeyRef { name key optional } configMapKeyRef { name key optional } fieldRef { fieldPath } } }
		envFrom { prefix configMapRef { name optional } secretRef { name optional } }
		volumeMounts { name mountPath subPath readOnly }
		livenessProbe ` + probeFields + ` readinessProbe ` + probeFields + ` startupProbe ` + probeFields + ` }`
	podSpecFields = `dnsPolicy restartPolicy serviceAccountName nodeSelector terminationGracePeriodSeconds
		tolerations { key operator value effect tolerationSeconds }
		containers ` + containerFields + ` initContainers ` + containerFields + `
		volumes { name hostPath { path type } emptyDir { medium } persistentVolumeClaim { claimName readOnly }
			secret { secretName defaultMode ` + keyItemFields + ` } configMap { name defaultMode ` + keyItemFields + ` }
			projected { defaultMode sources { secret { name ` + keyItemFields + ` } configMap { name ` + keyItemFields + ` }
				downwardAPI { items { path fieldRef { fieldPath } } } serviceAccountToken { path audience expirationSeconds } } } }`
	stateFields           = `{ waiting { reason message } running { startedAt } terminated { exitCode signal reason message startedAt finishedAt } }`
	containerStatusFields = `{ name ready started restartCount image imageID containerID state ` + stateFields + ` lastState ` + stateFields + ` }`
)

// assertMirrors checks every field of an answer against the same field of the API server's object.
// What the object leaves out, or leaves empty, must be null or empty.
func assertMirrors(t *testing.T, path string, want, got gjson.Result) {
	t.Helper()
	switch {
	case !want.Exists() || want.Type == gjson.Null || want.Raw == `""`:
		if !got.IsObject() {
			assert.Contains(t, []string{"null", "false", "0", "[]", `""`}, got.Raw, "%s is not in the object", path)
			return
		}
		for key, value := range got.Map() {
			assertMirrors(t, path+"."+key, want, value)
		}
	case got.IsObject() && (got.Raw != "{}" || want.Raw == "{}"):
		for key, value := range got.Map() {
			assertMirrors(t, path+"."+key, want.Get(gjson.Escape(key)), value)
		}
	case got.IsArray() && len(got.Array()) == len(want.Array()):
		for i, value := range got.Array() {
			assertMirrors(t, fmt.Sprintf("%s[%d]", path, i), want.Array()[i], value)
		}
	default:
		assert.JSONEq(t, want.Raw, got.Raw, path)
	}
}

func richPodSpec(t *testing.T) string {
	spec, err := os.ReadFile("testdata/pod-spec.yaml")
	require.NoError(t, err)
	return fixture.AsJSON(t, string(spec))
}

func TestPodFields(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	pod := h.Create(t, c, fixture.PodsPath(ns), `
metadata: {name: rich, labels: {app.kubernetes.io/name: rich}, annotations: {note: "two\nlines"}}
spec: `+richPodSpec(t)+`
status:
  phase: Running
  reason: Because
  message: it is so
  startTime: &then "2026-01-02T03:04:05Z"
  hostIP: 192.0.2.1
  podIP: 10.0.0.7
  podIPs: [{ip: 10.0.0.7}, {ip: "fd00::7"}]
  conditions: [{type: Ready, status: "False", reason: ContainersNotReady, message: rpc is down, lastTransitionTime: *then}]
  initContainerStatuses: [{name: setup, image: "setup:1", state: {terminated: {exitCode: 0, reason: Completed}}}]
  containerStatuses:
    - {name: app, image: app, imageID: "sha256:1", containerID: "containerd://1", ready: true, started: true, state: {running: {startedAt: *then}}}
    - name: rpc
      image: rpc
      imageID: "sha256:2"
      restartCount: 3
      state: {waiting: {reason: CrashLoopBackOff, message: back-off}}
      lastState: {terminated: {exitCode: 137, signal: 9, reason: OOMKilled, message: killed, startedAt: *then, finishedAt: *then}}`)
	g := h.Serve(t, c)
	get := func(fields string) gjson.Result { return fixture.One(t, g, "pods", ns, "rich", fields) }

	assertMirrors(t, "metadata", pod.Get("metadata"), get(`name namespace: namespaceName uid resourceVersion creationTimestamp: createdAt labels annotations`))
	assertMirrors(t, "spec", pod.Get("spec"), get(podSpecFields))
	assertMirrors(t, "status", pod.Get("status"), get(`phase reason message startTime hostIP podIP qosClass `+conditionFields+`
		containerStatuses `+containerStatusFields+` initContainerStatuses { name state `+stateFields+` }`))

	got := get(`json podIPs imagePullSecrets containers { status { restartCount }
		resources { requests { cpu memory } limits { cpu memory gpu: value(name: "nvidia.com/gpu") } } }`)
	assert.JSONEq(t, pod.Get("status.podIPs.#.ip").Raw, got.Get("podIPs").Raw)
	assert.JSONEq(t, pod.Get("spec.imagePullSecrets.#.name").Raw, got.Get("imagePullSecrets").Raw)
	assert.JSONEq(t, fixture.AsJSON(t, `
- {status: {restartCount: 0}, resources: {requests: {cpu: 0.25, memory: 1610612736}, limits: {cpu: 2, memory: 2147483648, gpu: 1}}}
- {status: {restartCount: 3}, resources: {requests: {cpu: null, memory: null}, limits: {cpu: null, memory: null, gpu: null}}}`), got.Get("containers").Raw)
	// kubectl leaves managedFields out too.
	assert.JSONEq(t, h.Kubectl(t, c, "get", "pod", "rich", "-n", ns, "-o=json"), got.Get("json").Raw)
}

func TestDeploymentFields(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	deployment := h.Create(t, c, fixture.AppsPath(ns, "deployments"), `
metadata: {name: rich}
spec:
  replicas: 5
  minReadySeconds: 4
  strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 30%}}
  selector: {matchLabels: {app: rich}, matchExpressions: [{key: tier, operator: In, values: [web, edge]}]}
  template: {metadata: {labels: {app: rich, tier: web}, annotations: {a: b}}, spec: `+richPodSpec(t)+`}
status:
  {observedGeneration: 1, replicas: 6, updatedReplicas: 2, readyReplicas: 4, availableReplicas: 3, unavailableReplicas: 3, collisionCount: 1,
   conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: timed out, lastTransitionTime: "2026-01-02T03:04:05Z"}]}`)
	g := h.Serve(t, c)
	get := func(fields string) gjson.Result { return fixture.One(t, g, "deployments", ns, "rich", fields) }

	assertMirrors(t, "spec", deployment.Get("spec"), get(`replicas: desiredReplicas paused minReadySeconds progressDeadlineSeconds
		revisionHistoryLimit strategy { type } selector { matchLabels matchExpressions { key operator values } }`))
	assertMirrors(t, "rollingUpdate", deployment.Get("spec.strategy.rollingUpdate"), get(`strategy { maxSurge maxUnavailable }`).Get("strategy"))
	assertMirrors(t, "template", deployment.Get("spec.template.metadata"), get(`template { labels annotations }`).Get("template"))
	assertMirrors(t, "template", deployment.Get("spec.template.spec"), get(`template { `+podSpecFields+` }`).Get("template"))
	assertMirrors(t, "status", deployment.Get("status"), get(`rolloutStatus { observedGeneration replicas updatedReplicas readyReplicas
		availableReplicas unavailableReplicas collisionCount `+conditionFields+` }`).Get("rolloutStatus"))
	health := get("health healthMessage")
	assert.Equal(t, "DEGRADED", health.Get("health").Str)
	assert.Regexp(t, `^.+$`, health.Get("healthMessage").Str, "one line")
}

// TestOtherWorkloadFields reads statuses that the real controllers wrote.
func TestOtherWorkloadFields(t *testing.T) {
	t.Parallel()
	c := fixture.Shop(t)
	g := h.Serve(t, c)
	const selector = ` selector { matchLabels }`
	for _, test := range []struct{ list, path, template, spec, status, rollout string }{
		{
			list: "statefulSets", path: fixture.AppsPath("data", "statefulsets/postgres"), template: "spec.template.spec",
			spec:    `replicas: desiredReplicas serviceName podManagementPolicy updateStrategy: strategy { type }` + selector,
			status:  `readyReplicas`,
			rollout: `observedGeneration replicas readyReplicas updatedReplicas currentReplicas currentRevision updateRevision collisionCount`,
		}, {
			list: "daemonSets", path: fixture.AppsPath("monitoring", "daemonsets/node-exporter"), template: "spec.template.spec",
			spec:    `revisionHistoryLimit updateStrategy: strategy { type }` + selector,
			status:  `desiredNumberScheduled: desiredReplicas numberReady: readyReplicas`,
			rollout: `observedGeneration currentNumberScheduled: replicas numberAvailable: availableReplicas updatedNumberScheduled: updatedReplicas`,
		}, {
			list: "replicaSets", path: fixture.AppsPath("batch", "replicasets/legacy-importer"), template: "spec.template.spec",
			spec: `replicas: desiredReplicas` + selector, status: `readyReplicas`,
			rollout: `observedGeneration replicas availableReplicas fullyLabeledReplicas`,
		}, {
			list: "jobs", path: "/apis/batch/v1/namespaces/data/jobs/migrate-schema", template: "spec.template.spec",
			spec:   `completions parallelism completionMode backoffLimit suspend` + selector,
			status: `active succeeded failed startTime completionTime ` + conditionFields,
		}, {
			list: "cronJobs", path: "/apis/batch/v1/namespaces/batch/cronjobs/sales-report", template: "spec.jobTemplate.spec.template.spec",
			spec: `schedule concurrencyPolicy suspend successfulJobsHistoryLimit failedJobsHistoryLimit`, status: `lastScheduleTime lastSuccessfulTime`,
		},
	} {
		t.Run(test.list, func(t *testing.T) {
			var object, spec, status, nested gjson.Result
			h.Eventually(t, func(t h.T) { // Until all four show one version.
				object = h.Get(t, c, test.path)
				get := func(fields string) gjson.Result {
					return fixture.One(t, g, test.list, object.Get("metadata.namespace").Str, object.Get("metadata.name").Str, fields)
				}
				before := get("resourceVersion").Raw
				spec, status = get(test.spec), get(test.status)
				nested = get(`resourceVersion template { ` + podSpecFields + ` } rolloutStatus { ` + test.rollout + ` ` + conditionFields + ` }`)
				require.Equal(t, object.Get("metadata.resourceVersion").Str, gjson.Get(before, "resourceVersion").Str)
				require.Equal(t, object.Get("metadata.resourceVersion").Str, nested.Get("resourceVersion").Str)
			})
			assertMirrors(t, "spec", object.Get("spec"), spec)
			assertMirrors(t, "status", object.Get("status"), status)
			assertMirrors(t, "template", object.Get(test.template), nested.Get("template"))
			if test.rollout != "" {
				assertMirrors(t, "rolloutStatus", object.Get("status"), nested.Get("rolloutStatus"))
			}
		})
	}
}

func TestNodeAndNamespaceFields(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	node := h.Create(t, c, fixture.NodesPath, `
metadata: {name: `+ns+`, labels: {node-role.kubernetes.io/control-plane: "", node-role.kubernetes.io/etcd: ""}}
spec: {podCIDR: 10.1.0.0/24, providerID: "lab://a/1", unschedulable: true, taints: [{key: gpu, value: a100, effect: NoSchedule}]}
status:
  phase: Running
  addresses: [{type: InternalIP, address: 192.0.2.9}, {type: Hostname, address: nine}]
  conditions: [{type: Ready, status: "True", reason: KubeletReady, message: fine, lastTransitionTime: "2026-01-02T03:04:05Z"}]
  capacity: {cpu: "8", memory: 16Gi, pods: "20", nvidia.com/gpu: "4"}
  allocatable: {cpu: 7500m, memory: 15Gi, pods: "10", nvidia.com/gpu: "4"}
  nodeInfo: {architecture: arm64, operatingSystem: linux, osImage: Debian, kernelVersion: "6.1", containerRuntimeVersion: "containerd://2",
    kubeletVersion: v1.34.3, machineID: m, systemUUID: s, bootID: b}`)
	h.Create(t, c, fixture.PodsPath(ns), `{metadata: {name: training}, spec: {nodeName: `+ns+`, containers: [{name: app, image: i, resources: {limits: {nvidia.com/gpu: 3}}}]}}`)
	fixture.CreateNode(t, c, ns+"-plain", "1", "1Gi")
	g := h.Serve(t, c)
	get := func(fields string) gjson.Result { return fixture.One(t, g, "clusterNodes", "", ns, fields) }

	assertMirrors(t, "spec", node.Get("spec"), get(`podCIDR podCIDRs providerID unschedulable taints { key value effect }`))
	assertMirrors(t, "status", node.Get("status"), get(`phase addresses { type address } `+conditionFields+` nodeInfo {
		architecture operatingSystem osImage kernelVersion containerRuntimeVersion kubeletVersion machineID systemUUID bootID }`))
	cells := h.Strings(h.Table(t, c, fixture.NodesPath+"/"+ns).Get("rows.0.cells")) // NAME, STATUS, ROLES
	assert.Equal(t, cells[1], get("statusText").Get("statusText").Str)
	assert.Equal(t, cells[2], strings.Join(h.Strings(get("roles").Get("roles")), ","))
	assert.JSONEq(t, fixture.AsJSON(t, `{isWorker: false, capacity: {cpu: 8, memory: 17179869184}, allocatable: {cpu: 7.5, memory: 16106127360},
  podSlots: {allocatable: 10, used: 1, percent: 10}, extendedResources: [{name: nvidia.com/gpu, capacity: 4, used: 3}]}`),
		get(`isWorker capacity { cpu memory } allocatable { cpu memory } podSlots { allocatable used percent } extendedResources { name capacity used }`).Raw)
	assert.JSONEq(t, `{"isWorker": true, "roles": []}`, fixture.One(t, g, "clusterNodes", "", ns+"-plain", "isWorker roles").Raw)

	assert.JSONEq(t, `{"phase": "Active", "isSystem": true}`, fixture.One(t, g, "namespaces", "", "kube-system", "phase isSystem").Raw)
	h.Kubectl(t, c, "delete", "namespace", ns, "--wait=false")
	h.Eventually(t, func(t h.T) {
		assert.JSONEq(t, `{"phase": "Terminating", "isSystem": false}`, fixture.One(t, g, "namespaces", "", ns, "phase isSystem").Raw)
	})
}
