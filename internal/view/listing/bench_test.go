package listing_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/groups"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// benchFleet has two clusters, each with 200 StatefulSets of 10 pods in 10 namespaces. One pod in 100 is unhealthy.
func benchFleet() *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, "one", "two")
	for _, c := range f.Clusters {
		var objects []kinds.Object
		used := map[cache.Key]cache.Amount{}
		for i := range 2000 {
			set := metav1.ObjectMeta{Namespace: fmt.Sprint("ns-", i/200), Name: fmt.Sprint("set-", i/10), UID: types.UID(fmt.Sprint(i / 10))}
			if i%10 == 0 {
				objects = append(objects, &appsv1.StatefulSet{ObjectMeta: set, Status: appsv1.StatefulSetStatus{Replicas: 10}})
			}
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
				Namespace: set.Namespace, Name: fmt.Sprint(set.Name, "-", i), Labels: map[string]string{"app": fmt.Sprint(i / 10 % 4)},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: set.Name, UID: set.UID, Controller: new(true)}},
			}}
			pod.Status.Phase = corev1.PodRunning
			if i%100 == 0 {
				pod.Status.Phase = corev1.PodUnknown
			}
			objects, used[fakefleet.KeyOf(pod)] = append(objects, pod), fakefleet.Amount(1, int64(i*7919%2003))
		}
		c.Put(objects...)
		c.SetUsage(kinds.Pod, used)
	}
	return f
}

func BenchmarkList(b *testing.B) {
	f := benchFleet()
	page := func(l *listing.List) {
		if _, err := l.Page(); err != nil {
			b.Fatal(err)
		}
	}
	totals := func(l *listing.List) { usage.OfPlan(l.Plan).Memory().Used() }
	group := func(l *listing.List) {
		if _, err := groups.Split(l.Plan, groups.ByNamespace, nil); err != nil {
			b.Fatal(err)
		}
	}
	workloads := func(l *listing.List) {
		for pod := range l.All() {
			if workload, err := pod.Workload(); workload == nil {
				b.Fatal(err)
			}
		}
	}
	pods, byMemory := scopes.All(kinds.Pod), &paging.Order{By: paging.ByMemoryUsed, Descending: true}
	for _, c := range []struct {
		name    string
		request listing.Request
		read    func(*listing.List)
	}{
		{"page/default", listing.Request{Scope: pods}, page},
		{"page/label", listing.Request{Scope: pods, Filter: &filters.Filter{LabelSelector: new("app=1")}}, page},
		{"page/ranked", listing.Request{Scope: pods, Order: byMemory}, page},
		{"page/scanned", listing.Request{Scope: pods, Order: &paging.Order{By: paging.ByName}}, page},
		{"page/workloads", listing.Request{Scope: scopes.Workloads(), Order: byMemory}, page},
		{"page/problems", listing.Request{Scope: health.Problems()}, page},
		{"totals/stored", listing.Request{Scope: pods}, totals},
		{"totals/scanned", listing.Request{Scope: pods, Filter: &filters.Filter{LabelSelector: new("app!=1")}}, totals},
		{"groupBy", listing.Request{Scope: pods}, group},
		{"workload", listing.Request{Scope: pods}, workloads},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				l, err := listing.New(viewtest.View(f), c.request)
				if err != nil {
					b.Fatal(err)
				}
				c.read(l)
			}
		})
	}
}
