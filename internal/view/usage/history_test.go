package usage_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

func TestMain(m *testing.M) {
	testseed.Rapid()
	m.Run()
}

// record takes the fleet's polls into a history, at the time that fakefleet gives them.
func record(f *fakefleet.Fleet) {
	f.Store.SetHistory(history.NewRecorder(history.DefaultRetention, slog.New(slog.DiscardHandler)).Record(f.Store.Snapshot(), time.Unix(1<<32, 0)))
}

func TestHistoryOfOnePollIsTheUsage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := viewtest.RandomFleet(t, fakefleet.CoreKinds, "one", "two")
		if len(f.Clusters[1].Used) == 0 {
			t.Skip("nothing was measured")
		}
		record(f)
		for _, scope := range []scopes.Scope{scopes.Workloads(), scopes.All(kinds.Namespace)} {
			for o := range viewtest.List(t, viewtest.View(f), scope, &filters.Filter{Clusters: []string{"two"}}, nil).All() {
				u := usage.Of(o)
				past, err := u.History(nil, nil)
				require.NoError(t, err)
				require.Equal(t, u.Memory().Used() == nil, past.Memory().Peak() == nil, o.Ref())
				if used := u.Memory().Used(); used != nil {
					require.InDelta(t, *used, *past.Memory().Peak(), *used*1e-6, o.Ref())
					require.Equal(t, u.Metrics() == usage.MetricsPartial, past.PartialPercent() > 0, o.Ref())
				}
			}
		}
	})
}

// allBut is every right, less those on one resource: everywhere, or outside a namespace.
type allBut struct {
	access.Rights
	resource, outside string
}

func (r allBut) Allows(q access.Question, key cache.Key) bool {
	return q.Resource.String() != r.resource || r.outside != "" && key.Namespace == r.outside
}

// measured returns a fleet in which each namespace has a StatefulSet, whose pod requests 100m.
func measured(used map[string]int64) *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, "c")
	c, samples := f.Clusters[0], map[cache.Key]cache.Amount{}
	for namespace, millicores := range used {
		owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: types.UID(namespace), Controller: new(true)}
		requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("100m")}}
		c.Put(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "db", UID: owner.UID}}, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "db-0", OwnerReferences: []metav1.OwnerReference{owner}},
			Spec:       corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Resources: requests}}},
		})
		samples[cache.Key{Namespace: namespace, Name: "db-0"}] = fakefleet.Amount(millicores, 0)
	}
	c.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}})
	c.SetUsage(kinds.Pod, samples)
	c.SetUsage(kinds.Node, map[cache.Key]cache.Amount{{Name: "n"}: fakefleet.Amount(500, 0)})
	return f
}

func TestHistoryNeedsTheRightToAllThatIsInIt(t *testing.T) {
	f := measured(map[string]int64{"a": 20, "b": 90, "c": 10})
	record(f)
	as := func(resource, outside string) *view.View {
		return view.New(f.Store.Snapshot(), view.Options{Rights: allBut{access.Everything, resource, outside}})
	}
	byWaste := func(v *view.View) (namespaces []string) {
		page, err := viewtest.List(t, v, scopes.Workloads(), nil, &paging.Order{By: paging.ByCPUP95PercentOfRequests}).Page(paging.Args{})
		require.NoError(t, err)
		for i := range page.Len() {
			namespaces = append(namespaces, page.Object(i).Namespace)
		}
		return namespaces
	}
	require.Equal(t, []string{"c", "a", "b"}, byWaste(viewtest.View(f)))
	for _, resource := range []string{"pods", "pods.metrics.k8s.io"} {
		v := as(resource, "b")
		require.Equal(t, []string{"b", "a", "c"}, byWaste(v), "the others are unknown")
		_, err := usage.Of(viewtest.Get(t, v, "c:StatefulSet:a:db")).History(nil, nil)
		viewtest.WantError(t, err, code.Forbidden, "all of its pods")
	}

	ofCluster := func(v *view.View) (*history.Series, error) {
		c, _ := v.Cluster("c")
		return usage.Of(c.Object()).History(nil, nil)
	}
	for _, resource := range []string{"nodes", "nodes.metrics.k8s.io"} {
		_, err := ofCluster(as(resource, ""))
		viewtest.WantError(t, err, code.Forbidden, "all of its nodes")
	}
	whole, err := ofCluster(viewtest.View(f))
	require.NoError(t, err)
	require.Equal(t, new(0.3), whole.CPU().Requests())
	some, err := ofCluster(as("pods", "b"))
	require.NoError(t, err)
	require.Equal(t, []*float64{new(0.5), nil, nil, nil},
		[]*float64{some.CPU().Peak(), some.CPU().Requests(), some.CPU().PeakPercentOfRequests(), some.CPU().P95PercentOfRequests()})
}

func TestWhereThereIsNoHistory(t *testing.T) {
	f := measured(map[string]int64{"a": 20})
	const db = "c:StatefulSet:a:db"
	_, err := usage.Of(viewtest.Get(t, viewtest.View(f), db)).History(nil, nil)
	viewtest.WantError(t, err, code.Unavailable, "--history=0")

	record(f)
	v := viewtest.View(f)
	for _, u := range []*usage.Usage{usage.Of(viewtest.Get(t, v, "c:Pod:a:db-0")), usage.OfPlan(viewtest.List(t, v, scopes.Workloads(), nil, nil).Plan)} {
		past, err := u.History(nil, nil)
		require.NoError(t, err)
		require.Nil(t, past)
	}
	_, err = listing.New(v, listing.Request{Scope: scopes.Workloads(), Order: &paging.Order{By: paging.ByCPUP95PercentOfRequests, Range: new("25h")}})
	viewtest.WantError(t, err, code.BadUserInput, "keeps 24h")
	_, err = listing.New(v, listing.Request{Scope: scopes.Workloads(), Order: &paging.Order{By: paging.ByName, Range: new("1h")}})
	viewtest.WantError(t, err, code.BadUserInput, "give a range only")

	v = view.New(f.Store.Snapshot(), view.Options{Budget: 1000})
	past, err := usage.Of(viewtest.Get(t, v, db)).History(nil, nil)
	require.NoError(t, err)
	for range 20 {
		past.Points()
	}
	viewtest.WantError(t, v.Err(), code.LimitExceeded, "units of work")
}
