package filters_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

const noisyPods = 600

// noisyFleet has pods with three images, in two namespaces and on five nodes. Each has a token volume of its own.
func noisyFleet() *fakefleet.Fleet {
	f := fakefleet.New(cache.Options{}, "one")
	for i := range noisyPods {
		token := fmt.Sprint("token-", i)
		f.Clusters[0].Put(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("ns-", i%2), Name: fmt.Sprint("pod-", i)},
			Spec: corev1.PodSpec{
				NodeName:   fmt.Sprint("node-", i%5),
				Containers: []corev1.Container{{Image: fmt.Sprint("image-", i%3), VolumeMounts: []corev1.VolumeMount{{Name: token}}}},
				Volumes:    []corev1.Volume{{Name: token}},
			},
			Status: corev1.PodStatus{PodIP: fmt.Sprint("10.0.", i/100, ".", i%100)},
		})
	}
	return f
}

func TestColumnsAndSingleObjectsGiveTheSameMatches(t *testing.T) {
	f := noisyFleet()
	for _, c := range []struct {
		filter filters.Filter
		want   int
	}{
		{filters.Filter{Cel: new(`object.spec.containers.exists(c, c.image == "image-1")`)}, 200},
		{filters.Filter{Cel: new(`object.exists(name, name == "spec") && object.status.podIP == "10.0.0.7"`)}, 1},
		{filters.Filter{Not: &filters.Filter{Cel: new(`object.spec.volumes[0].name == "token-3"`)}}, 599},
		{filters.Filter{FieldSelector: new("status.podIP=10.0.3.7")}, 1},
		{filters.Filter{FieldSelector: new("spec.nodeName=node-1,metadata.namespace==ns-0")}, 60},
		{filters.Filter{FieldSelector: new("spec.host!=node-1,metadata.namespace!=ns-0,status.phase=")}, 240},
		{filters.Filter{FieldSelector: new("spec.nodeName=node-1,spec.nodeName=node-2")}, 0},
		{filters.Filter{Not: &filters.Filter{FieldSelector: new("spec.nodeName=node-1,metadata.namespace=ns-0")}}, 540},
	} {
		for _, v := range []*view.View{viewtest.View(f), view.New(f.Store.Snapshot(), view.Options{})} {
			assert.Equal(t, c.want, viewtest.List(t, v, scopes.All(kinds.Pod), &c.filter, nil).Count(), "%+v", c.filter)
			require.NoError(t, v.Err())
		}
	}
}

func TestAnExpressionRunsOnceForPodsThatAgreeOnWhatItReads(t *testing.T) {
	v, filter := viewtest.View(noisyFleet()), filters.Filter{Cel: new(`object.spec.containers.exists(c, c.image == "image-1")`)}
	require.Equal(t, noisyPods/3, viewtest.List(t, v, scopes.All(kinds.Pod), &filter, nil).Count())
	spent, _ := v.Work()
	assert.Less(t, spent, int64(2*noisyPods))
}

func TestAnExpressionsErrorNamesTheFirstObjectThatFails(t *testing.T) {
	query, err := filters.Parse(&filters.Filter{Cel: new(`object.spec.containers.exists(c, c.image == "image-1" && int(c.image) > 0)`)}, nil)
	require.NoError(t, err)
	plan := planner.New(viewtest.View(noisyFleet()), scopes.All(kinds.Pod), &query.Conditions)
	assert.Zero(t, plan.Count())
	assert.ErrorContains(t, query.Err(), "Pod pod-10: the CEL expression fails")
}
