package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
)

func FuzzPodUsageReadsAsTheGeneratedDecoderDoes(f *testing.F) {
	container := func(name, cpu, memory string) metricsv1beta1.ContainerMetrics {
		return metricsv1beta1.ContainerMetrics{Name: name, Usage: corev1.ResourceList{
			"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory), "swap": resource.MustParse("1Mi"),
		}}
	}
	seed, err := (&metricsv1beta1.PodMetricsList{ListMeta: metav1.ListMeta{Continue: "next"}, Items: []metricsv1beta1.PodMetrics{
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
		_, _ = readPodUsage(encoded)
		var list metricsv1beta1.PodMetricsList
		if list.Unmarshal(encoded) != nil {
			return
		}
		encoded, err := list.Marshal()
		require.NoError(t, err)
		var sent metricsv1beta1.PodMetricsList
		require.NoError(t, sent.Unmarshal(encoded))
		var want, got cache.Poll
		usage, err := readPodUsage(encoded)
		require.NoError(t, err)
		require.NoError(t, addSamples(&want, &sent))
		require.NoError(t, addSamples(&got, usage))
		require.Equal(t, want, got)
		require.Equal(t, sent.ListMeta, usage.ListMeta)
	})
}
