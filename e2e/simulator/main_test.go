// Package simulator_test holds the fleet simulator against a real API server that has been given its objects.
package simulator_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

func TestMain(m *testing.M) { h.Main(m) }

const pods = 300

// resources are those that the simulator fills, owners first.
var resources = []schema.GroupVersionResource{
	{Version: "v1", Resource: "namespaces"}, {Version: "v1", Resource: "nodes"}, {Version: "v1", Resource: "services"},
	{Group: "apps", Version: "v1", Resource: "deployments"}, {Group: "apps", Version: "v1", Resource: "replicasets"},
	{Group: "apps", Version: "v1", Resource: "statefulsets"}, {Group: "apps", Version: "v1", Resource: "daemonsets"},
	{Group: "batch", Version: "v1", Resource: "jobs"}, {Version: "v1", Resource: "pods"},
}

// copied selects what a real API server did not make by itself.
const copied = "team"

func TestSimulatorIsLikeARealAPIServer(t *testing.T) {
	fleet, err := sim.Start(sim.Options{Clusters: 1, Pods: pods, Churn: 1000})
	require.NoError(t, err)
	t.Cleanup(fleet.Close)
	churn := func(t *testing.T) {
		enough := fleet.Changes() + pods
		fleet.SetChurn(1000)
		h.Eventually(t, func(t h.T) { require.Greater(t, fleet.Changes(), enough) })
		fleet.SetChurn(0)
	}
	churn(t) // The copies then include restarted, unready and replaced pods.
	actual := lab.New(t, lab.Options{})
	copyObjects(t, fleet.Config(0), actual.Config)

	t.Run("objects", func(t *testing.T) { compareObjects(t, fleet.Config(0), actual.Config) })
	t.Run("gateway", func(t *testing.T) { compareGateways(t, fleet.Config(0), actual.Config) })
	t.Run("kubectl", func(t *testing.T) { compareKubectl(t, fleet.Config(0), actual) })
	// Both etcd and the watch cache must forget, for an old version to be too old.
	require.NoError(t, actual.Compact(t.Context()))
	actual.KillAPIServer()
	require.NoError(t, actual.StartAPIServer(t.Context()))
	for _, media := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
		t.Run("reads in "+media, func(t *testing.T) { compareReads(t, fleet.Config(0), actual.Config, media) })
	}
	t.Run("simulated changes", func(t *testing.T) { checkChanges(t, fleet.Config(0), churn) })
	t.Run("real changes", func(t *testing.T) {
		checkChanges(t, actual.Config, func(t *testing.T) { changePods(t, actual) })
	})
}

// copyObjects writes each object as the managers in its managedFields did, and leaves those to the server.
func copyObjects(t *testing.T, from, to *rest.Config) {
	source, target := dynamic.NewForConfigOrDie(from), dynamic.NewForConfigOrDie(to)
	uids := map[types.UID]types.UID{}
	for _, resource := range resources {
		list, err := source.Resource(resource).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.NotEmpty(t, list.Items, resource)
		for _, o := range list.Items {
			managers, owners := o.GetManagedFields(), o.GetOwnerReferences()
			for i := range owners {
				owners[i].UID = uids[owners[i].UID]
			}
			o.SetOwnerReferences(owners)
			o.SetManagedFields(nil)
			o.SetResourceVersion("")
			status := o.Object["status"]
			delete(o.Object, "status")
			for _, admitted := range []string{"tolerations", "priority", "preemptionPolicy"} {
				unstructured.RemoveNestedField(o.Object, "spec", admitted)
			}
			client := target.Resource(resource).Namespace(o.GetNamespace())
			made, err := client.Create(t.Context(), &o, metav1.CreateOptions{FieldManager: managers[0].Manager, FieldValidation: "Strict"})
			require.NoError(t, err)
			uids[o.GetUID()] = made.GetUID()
			if len(managers) > 1 {
				made.Object["status"] = status
				_, err = client.UpdateStatus(t.Context(), made, metav1.UpdateOptions{FieldManager: managers[1].Manager, FieldValidation: "Strict"})
				require.NoError(t, err)
			}
		}
	}
}

func clientFor(config *rest.Config, media string) *kubernetes.Clientset {
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = media, media
	return kubernetes.NewForConfigOrDie(config)
}

// fetch returns the copied objects of a resource, and the size of their list.
func fetch(t *testing.T, config *rest.Config, resource schema.GroupVersionResource, media string) ([]runtime.Object, int) {
	request := clientFor(config, media).CoreV1().RESTClient().Get().AbsPath("/apis", resource.Group, resource.Version, resource.Resource)
	if resource.Group == "" {
		request.AbsPath("/api/v1", resource.Resource)
	}
	if resource.Resource != "nodes" {
		request.Param("labelSelector", copied)
	}
	result := request.Do(t.Context())
	list, err := result.Get()
	require.NoError(t, err)
	items, err := meta.ExtractList(list)
	require.NoError(t, err)
	body, _ := result.Raw()
	return items, len(body)
}

// essence returns an object as JSON, less what a server assigns.
func essence(t *testing.T, o runtime.Object) string {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	require.NoError(t, err)
	for _, assigned := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields", "ownerReferences"} {
		unstructured.RemoveNestedField(fields, "metadata", assigned)
	}
	// Admission taints a new node until a controller has seen it ready.
	unstructured.RemoveNestedField(fields, "spec", "taints")
	text, err := json.Marshal(fields)
	require.NoError(t, err)
	return string(text)
}

// compareObjects shows that the server found nothing to default or to drop, and that its managedFields are as large.
func compareObjects(t *testing.T, simulated, actual *rest.Config) {
	for _, resource := range resources {
		for _, media := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
			got, gotSize := fetch(t, simulated, resource, media)
			want, wantSize := fetch(t, actual, resource, media)
			require.Len(t, got, len(want))
			for i := range want {
				if !assert.JSONEq(t, essence(t, want[i]), essence(t, got[i])) {
					break
				}
			}
			t.Logf("%-12s %-35s simulated %5d B, real %5d B", resource.Resource, media, gotSize/len(got), wantSize/len(want))
			assert.InEpsilon(t, wantSize, gotSize, 0.1, "%s in %s", resource.Resource, media)
		}
	}
}

func compareGateways(t *testing.T, simulated, actual *rest.Config) {
	const query = `{
		pods(first: 1000) { totalCount coverage { complete } items {
			name namespaceName labels health statusText readyText restarts podIP qosClass
			node { name } workload { kind name } owners { object { kind name } } containers { name image }
			usage { cpu { requests limits } memory { requests limits } } } }
		workloads(first: 1000) { items { kind name health desiredReplicas readyReplicas pods { totalCount } } }
		clusterNodes { items { name health pods { totalCount } usage { memory { requests allocatable } } } }
		services(filter: {labelSelector: "team"}) { items { name pods { totalCount } } }
		namespaces(filter: {labelSelector: "team"}) { items { name pods { totalCount } } }
	}`
	got, want := h.Serve(t, lab.Context{Name: "one", Config: simulated}), h.Serve(t, lab.Context{Name: "one", Config: actual})
	h.Eventually(t, func(t h.T) {
		answer := want.Query(t, query, nil)
		require.EqualValues(t, pods, answer.Get("pods.totalCount").Int())
		require.JSONEq(t, answer.Raw, got.Query(t, query, nil).Raw)
		require.Positive(t, got.Query(t, `{ pods { usage { memory { used } } } }`, nil).Get("pods.usage.memory.used").Float())
	})
}

func compareKubectl(t *testing.T, simulated *rest.Config, actual *lab.Cluster) {
	kubeconfig := "--kubeconfig=" + h.Kubeconfig(t, lab.Context{Name: "simulated", Config: simulated})
	get := []string{"get", "po,deploy,rs,svc", "--namespace", sim.Namespace, "--selector", sim.Selector, "--output", "name"}
	want, err := actual.Kubectl(t.Context(), get...)
	require.NoError(t, err)
	got, err := actual.Kubectl(t.Context(), append(get, kubeconfig)...)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	top, err := actual.Kubectl(t.Context(), "top", "pods", "--namespace", sim.Namespace, "--selector", sim.Selector, kubeconfig)
	require.NoError(t, err)
	assert.Regexp(t, `checkout-api-\S+ +\d+m +\d+Mi`, top)
}
