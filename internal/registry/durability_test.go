//go:build !quick

package registry

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/lab"
)

func TestRedisThatCannotKeepTheRegistry(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options lab.RedisOptions
		advice  string
	}{
		"no persistence": {lab.RedisOptions{}, "appendonly yes"},
		"sharded":        {lab.RedisOptions{Topology: lab.Sharded}, "appendonly yes"},
		"evicting": {
			lab.RedisOptions{Persistent: true, Config: []string{"maxmemory 1gb", "maxmemory-policy allkeys-lru", lab.HideRedisConfig}},
			"noeviction",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, ctx := lab.NewRedis(t, c.options), t.Context()
			// The registry was stored while Redis was set up otherwise.
			earlier := &memory{}
			require.NoError(t, open(t, earlier).Register(ctx, request, "old", withToken(testHost)))
			_, err := storageIn(t, server).Swap(ctx, 0, earlier.document)
			require.NoError(t, err)

			r := open(t, storageIn(t, server))
			requireUserError(t, r.Register(ctx, request, "new", withToken(testHost)), "", code.Unavailable, c.advice)
			_, err = r.CreateGroup(ctx, request, "new", GroupInput{})
			requireUserError(t, err, "", code.Unavailable, c.advice)
			archive, err := Export(ctx, earlier)
			require.NoError(t, err)
			require.ErrorContains(t, archive.Import(ctx, storageIn(t, server), true), c.advice)
			require.Equal(t, []string{"old"}, clusterNames(r))
			require.NoError(t, r.Remove(ctx, request, "old"), "credentials can always be taken out")
		})
	}
}

func TestAnAcknowledgedChangeOutlastsACrashOfRedis(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]lab.RedisOptions{
		"append-only":    {Persistent: true},
		"snapshots only": {Config: []string{"save 3600 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := lab.NewRedis(t, options)
			require.NoError(t, open(t, storageIn(t, server)).Register(t.Context(), request, "a", withToken(testHost)))
			require.NoError(t, server.Restart(t.Context()))
			require.Equal(t, []string{"a"}, clusterNames(open(t, storageIn(t, server))))
		})
	}
}
