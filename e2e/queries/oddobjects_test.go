package queries_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestYAMLIsKubectlsAndEscapesWhatKubectlCannotPrint(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	for name, data := range map[string]map[string]string{
		"control": {"c1": "a\u0093b", "del": "a\u007fb", "nel": "a\u0085b", "noncharacter": "\uffff"},
		"plain": {
			"key10": "yes", "key9": "1.50", "script": "#!/bin/sh\n  exit 0\n", "long": strings.Repeat("it's a long line: ", 12),
			"tab": "a\tb", "emoji": "😀", strings.Repeat("k", 200): "",
		},
	} {
		_, err := c.Client.CoreV1().ConfigMaps(ns).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	g := h.Serve(t, c)

	h.Eventually(t, func(t h.T) {
		texts := h.Strings(g.Query(t, fmt.Sprintf(`{ configMaps(filter: {namespaces: [%q]}) { items { yaml } } }`, ns), nil).Get("configMaps.items.#.yaml"))
		require.Len(t, texts, 2)
		read, err := yaml.YAMLToJSON([]byte(texts[0]))
		require.NoError(t, err)
		assert.JSONEq(t, h.Kubectl(t, c, "get", "configmap", "control", "--namespace", ns, "--output=json"), string(read))
		assert.Equal(t, h.Kubectl(t, c, "get", "configmap", "plain", "--namespace", ns, "--output=yaml"), texts[1])
	})
}

func TestAnOddObjectBlanksNoList(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	// The API server does not validate a metric's selector, nor bound a quantity.
	autoscaler := h.Create(t, c, "/apis/autoscaling/v2/namespaces/"+ns+"/horizontalpodautoscalers", `{metadata: {name: odd}, spec: {maxReplicas: 2,
		scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, metrics: [{type: External, external: {target: {type: Value, value: "1"},
		metric: {name: queue, selector: {matchLabels: {"pubsub.example|queue": "a b"}}}}}]}}`)
	h.Create(t, c, "/api/v1/namespaces/"+ns+"/resourcequotas", `{metadata: {name: odd}, spec: {hard: {cpu: 1m}}, status: {used: {cpu: "1e400"}}}`)
	g := h.Serve(t, c)

	h.Eventually(t, func(t h.T) {
		selector := fixture.One(t, g, "horizontalPodAutoscalers", ns, "odd", "metrics { selector { text } }").Get("metrics.0.selector.text")
		for key, value := range autoscaler.Get("spec.metrics.0.external.metric.selector.matchLabels").Map() {
			assert.Equal(t, key+"="+value.Str, selector.Str)
		}
		assert.Greater(t, fixture.One(t, g, "resourceQuotas", ns, "odd", "quotas { percent }").Get("quotas.0.percent").Float(), 100.0)
	})
}

func TestAStaticPodsEventsAreLinkedBothWays(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	const hash = "0f3a6c1d9b7e42a8b5c4d3e2f1a09b8c"
	h.Create(t, c, fixture.PodsPath(ns), fmt.Sprintf(`{metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: %s}},
		spec: {nodeName: %s, containers: [{name: app, image: app}]}}`, hash, ns))
	for name, uid := range map[string]string{"current": hash, "earlier": "5d41402abc4b2a76b9719d911017c592"} {
		h.Create(t, c, "/api/v1/namespaces/"+ns+"/events", fmt.Sprintf(`{metadata: {name: %s}, type: Warning, reason: Unhealthy, message: the %[1]s manifest,
			involvedObject: {apiVersion: v1, kind: Pod, namespace: %s, name: etcd, uid: %s}}`, name, ns, uid))
	}
	described := h.Kubectl(t, c, "describe", "pod", "etcd", "--namespace", ns)
	require.Contains(t, described, "the current manifest")
	require.NotContains(t, described, "the earlier manifest")
	g := h.Serve(t, c)

	const related = `related(depth: 1, relations: [CONCERNS]) { objects { name } }`
	h.Eventually(t, func(t h.T) {
		pod := fixture.One(t, g, "pods", ns, "etcd", "events { items { name } } "+related)
		assert.Equal(t, []string{"current"}, h.Strings(pod.Get("events.items.#.name")))
		assert.Equal(t, []string{"etcd", "current"}, h.Strings(pod.Get("related.objects.#.name")))
		event := fixture.One(t, g, "events", ns, "current", "object { name } "+related)
		assert.Equal(t, "etcd", event.Get("object.name").Str)
		assert.Equal(t, []string{"current", "etcd"}, h.Strings(event.Get("related.objects.#.name")))
		h.Null(t, fixture.One(t, g, "events", ns, "earlier", "object { name }").Get("object"))
	})
}

func TestAProblemsReasonIsTheConditionThatIsWrong(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	node := h.Create(t, c, fixture.NodesPath, fmt.Sprintf(`{metadata: {name: %s}, status: {conditions: [{type: Ready, status: "True"}, {type: MemoryPressure, status: "True"}]}}`, ns))
	t.Cleanup(func() { h.Kubectl(t, c, "delete", "node", ns) })
	claim := h.Create(t, c, "/api/v1/namespaces/"+ns+"/persistentvolumeclaims", fmt.Sprintf(`{metadata: {name: %s},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}, status: {phase: Bound, conditions: [{type: NodeResizeError, status: "True"}]}}`, ns))
	g := h.Serve(t, c)

	h.Eventually(t, func(t h.T) {
		reasons := g.Query(t, fmt.Sprintf(`{ problems(filter: {names: [%q]}) { items { reason } } }`, ns), nil).Get("problems.items.#.reason")
		assert.Equal(t, []string{node.Get("status.conditions.1.type").Str, claim.Get("status.conditions.0.type").Str}, h.Strings(reasons))
	})
}

func TestTheKubeletsOwnErrorIsOneFailureAndNoLine(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	ns := h.Namespace(t, c)
	const complaint = "unable to retrieve container logs for containerd://4f1c"
	front := h.NewFront(t, c)
	for name, status := range map[string]string{
		"running":  "phase: Running, containerStatuses: [{name: app, image: app, state: {running: {}}}]",
		"finished": "phase: Failed, containerStatuses: [{name: app, image: app, state: {terminated: {exitCode: 1}}}]",
	} {
		h.Create(t, c, fixture.PodsPath(ns), fmt.Sprintf(`{metadata: {name: %s}, spec: {nodeName: %s, containers: [{name: app, image: app}]}, status: {%s}}`, name, ns, status))
		front.Answer(fixture.PodsPath(ns)+"/"+name+"/log", http.StatusOK, complaint)
	}
	g := h.Serve(t, front)

	response := g.Do(t, fmt.Sprintf(`{ pod(cluster: "bare", namespace: %q, name: "running") { logs { lines { text } } } }`, ns), nil)
	h.Null(t, response.Get("data.pod.logs"))
	assert.Equal(t, "UNAVAILABLE", response.Get("errors.0.extensions.code").Str)
	assert.Contains(t, response.Get("errors.0.message").Str, complaint)

	finished := fixture.FollowLogs(t, g, `cluster: "bare", namespace: %q, name: "finished"`, ns)
	finished.TakeAll()
	assert.Equal(t, map[string][]string{"finished/app": {"FAILED", "ENDED"}}, finished.Got)

	path := fixture.PodsPath(ns) + "/running/log"
	requests := func() int { return strings.Count(strings.Join(front.Requests(), " "), path) }
	before := requests()
	r := fixture.FollowLogs(t, g, `cluster: "bare", namespace: %q, name: "running"`, ns)
	h.Eventually(t, func(t h.T) { assert.GreaterOrEqual(t, requests(), before+3) })
	front.Answer(path, http.StatusOK, "2026-01-02T03:04:05Z back\n")
	r.Expect("running/app", "STARTED", "FAILED", "STARTED", "back")
}
