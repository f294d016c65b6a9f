package usage

import (
	"bufio"
	"bytes"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

func FuzzSamplesReadAsTheGeneratedDecoderDoes(f *testing.F) {
	container := func(name, cpu, memory string) metricsv1beta1.ContainerMetrics {
		return metricsv1beta1.ContainerMetrics{Name: name, Usage: corev1.ResourceList{
			"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory), "swap": resource.MustParse("1Mi"),
		}}
	}
	seed, err := (&metricsv1beta1.PodMetricsList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []metricsv1beta1.PodMetrics{
		{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Labels: map[string]string{"app": "web"}},
			Timestamp:  metav1.NewTime(time.Unix(1700000000, 0)), Window: metav1.Duration{Duration: time.Minute},
			Containers: []metricsv1beta1.ContainerMetrics{container("app", "750u", "1.5Gi"), container("proxy", "0", "250e6")},
		},
		{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "idle"}},
	}}).Marshal()
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		// Of any input, it is enough not to panic. What a server could send is what the types encode.
		_ = readSamples(bufio.NewReader(bytes.NewReader(append([]byte(wire.EnvelopePrefix), encoded...))), kinds.Pod, &cache.Poll{})
		var list metricsv1beta1.PodMetricsList
		if list.Unmarshal(encoded) != nil {
			return
		}
		list.SetGroupVersionKind(metricsv1beta1.SchemeGroupVersion.WithKind("PodMetricsList"))
		requireSameSamples(t, kinds.Pod, &list)
		var nodes metricsv1beta1.NodeMetricsList
		nodes.SetGroupVersionKind(metricsv1beta1.SchemeGroupVersion.WithKind("NodeMetricsList"))
		for _, pod := range list.Items {
			for _, c := range pod.Containers {
				nodes.Items = append(nodes.Items, metricsv1beta1.NodeMetrics{ObjectMeta: metav1.ObjectMeta{Name: c.Name}, Timestamp: pod.Timestamp, Usage: c.Usage})
			}
		}
		requireSameSamples(t, kinds.Node, &nodes)
	})
}

func requireSameSamples(t *testing.T, of *kinds.Kind, list runtime.Object) {
	t.Helper()
	sent, err := runtime.Encode(protobuf.NewSerializer(nil, nil), list)
	require.NoError(t, err)
	var want, got cache.Poll
	require.NoError(t, decodeSamples(bytes.NewReader(sent), &want))
	require.NoError(t, readSamples(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(sent))), of, &got))
	require.Equal(t, want, got)
	// The last four bytes are the envelope's empty content type and encoding.
	for cut := 0; cut < len(sent)-4; cut += 1 + len(sent)/1000 {
		require.Error(t, readSamples(bufio.NewReader(bytes.NewReader(sent[:cut])), of, &got), "cut off at %d", cut)
	}
}
