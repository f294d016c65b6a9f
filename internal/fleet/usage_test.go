package fleet

import (
	"encoding/json"
	"math"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/lab"
)

func (r *running) awaitSamples(state cache.SamplesState) *cache.Table {
	r.t.Helper()
	return r.await("lab", "a state of the pods' samples", func(c *cache.Cluster) bool { return c.Table(pods).Samples.State == state }).Table(pods)
}

func TestNoMetricsAPI(t *testing.T) {
	r := start(t, shared(t).Kubeconfig)
	wantText(t, r.awaitSamples(cache.SamplesUnavailable).Samples.Message, "metrics-server")
}

func TestUsage(t *testing.T) {
	c, ctx := lab.New(t, lab.Options{Level: lab.Kubelets}), t.Context()
	check(t, c.AddNode(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}))
	check(t, c.Apply(ctx, `apiVersion: v1
kind: Pod
metadata: {name: web, annotations: {kwok.x-k8s.io/usage-cpu: 250m, kwok.x-k8s.io/usage-memory: 80Mi}}
spec: {nodeName: node, containers: [{name: app, image: app}, {name: proxy, image: proxy}]}`))
	f := newFront(t, c)
	r := start(t, kubeconfigOf(t, via(f.config)))

	// sampled waits until the cache and the metrics API hold a sample of the same moment.
	sampled := func(kind cache.Kind, key cache.Key, path string, into any, at *metav1.Time) (sample *cache.Reading) {
		eventually(t, "a sample of "+key.Name, func() bool {
			table := r.now("lab").Table(kind)
			record := table.Get(key)
			if record == nil {
				return false
			}
			sample = table.Samples.Of(record)
			if sample == nil {
				return false
			}
			body, err := c.Client.RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1", path).DoRaw(ctx)
			return err == nil && json.Unmarshal(body, into) == nil && at.Unix() == sample.At
		})
		return sample
	}
	compare := func(got cache.Amount, parts ...corev1.ResourceList) {
		t.Helper()
		var cores, bytes float64
		for _, part := range parts {
			cores, bytes = cores+part.Cpu().AsApproximateFloat64(), bytes+part.Memory().AsApproximateFloat64()
		}
		if bytes == 0 || math.Abs(got[cache.CPU].Float()-cores) > 1e-12 || got[cache.Memory].Float() != bytes {
			t.Errorf("got %v cores and %v bytes, want %v and %v", got[cache.CPU].Float(), got[cache.Memory].Float(), cores, bytes)
		}
	}
	var pod metricsv1beta1.PodMetrics
	web := cache.Key{Namespace: "default", Name: "web"}
	sample := sampled(pods, web, "namespaces/default/pods/web", &pod, &pod.Timestamp)
	compare(sample.Used, pod.Containers[0].Usage, pod.Containers[1].Usage)
	for _, want := range pod.Containers {
		compare(sample.Container(want.Name).Used, want.Usage)
	}
	var node metricsv1beta1.NodeMetrics
	compare(sampled(nodes, cache.Key{Name: "node"}, "nodes/node", &node, &node.Timestamp).Used, node.Usage)

	for _, test := range []struct {
		diverted string
		code     int
		want     cache.SamplesState
	}{
		{"/metrics.k8s.io", http.StatusServiceUnavailable, cache.SamplesUnavailable},
		{"/metrics.k8s.io", http.StatusForbidden, cache.SamplesUnavailable},
		{"/metrics.k8s.io", http.StatusGatewayTimeout, cache.SamplesStale},
		{"/version", http.StatusBadGateway, cache.SamplesStale},
	} {
		f.divert(uriHas(test.diverted), refuse(test.code))
		table := r.awaitSamples(test.want)
		if kept := table.Samples.Of(table.Get(web)) != nil; kept != (test.want == cache.SamplesStale) || table.Samples.Message == "" {
			t.Errorf("%+v: kept the sample: %t, with the message %q", test, kept, table.Samples.Message)
		}
		f.pass()
		r.awaitSamples(cache.SamplesFresh)
	}
}
