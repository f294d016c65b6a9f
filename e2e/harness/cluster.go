package harness

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/lab"
)

// Namespace creates a namespace with a new name, which keeps tests on a shared cluster apart.
func Namespace(tb testing.TB, c *lab.Cluster) string {
	tb.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	namespace, err := c.Client.CoreV1().Namespaces().Create(tb.Context(), namespace, metav1.CreateOptions{})
	require.NoError(tb, err)
	return namespace.Name
}

// Proxy starts a proxy for an API server, and returns the way through it. It stops when the test ends.
func Proxy(tb testing.TB, c *lab.Cluster) (*lab.Proxy, *rest.Config) {
	tb.Helper()
	proxy, config, err := c.Proxy()
	require.NoError(tb, err)
	tb.Cleanup(proxy.Close)
	return proxy, config
}

// Kubectl returns the output of a kubectl command that must succeed.
func Kubectl(t T, c *lab.Cluster, args ...string) string {
	out, err := c.Kubectl(context.Background(), args...)
	require.NoError(t, err)
	return out
}

// Get returns the API server's JSON at a path.
func Get(t T, c *lab.Cluster, path string) gjson.Result { return get(t, c, path, "application/json") }

// Table returns the API server's table at a path, as kubectl asks for it. Its rows hold their whole objects.
func Table(t T, c *lab.Cluster, path string) gjson.Result {
	return get(t, c, path+"?includeObject=Object", "application/json;as=Table;v=v1;g=meta.k8s.io")
}

func get(t T, c *lab.Cluster, uri, accept string) gjson.Result {
	body, err := c.Client.RESTClient().Get().RequestURI(uri).SetHeader("Accept", accept).DoRaw(context.Background())
	require.NoError(t, err, uri)
	return gjson.ParseBytes(body)
}

// Create posts an object, given as YAML, to a collection's path. It then writes the status that the YAML has,
// as a kubelet or a controller would, and returns what the API server holds.
func Create(tb testing.TB, c *lab.Cluster, collection, manifest string) gjson.Result {
	tb.Helper()
	body, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(tb, err)
	created, err := c.Client.RESTClient().Post().AbsPath(collection).Param("fieldValidation", "Strict").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body(body).DoRaw(tb.Context())
	require.NoError(tb, err, "%s", created)
	if status := gjson.GetBytes(body, "status"); status.Exists() {
		return Patch(tb, c, collection+"/"+gjson.GetBytes(created, "metadata.name").Str+"/status", `{"status": `+status.Raw+`}`)
	}
	return gjson.ParseBytes(created)
}

// Patch sends a merge patch, given as YAML, to a path, and returns what the API server then holds.
func Patch(tb testing.TB, c *lab.Cluster, path, patch string) gjson.Result {
	tb.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(tb, err)
	patched, err := c.Client.RESTClient().Patch(types.MergePatchType).AbsPath(path).Param("fieldValidation", "Strict").
		SetHeader("Accept", "application/json").Body(body).DoRaw(tb.Context())
	require.NoError(tb, err, "%s", patched)
	return gjson.ParseBytes(patched)
}

// Delete removes the object at a path, with no grace period.
func Delete(tb testing.TB, c *lab.Cluster, path string) {
	tb.Helper()
	require.NoError(tb, c.Client.RESTClient().Delete().AbsPath(path).Param("gracePeriodSeconds", "0").Do(tb.Context()).Error())
}
