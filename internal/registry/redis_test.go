//go:build !quick

package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/lab"
)

const patience = time.Minute

// undisclosed is a Redis that keeps nothing unless it is sent SAVE, and does not say so.
var undisclosed = lab.RedisOptions{Config: []string{lab.HideRedisConfig}}

func storageIn(t *testing.T, server *lab.Redis) *Redis {
	client, err := redis.Connect(redis.Options{URL: secret.New(server.URL())})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return NewRedis(client, slog.New(slog.DiscardHandler))
}

func follow(t *testing.T, r *Registry) *Registry {
	var running sync.WaitGroup
	running.Go(func() { r.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return r
}

func clusterNames(r *Registry) (names []string) {
	for _, c := range r.State().Clusters {
		names = append(names, c.Name)
	}
	return names
}

func awaitVersion(t *testing.T, r *Registry, version uint64) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.True(t, r.Await(ctx, version))
}

func TestRedisLosesNoChangeOfConcurrentReplicas(t *testing.T) {
	for _, topology := range []lab.Topology{lab.Standalone, lab.Sentinel, lab.Sharded} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			server := lab.NewRedis(t, lab.RedisOptions{Topology: topology, Persistent: true})
			watcher := follow(t, open(t, storageIn(t, server)))
			var writers sync.WaitGroup
			for i := range 3 {
				r := open(t, storageIn(t, server))
				writers.Go(func() {
					for j := range 4 {
						assert.NoError(t, r.Register(t.Context(), request, fmt.Sprintf("c%d-%d", i, j), withToken(testHost)))
					}
				})
			}
			writers.Wait()
			last := open(t, storageIn(t, server))
			awaitVersion(t, watcher, last.Version())
			require.Len(t, clusterNames(watcher), 12)

			if topology == lab.Sentinel {
				server.Kill()
			} else {
				require.NoError(t, server.Client.Del(t.Context(), storageIn(t, server).key).Err())
			}
			// A failover may lose the latest changes too.
			probe := storageIn(t, server)
			require.Eventually(t, func() bool {
				_, version, err := probe.Load(t.Context())
				return err == nil && version == last.Version()
			}, patience, 100*time.Millisecond)
			require.Len(t, clusterNames(open(t, storageIn(t, server))), 12)
		})
	}
}

func TestRedisThatLostChanges(t *testing.T) {
	t.Parallel()
	server, ctx := lab.NewRedis(t, undisclosed), t.Context()
	fresh := func() *Registry { return open(t, storageIn(t, server)) }
	old := fresh()
	require.NoError(t, old.Register(ctx, request, "removed", withToken(testHost)))
	require.NoError(t, server.Client.Save(ctx).Err())
	require.NoError(t, old.Remove(ctx, request, "removed"))
	require.NoError(t, old.Register(ctx, request, "kept", withToken(testHost)))

	require.NoError(t, server.Restart(ctx))
	require.Equal(t, []string{"removed"}, clusterNames(fresh()))
	require.Eventually(t, func() bool { return old.load(ctx) == nil }, patience, 50*time.Millisecond)
	require.Equal(t, []string{"kept"}, clusterNames(fresh()), "an older version is replaced")

	require.NoError(t, server.Client.FlushAll(ctx).Err())
	newcomer := fresh()
	require.NoError(t, newcomer.Register(ctx, request, "new", withToken(testHost)))
	require.NoError(t, old.load(ctx))
	require.NoError(t, newcomer.load(ctx))
	for _, r := range []*Registry{old, newcomer, fresh()} {
		require.ElementsMatch(t, []string{"kept", "new"}, clusterNames(r), "changes since a flush are merged")
	}

	require.NoError(t, newcomer.Remove(ctx, request, "kept"))
	require.NoError(t, old.load(ctx))
	require.Equal(t, []string{"new"}, clusterNames(old), "a removal is no loss")

	require.NoError(t, server.Client.ConfigSet(ctx, "maxmemory", "1").Err())
	requireUserError(t, old.Remove(ctx, request, "new"), "", code.Unavailable, "OOM")
	require.Equal(t, []string{"new"}, clusterNames(old))
}

func TestDamageInRedisIsOverwrittenOnlyByForce(t *testing.T) {
	t.Parallel()
	server, ctx := lab.NewRedis(t, lab.RedisOptions{Persistent: true}), t.Context()
	storage := storageIn(t, server)
	r := open(t, storage)
	require.NoError(t, r.Register(ctx, request, "a", withToken(testHost)))
	archive, err := Export(ctx, storage)
	require.NoError(t, err)
	for _, damage := range [][]any{
		{"HSET", storage.key, "document", `{"format":1}`}, {"HSET", storage.key, "version", "7"},
		{"HDEL", storage.key, "version"}, {"SET", storage.key, "text"},
	} {
		require.NoError(t, server.Client.Do(ctx, damage...).Err())
		before := server.Client.Dump(ctx, storage.key).Val()
		_, err := tryOpen(t, storageIn(t, server), testKey)
		require.ErrorIs(t, err, errDamaged, damage)
		require.ErrorIs(t, archive.Import(ctx, storageIn(t, server), false), errDamaged)
		require.Equal(t, before, server.Client.Dump(ctx, storage.key).Val())
		require.NoError(t, archive.Import(ctx, storageIn(t, server), true))
		require.Equal(t, []string{"a"}, clusterNames(open(t, storageIn(t, server))))
	}
}

func TestVersionOneInRedisOpens(t *testing.T) {
	t.Parallel()
	server, ctx := lab.NewRedis(t, lab.RedisOptions{Persistent: true}), t.Context()
	text, err := os.ReadFile("testdata/redis-v1.json")
	require.NoError(t, err)
	var fields map[string]string
	require.NoError(t, json.Unmarshal(text, &fields))
	require.NoError(t, server.Client.HSet(ctx, "fleetgraph:v1:{registry}:document", fields).Err())
	want, err := openContent(t, fixture(t), testKey)
	require.NoError(t, err)

	r := open(t, storageIn(t, server))
	require.Equal(t, want.State().Groups, r.State().Groups)
	_, err = r.CreateGroup(ctx, request, "new", GroupInput{})
	require.NoError(t, err)
	require.Equal(t, want.State().Clusters, open(t, storageIn(t, server)).State().Clusters)
}
