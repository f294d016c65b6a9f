package model

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/lists"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/paging"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

func TestAModelDoesNotKeepItsDecodedObjectAlive(t *testing.T) {
	fleet, annotations := fakefleet.New(cache.Options{}, "east"), map[string]string{"note": "kept"}
	fleet.Clusters[0].Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Annotations: annotations}})
	fleet.Clusters[0].Writer.Commit()
	v := view.New(fleet.Store.Snapshot(), view.Options{})
	pods, err := lists.New(v, scopes.Resources("", "Pod"), nil, nil, paging.Args{}, NewPod)
	require.NoError(t, err)
	items, err := pods.Items()
	require.NoError(t, err)
	require.Len(t, items, 1)

	pod := items[0]
	assert.Equal(t, annotations, pod.Annotations())
	spent, _ := v.Work()
	runtime.GC()
	assert.Nil(t, pod.decoded.decoded.Value())
	assert.Equal(t, annotations, pod.Annotations())
	again, _ := v.Work()
	assert.Equal(t, spent, again, "the work must not depend on the garbage collector")
}
