package execution

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/server"
)

// busyFleet has 10,000 pods in four clusters, with their nodes, workloads and usage.
func busyFleet() *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, "a", "b", "c", "d")
	meta := func(name string, owner kinds.Object) metav1.ObjectMeta {
		m := metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: metav1.Unix(1e9, 0), Labels: map[string]string{"app": "web", "tier": "front"}}
		if owner != nil {
			m.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(fakefleet.KindOf(owner).Kind))}
		}
		return m
	}
	for n, c := range f.Clusters {
		pods, nodes := map[cache.Key]cache.Amount{}, map[cache.Key]cache.Amount{}
		var set *appsv1.ReplicaSet
		for i := range 2500 {
			node := fmt.Sprint("node-", i%50)
			if i < 50 {
				c.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}, Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"memory": resource.MustParse("61Gi")}}})
				nodes[cache.Key{Name: node}] = fakefleet.Amount(900, int64(i+1)<<29)
			}
			if i%10 == 0 {
				deployment := &appsv1.Deployment{ObjectMeta: meta(fmt.Sprint("web-", i), nil)}
				c.Put(deployment)
				set = &appsv1.ReplicaSet{ObjectMeta: meta(deployment.Name+"-5d8f7c9b6", deployment)}
				c.Put(set)
			}
			pod := &corev1.Pod{ObjectMeta: meta(fmt.Sprint(set.Name, "-", i), set), Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app"}}}}
			pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, "10.0.0.1"
			c.Put(pod)
			pods[fakefleet.KeyOf(pod)] = fakefleet.Amount(int64(i%300), int64(i*7919%2500*4+n)<<16)
		}
		c.SetUsage(kinds.Pod, pods)
		c.SetUsage(kinds.Node, nodes)
	}
	return f
}

// BenchmarkExecutors posts queries to a server, without compression.
// Times and allocations include the client's.
func BenchmarkExecutors(b *testing.B) {
	const edges = `{ items { name namespaceName cluster { name } usage { memory { used } } workload { kind name } node { name usage { memory { percent } } } } } }`
	fleet := busyFleet()
	for _, query := range [][2]string{
		{"least", `{ __typename }`},
		{"top20", `{ pods(order: {by: MEMORY_USED, descending: true}, first: 20) ` + edges},
		{"edges100", `{ pods(first: 100) ` + edges},
		{"rows1000", rows("name namespaceName uid kind statusText readyText restarts nodeName createdAt health")},
		{"labels1000", rows("id labels")},
		{"cold1000", rows("phase podIP hostIP qosClass priority startTime serviceAccountName restartPolicy dnsPolicy terminationGracePeriodSeconds")},
	} {
		b.Run(query[0]+"/direct", func(b *testing.B) {
			handler, err := server.New(server.Options{Schema: gatewayOver(b, fleet, admission.Limits{}).Schema, Logger: slog.New(slog.DiscardHandler)})
			require.NoError(b, err)
			listener := httptest.NewServer(handler)
			defer listener.Close()
			client := listener.Client()
			client.Transport.(*http.Transport).DisableCompression = true
			body, err := json.Marshal(map[string]string{"query": query[1]})
			require.NoError(b, err)
			var answer bytes.Buffer
			defer reportCPU(b, cpuTime(b))
			for b.Loop() {
				response, err := client.Post(listener.URL+"/graphql", "application/json", bytes.NewReader(body))
				require.NoError(b, err)
				answer.Reset()
				_, err = io.Copy(&answer, response.Body)
				require.NoError(b, err)
				require.NoError(b, response.Body.Close())
			}
			require.NotContains(b, answer.String(), `"errors"`)
			b.SetBytes(int64(answer.Len()))
		})
	}
}

// BenchmarkSnapshot times a new subscription to 2,500 pods, which resolves each to fingerprint it and again to send it.
func BenchmarkSnapshot(b *testing.B) {
	fleet := busyFleet()
	b.Run("direct", func(b *testing.B) {
		g := gatewayOver(b, fleet, admission.Limits{})
		defer reportCPU(b, cpuTime(b))
		for i := 0; b.Loop(); i++ {
			query := fmt.Sprintf(`subscription S%d { pods(filter: {clusters: "a"}) { synced changes { type id object { name statusText restarts node { name } } } } }`, i)
			g.each(b, query, nil, func(r *graphql.Response) bool {
				require.Empty(b, r.Errors)
				return !bytes.Contains(r.Data, []byte(`"synced":true`))
			})
		}
	})
}

// cpuTime returns the process's, which other work on the machine moves far less than the clock.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func reportCPU(b *testing.B, before time.Duration) {
	b.ReportAllocs()
	b.ReportMetric(float64((cpuTime(b)-before).Microseconds())/float64(b.N), "cpu-µs/op")
}
