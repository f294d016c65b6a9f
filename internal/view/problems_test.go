package view_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Problems are found by going up from the failing pods, and a workload's pods by going down.
func TestProblemsAreWhatAScanFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := look(randomFleet(t, fakefleet.CoreKinds, "one"))
		var want []string
		for _, scope := range []view.Scope{view.Workloads(), view.All(kinds.Node), view.All(kinds.Pod)} {
			for o := range list(t, v, scope, nil, nil).All() {
				own := o.Record.Health
				problem := own == cache.Degraded || own == cache.HealthUnknown && !o.IsWorkload()
				if o.IsWorkload() {
					problem = problem || list(t, v, o.FailingPods(), nil, nil).Count() > 0
				} else if workload, _ := o.Workload(); workload != nil {
					problem = false
				}
				if problem {
					want = append(want, o.Ref().FullName())
				}
			}
		}
		slices.Sort(want)
		require.Equal(t, want, names(list(t, v, view.Problems(), nil, nil)))
	})
}

func TestHealthyPodsCostNoSearchForUnhealthyOnes(t *testing.T) {
	work := func(healthy int) int64 {
		f := fakefleet.New(cache.Options{}, "one")
		for i := range 1 + healthy {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint(i)}}
			if pod.Status.Phase = corev1.PodRunning; i == 0 {
				pod.Status.Phase = corev1.PodFailed
			}
			f.Clusters[0].Put(pod)
		}
		v := look(f)
		require.Equal(t, []string{"one:Pod:shop:0"}, names(list(t, v, view.Problems(), nil, nil)))
		require.Equal(t, []string{"one:Pod:shop:0"}, names(list(t, v, view.All(kinds.Pod), &view.Filter{Health: []view.Health{"DEGRADED"}}, nil)))
		spent, _ := v.Work()
		return spent
	}
	require.Equal(t, work(1), work(100))
}

func TestANamespacesProblemsCostNothingForThoseOfAnother(t *testing.T) {
	work := func(failed int) int64 {
		f := fakefleet.New(cache.Options{}, "one")
		f.Clusters[0].Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}})
		for i := range failed {
			f.Clusters[0].Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "jobs", Name: fmt.Sprint(i)}, Status: corev1.PodStatus{Phase: corev1.PodFailed}})
		}
		v := look(f)
		require.Empty(t, names(list(t, v, view.Problems().In(get(t, v, "one:Namespace::shop")), nil, nil)))
		spent, _ := v.Work()
		return spent
	}
	require.Equal(t, work(1), work(100))
}
