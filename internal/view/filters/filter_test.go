package filters_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// BenchmarkFilter counts the matches among 1,000 pods of two containers, which have 200 images.
func BenchmarkFilter(b *testing.B) {
	f := fakefleet.New(cache.Options{}, "one")
	for i := range 1000 {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: fmt.Sprint("pod-", i), Labels: map[string]string{"app": "web"}}}
		for _, name := range []string{"app", "proxy"} {
			amounts := corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": resource.MustParse("512Mi")}
			c := corev1.Container{
				Name: name, Image: fmt.Sprintf("reg.example/team/%s-%d:1.0", name, i%100),
				Resources: corev1.ResourceRequirements{Requests: amounts, Limits: amounts},
			}
			for n := range 10 {
				c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "on"})
			}
			pod.Spec.Containers = append(pod.Spec.Containers, c)
		}
		f.Clusters[0].Put(pod)
	}
	for _, c := range []struct {
		name   string
		filter filters.Filter
	}{
		{"cel/field", filters.Filter{Cel: new(`object.metadata.labels.app == "db"`)}},
		{"cel/containers", filters.Filter{Cel: new(`object.spec.containers.exists(c, !has(c.resources.limits))`)}},
		{"cel/variables", filters.Filter{Cel: new(`object.spec.containers.exists(c, c.env.exists(e, e.name.contains("PASSWORD")))`)}},
		{"images/exact", filters.Filter{Images: []string{"reg.example/team/app-7"}}},
		{"images/wildcard", filters.Filter{Images: []string{"reg.example/team/app-7*"}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				viewtest.List(b, viewtest.View(f), scopes.All(kinds.Pod), &c.filter, nil).Count()
			}
		})
	}
}

func TestDecodedFilters(t *testing.T) {
	v := viewtest.View(viewtest.ManyPods(3))
	for want, filter := range map[int]filters.Filter{
		0: {Cel: new("object.spec.securityContext.runAsUser == 1")},
		1: {Cel: new("object.metadata.name.lowerAscii() == 'b'")},
		2: {FieldSelector: new("metadata.name!=B,spec.nodeName=")},
	} {
		if got := viewtest.List(t, v, scopes.All(kinds.Pod), &filter, nil).Count(); got != want || v.Err() != nil {
			t.Errorf("got %d matches and %v, want %d", got, v.Err(), want)
		}
	}
}
