package view_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
)

func TestAWriteIsShownOnceEveryAliasShowsIt(t *testing.T) {
	f := viewtest.AliasedFleet("a", "b")
	key := cache.Key{Namespace: "a", Name: "k"}
	shown := func() bool {
		ok, err := viewtest.View(f).Shows(view.Write{Ref: view.Ref{Cluster: "b", Kind: kinds.Pod.GroupKind, Key: key}, Deleted: view.AnyUID})
		require.NoError(t, err)
		return ok
	}
	f.Clusters[1].Delete(kinds.Pod, key)
	require.False(t, shown(), "a list still has the pod, under a")
	f.Clusters[0].SetState(cache.Stale, "")
	require.True(t, shown(), "a list is now read from b")
	f.Clusters[0].SetState(cache.Ready, "")
	f.Clusters[0].Delete(kinds.Pod, key)
	require.True(t, shown())
}
