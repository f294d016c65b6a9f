//go:build !quick

package persisted

import (
	"fmt"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/server/bytecache"
	"github.com/fleetgraph/fleetgraph/lab"
)

// typenameHash is the SHA-256 of "{__typename}".
const typenameHash = "ecf4edb46db40b5132295c0291d62fb65d6759a9eedfa4d5d612dd5ec54a6b38"

func TestRedis(t *testing.T) {
	server, ctx := lab.NewRedis(t, lab.RedisOptions{}), t.Context()
	client, err := redis.Connect(redis.Options{URL: secret.New(server.URL())})
	require.NoError(t, err)
	defer client.Close()
	q := NewRedis(client)
	q.capacity = 3 * (bytecache.EntryOverhead + len("{a0}"))
	store := func(text string) { require.NoError(t, q.store(ctx, hashOf(text), text)) }
	stored := func() map[string]string {
		texts, err := q.Export(ctx)
		require.NoError(t, err)
		return texts
	}

	for i := range 10 {
		store(fmt.Sprintf("{a%d}", i))
		store(fmt.Sprintf("{a%d}", i))
	}
	require.Len(t, stored(), 3)
	require.Contains(t, stored(), hashOf("{a9}"))
	for _, key := range []string{q.texts, q.times} {
		require.InDelta(t, redisTTL.Seconds(), server.Client.TTL(ctx, key).Val().Seconds(), 600)
	}

	require.NoError(t, server.Client.Del(ctx, q.times).Err())
	store("{b0}")
	require.Len(t, stored(), 1, "texts without times could never be dropped")
	require.NoError(t, server.Client.ZAdd(ctx, q.times, goredis.Z{Member: hashOf("{b0}"), Score: 1}).Err())
	store("{b1}")
	require.Equal(t, map[string]string{hashOf("{b1}"): "{b1}"}, stored(), "an old text goes")

	require.NoError(t, server.Client.HSet(ctx, q.texts, typenameHash, "{other}").Err())
	_, ok := q.Get(ctx, typenameHash)
	require.False(t, ok, "the text is not the hash's")

	server.Pause()
	defer server.Resume()
	q.Put(ctx, typenameHash, "{__typename}")
	require.True(t, q.unavailable())
	text, _ := q.Get(ctx, typenameHash)
	require.Equal(t, "{__typename}", text)
}
