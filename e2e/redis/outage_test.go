package redis_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// survive breaks Redis and mends it. Throughout, every replica must answer,
// never go back on a deletion, and keep a subscriber's stream sound.
func (r *replicaGroup) survive(t *testing.T, fail, mend func()) {
	t.Helper()
	fixture.PlainPod(t, r.Cluster, "default", "doomed", "")
	r.settle(t)
	var clients []*fixture.Subscriber
	for _, g := range r.replicas {
		clients = append(clients, r.subscribe(t, new(fixture.Subscriber), g))
	}
	r.agree(t, clients...)
	stopAsking := repeat(t, 100*time.Millisecond, func(t h.T) {
		for _, g := range r.replicas {
			fixture.One(t, g, "pods", "default", "busy", "name")
			assert.Empty(t, g.Bearing(r.Cluster.Users[0].Token).Query(t, `{ pods { items { name } } }`, nil).Get("pods.items").Array(), "a user with no rights")
		}
	})
	fail()
	h.Delete(t, r.Cluster, fixture.PodsPath("default")+"/doomed")
	r.Churn(t, 10)
	r.agree(t, clients...)

	stopLooking := repeat(t, 20*time.Millisecond, func(t h.T) {
		for _, g := range r.replicas {
			require.Zero(t, g.Query(t, `{ pods(filter: {names: ["doomed"]}) { totalCount } }`, nil).Get("pods.totalCount").Int(), "old data is back")
		}
	})
	mend()
	r.Churn(t, 10)
	r.settle(t)
	r.Churn(t, 5)
	r.agree(t, clients...)
	stopAsking()
	stopLooking()
	for _, client := range clients {
		client.Drop(t)
	}
}

func guardedRig(t *testing.T, options lab.RedisOptions, replicas int) *replicaGroup {
	t.Helper()
	r := newReplicaGroup(t, options, "a")
	r.flags = append(r.flags, "--auth=kubernetes")
	r.add(t, replicas)
	return r
}

func TestRedisOutages(t *testing.T) {
	t.Parallel()
	r := guardedRig(t, lab.RedisOptions{}, 3)
	do := func(command ...any) func() {
		return func() { require.NoError(t, r.redis.Client.Do(t.Context(), command...).Err()) }
	}
	restart := func() { require.NoError(t, r.redis.Restart(t.Context())) }
	for _, outage := range []struct {
		name       string
		fail, mend func()
	}{
		{"flushed", do("FLUSHALL"), func() {}},
		{"evicting", func() { do("DEL", r.key(t, "fields"))() }, func() {}},
		{"full", do("CONFIG", "SET", "maxmemory", 1), do("CONFIG", "SET", "maxmemory", 0)},
		{"hung", r.redis.Pause, r.redis.Resume},
		{"killed", r.redis.Kill, restart},
		{"killed, and back with old data", func() { do("SAVE")(); r.redis.Kill() }, restart},
	} {
		t.Log("Redis is", outage.name)
		r.survive(t, outage.fail, outage.mend)
	}

	t.Log("a replica starts while Redis hangs")
	r.redis.Pause()
	r.add(t, 1)
	r.agree(t)
	r.redis.Resume()
	r.settle(t)
}

func TestRedisTopologies(t *testing.T) {
	t.Parallel()
	const password = "open/ses@me?#now"
	for _, topology := range []lab.Topology{lab.Sentinel, lab.Sharded} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			r := guardedRig(t, lab.RedisOptions{Topology: topology, TLS: true, Password: password}, 2)
			if topology == lab.Sentinel {
				// The master stays dead, so one set of watches means that its replica has taken over.
				r.survive(t, r.redis.Kill, func() {})
			} else {
				r.survive(t, r.redis.Pause, r.redis.Resume)
			}
			for _, g := range r.replicas {
				assert.NotContains(t, g.Log(), password)
				assert.NotContains(t, g.Log(), url.QueryEscape(password))
			}
		})
	}
}

func TestRedisRefusesTheGateway(t *testing.T) {
	t.Parallel()
	redis := lab.NewRedis(t, lab.RedisOptions{TLS: true, Password: "sesame-right"})
	kubeconfig := h.Kubeconfig(t, fixture.Bare(t))
	for want, flags := range map[string][]string{
		"holding the lease":           redis.Flags(),
		"WRONGPASS":                   {"--redis-url", strings.Replace(redis.URL(), "right", "wrong", 1), "--redis-ca-file", redis.CAFile},
		"signed by unknown authority": {"--redis-url", redis.URL()},
	} {
		g := h.Start(t, nil, append(flags, "--kubeconfig", kubeconfig, "--log-level=debug")...).Ready(t)
		fixture.AwaitState(t, g, "bare", "READY")
		assert.Contains(t, g.Log(), want)
		assert.NotContains(t, g.Log(), "sesame")
	}
}
