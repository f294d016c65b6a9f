//go:build !quick

package history

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/lab"
)

// replica is a fixture with a RedisSync, and one pod that requests 200.
type replica struct {
	*fixture
	sync *RedisSync
}

func newReplica(t *testing.T, server *lab.Redis, now time.Time) *replica {
	client, err := redis.Connect(redis.Options{URL: secret.New(server.URL()), Prefix: "own"})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	r := newFixture(DefaultRetention)
	r.Put(pod(meta("a", "ReplicaSet", "web-0"), 200, corev1.PodRunning))
	r.wait(now.Sub(r.now))
	return &replica{r, NewRedisSync(r.Recorder, client)}
}

func (r *replica) use(n int64) { r.poll(kinds.Pod, r.now, map[string]int64{"a": n}) }

// after moves the clock on, and lets the sync do what is due.
func (r *replica) after(t *testing.T, d time.Duration) *replica {
	r.wait(d)
	r.sync.syncDue(t.Context(), r.now)
	return r
}

func (r *replica) buckets(t *testing.T) [2][]seriesBucket {
	return [2][]seriesBucket{r.series(t, web, "2h").buckets, r.series(t, web, "24h").buckets}
}

func TestHistoryOutlivesItsReplicas(t *testing.T) {
	for _, topology := range []lab.Topology{lab.Standalone, lab.Sharded} {
		server := lab.NewRedis(t, lab.RedisOptions{Topology: topology})
		first := newReplica(t, server, noon)
		for i := range int64(30) {
			first.after(t, 7*time.Minute).use(i)
			first.use(2 * i)
		}
		late := newReplica(t, server, first.now)
		late.use(999)
		late.sync.saveLatest(t.Context())
		first.sync.saveLatest(t.Context())
		late.sync.saveLatest(t.Context())

		require.Len(t, first.buckets(t)[1], 30)
		assert.Equal(t, first.buckets(t), newReplica(t, server, first.now).after(t, 0).buckets(t), "whoever saw more of a bucket wins")
		assert.Equal(t, first.buckets(t), late.after(t, 0).buckets(t))
	}
}

func TestRedisIsFilledAgain(t *testing.T) {
	server := lab.NewRedis(t, lab.RedisOptions{})
	r := newReplica(t, server, noon)
	for i := range int64(10) {
		r.use(i)
		r.after(t, 6*time.Minute)
	}
	require.NoError(t, server.Client.FlushAll(t.Context()).Err())
	r.after(t, time.Minute)
	assert.Equal(t, r.buckets(t), newReplica(t, server, r.now).after(t, 0).buckets(t), "after a flush")

	server.Kill()
	r.use(77)
	require.True(t, r.after(t, time.Minute).sync.failing)
	require.NoError(t, server.Restart(t.Context()))
	require.False(t, r.after(t, retryAfter).after(t, retryAfter).sync.failing)
	require.Len(t, r.buckets(t)[0], 11)
	assert.Equal(t, r.buckets(t), newReplica(t, server, r.now).after(t, 0).buckets(t), "after a restart")

	keys := server.Client.Keys(t.Context(), "*").Val()
	require.Len(t, keys, 22)
	for _, key := range keys {
		assert.Regexp(t, `^own:v1:\{history:[^{}]+\}:pods:(60|300):\d+$`, key)
		ttl := server.Client.TTL(t.Context(), key).Val()
		assert.True(t, ttl > 50*time.Minute && ttl <= 24*time.Hour, "%s lasts %v", key, ttl)
	}
}

// version1 returns keys with their values: web used 50 and then 150 of its 200 at noon.
func version1(tb testing.TB) map[string][]byte {
	text, err := os.ReadFile("testdata/redis-v1.json")
	require.NoError(tb, err)
	var stored map[string]string
	require.NoError(tb, json.Unmarshal(text, &stored))
	values := map[string][]byte{}
	for key, value := range stored {
		values[key], err = hex.DecodeString(value)
		require.NoError(tb, err)
	}
	return values
}

func TestVersion1StillOpens(t *testing.T) {
	server := lab.NewRedis(t, lab.RedisOptions{})
	for key, value := range version1(t) {
		require.NoError(t, server.Client.Set(t.Context(), key, value, 0).Err())
	}
	require.NoError(t, server.Client.Set(t.Context(), "own:v1:{history:eu%3A%7B1%7D}:pods:60:1893499260", "damaged", 0).Err())
	r := newReplica(t, server, noon).after(t, 10*time.Minute)
	for _, span := range []string{"1h", "24h"} {
		for _, subject := range []Subject{web, shop} {
			s := r.series(t, subject, span)
			require.Len(t, s.buckets, 1)
			assert.Equal(t, noon.Unix(), s.buckets[0].start)
			assert.Equal(t, []*float64{new(0.1), new(0.15), new(0.2), new(75.0), new(100.0)},
				[]*float64{s.CPU().Mean(), s.CPU().Peak(), s.CPU().Requests(), s.CPU().PeakPercentOfRequests(), s.Memory().Mean()})
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, value := range version1(f) {
		f.Add(value)
		f.Add(value[:len(value)-1])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if bucket, err := decode(0, data); err == nil {
			require.Len(t, bucket.merge(bucket).encode(), len(data))
		}
	})
}
