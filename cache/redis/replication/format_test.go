package replication

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/lab"
)

var (
	podKind  = cache.Kind{Kind: "Pod"}
	roleKind = cache.Kind{Group: "rbac.authorization.k8s.io", Kind: "Role"}
)

// build is a replica of a release that stores roles with a certain codec. Each record's body is the name of its codec.
type build struct {
	codec   string
	replica *Replica
	writer  *cache.Writer
	// wantsRoles makes it watch roles, as it always watches pods.
	wantsRoles         atomic.Bool
	podLists           atomic.Int32
	sawAnotherEncoding atomic.Bool
	stop               func()
}

func (b *build) format(kind cache.Kind) string {
	if kind == roleKind {
		return b.codec
	}
	return "protobuf"
}

func startBuild(t *testing.T, server *lab.Redis, codec string, wantsRoles bool) *build {
	client, err := redis.Connect(redis.Options{URL: secret.New(server.URL()), Prefix: "own"})
	require.NoError(t, err)
	log := slog.New(slog.DiscardHandler)
	endpoint := redis.Endpoint{
		Name: "one", Server: "https://one.example", Authority: func() string { return "ca" },
		Identify: func(context.Context, bool) (string, error) { return cache.NewIdentity("uid", "ca"), nil },
	}
	client.Join(t.Context(), redis.JoinOptions{Endpoints: []redis.Endpoint{endpoint}, Logger: log})
	b := &build{codec: codec, replica: NewReplica(client, log)}
	b.wantsRoles.Store(wantsRoles)
	b.writer = cache.NewStore(cache.Options{Format: b.format}).Add("one", cache.ClusterStatus{})
	share := b.replica.Share(Cluster{Endpoint: endpoint, Writer: b.writer, Watch: b.watch, Want: func(cache.Collection) {}})

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { share.Run(ctx) })
	running.Go(func() { b.checkSnapshots(ctx) })
	b.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		_ = client.Close()
		assert.False(t, b.sawAnotherEncoding.Load(), "the %s build published a role in another encoding", codec)
	})
	t.Cleanup(b.stop)
	return b
}

// watch lists each kind that has no table, as the fleet does.
func (b *build) watch(ctx context.Context) {
	b.writer.EditStatus(func(s *cache.ClusterStatus) {
		s.State, s.Identity, s.Catalog = cache.Ready, cache.NewIdentity("uid", "ca"), &cache.Catalog{}
	})
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if b.body(podKind) == "" {
			b.podLists.Add(1)
			b.list(podKind)
		}
		if b.body(roleKind) == "" && b.wantsRoles.Load() {
			b.list(roleKind)
		}
		b.writer.SetContact(time.Now())
		b.writer.Commit()
	}
}

func (b *build) list(kind cache.Kind) {
	draft := &cache.Record{Key: &cache.Key{Name: "a"}, SharedFields: &cache.SharedFields{}, UID: "a", ResourceVersion: "1"}
	record := new(cache.Compressor).Compress(draft, nil, []byte(b.format(kind)))
	b.writer.Replace(kind, []*cache.Record{record}, cache.TableStatus{State: cache.TableReady})
}

func (b *build) checkSnapshots(ctx context.Context) {
	for ctx.Err() == nil {
		c, superseded := b.writer.Snapshot()
		if body := bodyIn(c, roleKind); body != "" && body != b.codec {
			b.sawAnotherEncoding.Store(true)
		}
		select {
		case <-ctx.Done():
		case <-superseded:
		}
	}
}

func (b *build) body(kind cache.Kind) string {
	c, _ := b.writer.Snapshot()
	return bodyIn(c, kind)
}

func bodyIn(c *cache.Cluster, kind cache.Kind) string {
	if table := c.Table(kind); table != nil {
		for r := range table.All(cache.Range{}) {
			body, _ := r.Body()
			return string(body)
		}
	}
	return ""
}

// await waits until the build has a role in the cluster, and its own encoding of a kind.
func (b *build) await(t *testing.T, role Role, kind cache.Kind) {
	t.Helper()
	require.Eventually(t, func() bool {
		actual, known := b.replica.Roles()["one"]
		return known && actual == role && b.body(kind) == b.format(kind)
	}, time.Minute, 10*time.Millisecond, "the %s build", b.codec)
}

// awaitPublished waits until Redis has the build's own encoding of a kind, and no table that the build cannot read.
func (b *build) awaitPublished(t *testing.T, kind cache.Kind) {
	t.Helper()
	require.Eventually(t, func() bool {
		dump, _, err := newClusterStore(b.replica.client, "reader", "one", "https://one.example", "").load(t.Context())
		if err != nil {
			return false
		}
		w := cache.NewStore(cache.Options{Format: b.format}).Add("one", cache.ClusterStatus{})
		compatible := w.Follow(dump) != nil
		c, _ := w.Snapshot()
		return compatible && bodyIn(c, kind) == b.format(kind)
	}, time.Minute, 10*time.Millisecond, "the %s build", b.codec)
}

func TestAnUpgradeListsAgainOnlyTheKindWhoseFormatChanged(t *testing.T) {
	t.Parallel()
	server := lab.NewRedis(t, lab.RedisOptions{})
	old := startBuild(t, server, "json", true)
	old.awaitPublished(t, roleKind)
	old.stop()

	// Nothing asks for roles now, and the old records must go all the same.
	upgraded := startBuild(t, server, "protobuf", false)
	upgraded.awaitPublished(t, podKind)
	upgraded.wantsRoles.Store(true)
	upgraded.awaitPublished(t, roleKind)
	assert.Zero(t, upgraded.podLists.Load())
}

func TestReplicasOfTwoBuildsShareOneRedis(t *testing.T) {
	t.Parallel()
	server := lab.NewRedis(t, lab.RedisOptions{})
	old := startBuild(t, server, "json", false)
	old.awaitPublished(t, podKind)
	early := startBuild(t, server, "protobuf", true)
	early.await(t, Follower, podKind)

	// A replica that follows, and one that starts later, both watch for themselves once the leader has roles.
	old.wantsRoles.Store(true)
	early.await(t, Direct, roleKind)
	late := startBuild(t, server, "protobuf", true)
	late.await(t, Direct, roleKind)
	old.await(t, Leader, roleKind)
	assert.Zero(t, early.podLists.Load()+late.podLists.Load())

	// When the old build has gone, one of the others leads and the other follows it.
	old.stop()
	early.awaitPublished(t, roleKind)
	require.Eventually(t, func() bool {
		a, b := early.replica.Roles()["one"], late.replica.Roles()["one"]
		return a == Leader && b == Follower || a == Follower && b == Leader
	}, time.Minute, 10*time.Millisecond)

	// A rollback works in the same way.
	startBuild(t, server, "json", true).await(t, Direct, roleKind)
}
