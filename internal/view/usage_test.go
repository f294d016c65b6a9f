package view_test

import (
	"fmt"
	"math"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func show(n *float64) string {
	if n == nil {
		return "null"
	}
	return fmt.Sprint(*n)
}

func memory(u *view.Usage) string {
	g := u.Memory()
	return fmt.Sprintf("%s used %s, requests %s of %s", u.Metrics(), show(g.Used()), show(g.Requests()), show(g.Allocatable()))
}

func TestSumsAndGroupsEqualTheirPods(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := randomFleet(t, fakefleet.CoreKinds, "one", "two")
		filter := randomFilter(t)
		total := func(by view.OrderField) (sum float64) {
			for _, r := range expectedPods(f, filter, &view.Order{By: by}) {
				if !math.IsNaN(r.value) {
					sum += r.value
				}
			}
			return sum
		}
		pods := list(t, look(f), view.All(kinds.Pod), filter, nil)
		by := fakefleet.Pick(t, view.GroupCluster, view.GroupNamespace, view.GroupNode, view.GroupImage, view.GroupHealth, view.GroupLabel)
		groups, err := pods.GroupBy(by, map[view.GroupField]*string{view.GroupLabel: new("app")}[by])
		if err != nil {
			t.Fatal(err)
		}
		for _, parts := range [][]view.Group{groups, {{List: pods, Size: pods.Count()}}} {
			count, used, requests := 0, 0.0, 0.0
			for _, g := range parts {
				count += g.Size
				if n := g.List.Usage().Memory().Used(); n != nil {
					used += *n
				}
				if n := g.List.Usage().Memory().Requests(); n != nil {
					requests += *n
				}
			}
			if count != len(expectedPods(f, filter, nil)) || used != total(view.ByMemoryUsed) || requests != total(view.ByMemoryRequests) {
				t.Fatalf("%d pods use %v of %v; want %v of %v", count, used, requests, total(view.ByMemoryUsed), total(view.ByMemoryRequests))
			}
		}
	})
}

func TestUsageSaysWhatItLacks(t *testing.T) {
	f := fakefleet.New(cache.Options{}, "one")
	c := f.Clusters[0]
	size := func(n string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(n)}
	}
	pod := func(name, node string, phase corev1.PodPhase) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: size("10")}}}},
			Status:     corev1.PodStatus{Phase: phase},
		}
	}
	c.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{Allocatable: size("100")}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns"}}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "empty"}},
		pod("old", "n", corev1.PodRunning), pod("new", "n", corev1.PodRunning), pod("done", "n", corev1.PodFailed), pod("waiting", "", corev1.PodPending))
	check := func(wants map[string]string) {
		t.Helper()
		for name, want := range wants {
			usage := list(t, look(f), view.Clusters(), nil, nil).Usage()
			if name != "fleet" {
				usage = get(t, look(f), "one:"+name).Usage()
			}
			if got := memory(usage); got != want || (usage.Message() == nil) != (usage.Metrics() == view.MetricsAvailable) {
				t.Errorf("%s: got %s (%v), want %s", name, got, usage.Message(), want)
			}
		}
	}
	check(map[string]string{"fleet": "NOT_YET_AVAILABLE used null, requests 20 of 100"})

	c.SetUsage(kinds.Pod, map[cache.Key]cache.Amount{{Namespace: "ns", Name: "old"}: fakefleet.Amount(0, 7)})
	c.SetUsage(kinds.Node, map[cache.Key]cache.Amount{{Name: "n"}: fakefleet.Amount(0, 125)})
	check(map[string]string{
		"Pod:ns:old":       "AVAILABLE used 7, requests 10 of 100",
		"Pod:ns:new":       "NOT_YET_AVAILABLE used null, requests 10 of 100",
		"Pod:ns:waiting":   "NOT_YET_AVAILABLE used null, requests 10 of null",
		"Pod:ns:done":      "UNAVAILABLE used null, requests 0 of 100",
		"Namespace::ns":    "PARTIAL used 7, requests 30 of 100",
		"Namespace::empty": "AVAILABLE used 0, requests 0 of 100",
		"Node::n":          "AVAILABLE used 125, requests 20 of 100",
		"fleet":            "AVAILABLE used 125, requests 20 of 100",
	})

	c.SetState(cache.Stale, "no answer")
	check(map[string]string{"Pod:ns:old": "STALE used 7, requests 10 of 100", "fleet": "STALE used 125, requests 20 of 100"})

	c.SetState(cache.Ready, "")
	f.Store.Add("dead", cache.ClusterStatus{State: cache.Unreachable, Message: "refused"})
	c.Writer.SetSamples(kinds.Pod.GroupKind, &cache.Samples{State: cache.SamplesUnavailable, Message: "503"})
	c.Writer.Commit()
	check(map[string]string{"Namespace::ns": "UNAVAILABLE used null, requests 30 of 100", "fleet": "PARTIAL used 125, requests 20 of 100"})

	dead := &view.Filter{Clusters: []string{"dead"}}
	for _, scope := range []view.Scope{view.Clusters(), view.All(kinds.Pod), view.Workloads(), view.All(kinds.Node)} {
		if got := memory(list(t, look(f), scope, dead, nil).Usage()); got != "UNAVAILABLE used null, requests null of null" {
			t.Errorf("a cluster that never answered: %s", got)
		}
	}
}
