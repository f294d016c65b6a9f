//go:build !quick

package registry

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestMergeKeepsRemovalsAndEdits(t *testing.T) {
	t.Parallel()
	for name, stamped := range map[string]bool{"stamped": true, "stored without stamps": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, ctx := lab.NewRedis(t, undisclosed), t.Context()
			fresh := func() *Registry { return open(t, storageIn(t, server)) }
			first := fresh()
			for _, name := range []string{"edited", "removed"} {
				require.NoError(t, first.Register(ctx, request, name, withToken(testHost)))
			}
			_, err := first.CreateGroup(ctx, request, "deleted", GroupInput{})
			require.NoError(t, err)
			if !stamped {
				require.NoError(t, server.Client.HDel(ctx, storageIn(t, server).key, "stamps").Err())
			}
			require.NoError(t, server.Client.Save(ctx).Err())
			second := fresh()
			require.NoError(t, second.Remove(ctx, request, "removed"))
			require.NoError(t, second.Update(ctx, request, "edited", ClusterInput{Environment: new("live")}))
			_, err = second.DeleteGroup(ctx, request, "deleted")
			require.NoError(t, err)
			// It has never seen what was removed.
			survivor := fresh()

			require.NoError(t, server.Restart(ctx))
			newcomer := fresh()
			require.NoError(t, newcomer.Register(ctx, request, "new", withToken(testHost)))
			_, err = newcomer.CreateGroup(ctx, request, "all", GroupInput{Clusters: []string{"new", "removed"}})
			require.NoError(t, err)
			require.Eventually(t, func() bool { return survivor.load(ctx) == nil }, patience, pollEvery/10)
			require.NoError(t, newcomer.load(ctx))
			for _, r := range []*Registry{survivor, newcomer, fresh()} {
				require.Equal(t, []string{"edited", "new"}, clusterNames(r))
				require.Equal(t, "live", r.State().Clusters[0].Environment)
				require.Len(t, r.State().Groups, 1)
				require.Equal(t, []string{"new"}, r.State().Groups[0].Clusters)
			}
		})
	}
}

// Replicas change and merge at random. Once all have merged, the registry holds
// what was added and never removed, and an entry that was edited is not in its first state.
func TestRandomMergesLoseNoChange(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(testseed.Vary(seed), 0))
		replicas := []*revision{{}, {}, {}}
		live, edited := map[string]bool{}, map[string]bool{}
		for step := range 30 {
			i := random.IntN(len(replicas))
			state, err := parse(replicas[i].document)
			require.NoError(t, err)
			switch action, n := random.IntN(4), len(state.Clusters); {
			case action == 0:
				replicas[i], err = replicas[i].merge(replicas[random.IntN(len(replicas))])
				require.NoError(t, err)
				continue
			case action == 1 && n > 0:
				at := random.IntN(n)
				delete(live, state.Clusters[at].ID)
				state.Clusters = slices.Delete(state.Clusters, at, at+1)
			case action == 2 && n > 0:
				c := state.Clusters[random.IntN(n)]
				c.Description, edited[c.ID] = fmt.Sprint(step), true
			default:
				id := fmt.Sprint(step)
				state.Clusters, live[id] = append(state.Clusters, &Cluster{ID: id, Name: id}), true
			}
			document, err := state.encode()
			require.NoError(t, err)
			replicas[i], err = newRevision(document, replicas[i])
			require.NoError(t, err)
		}
		all := &revision{}
		for _, r := range replicas {
			var err error
			all, err = all.merge(r)
			require.NoError(t, err)
		}
		state, err := parse(all.document)
		require.NoError(t, err)
		var ids []string
		for _, c := range state.Clusters {
			ids = append(ids, c.ID)
			require.Equal(t, edited[c.ID], c.Description != "", "seed %d, cluster %s", seed, c.ID)
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(live)), ids, "seed %d", seed)
	}
}
