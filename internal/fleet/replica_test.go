package fleet

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/cache/redis/replication"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/lab"
)

// startReplica is start for a fleet that shares its clusters through a Redis.
func startReplica(t *testing.T, server *lab.Redis, config *rest.Config, tune ...func(*Options)) (*running, *redis.Client) {
	t.Helper()
	client, err := redis.Connect(redis.Options{URL: secret.New(server.URL())})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	join := func(o *Options) {
		o.Replica = replication.NewReplica(client, o.Logger)
		JoinRedis(t.Context(), client, *o)
	}
	return start(t, kubeconfigOf(t, via(config)), append(tune, join)...), client
}

func (r *running) awaitRole(role replication.Role) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint("the role ", role), func() bool {
		has, runs := r.opts.Replica.Roles()["lab"]
		return runs && has == role
	})
}

func TestAReplicaServesOnlyWhatItsOwnSettingsShow(t *testing.T) {
	c, server := shared(t), lab.NewRedis(t, lab.RedisOptions{})
	addPods(t, c, "scoped", "web")
	withSecrets := func(o *Options) { o.WatchSecrets = true }
	wide, _ := startReplica(t, server, c.Config, withSecrets)
	wide.Want("lab", kinds.Secret.GroupKind)
	wide.awaitRole(replication.Leader)
	wide.awaitTable(kinds.Secret.GroupKind, cache.TableReady)
	wide.awaitState("lab", cache.Ready)

	same, _ := startReplica(t, server, c.Config, withSecrets)
	same.awaitTable(kinds.Secret.GroupKind, cache.TableReady)
	same.awaitRole(replication.Follower)
	same.stop()

	plain, _ := startReplica(t, server, c.Config)
	plain.awaitState("lab", cache.Ready)
	plain.Want("lab", kinds.Secret.GroupKind)
	wantText(t, plain.awaitTable(kinds.Secret.GroupKind, cache.TableForbidden).Message, "--watch-secrets")
	plain.stop()

	narrow, _ := startReplica(t, server, c.ConfigFor(c.Users[len(c.Users)-1]), withSecrets)
	assert.Empty(t, names(narrow.awaitState("lab", cache.Ready).Table(kinds.Pod.GroupKind), "scoped"))
}

// moveAddress returns a function after which new connections to a front find another cluster's identity. Open ones do not.
func moveAddress(f *front) (move func()) {
	var moved atomic.Bool
	var late sync.Map
	f.divert(func(r *http.Request) bool {
		isLate, _ := late.LoadOrStore(r.RemoteAddr, moved.Load())
		return isLate.(bool) && strings.HasSuffix(r.URL.Query().Get("fieldSelector"), "=kube-system")
	}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "NamespaceList", "items": [{"metadata": {"name": "kube-system", "uid": "moved"}}]}`)
	})
	return func() { moved.Store(true) }
}

func TestAMovedAddressIsStillOneFleet(t *testing.T) {
	f, server := newFront(t, shared(t)), lab.NewRedis(t, lab.RedisOptions{})
	move := moveAddress(f)
	old, _ := startReplica(t, server, f.config)
	old.awaitState("lab", cache.Ready)
	move()
	next, client := startReplica(t, server, f.config)
	eventually(t, "the membership check", func() bool { return !errors.Is(client.CheckMembership(), redis.ErrUnverified) })
	check(t, client.CheckMembership())
	for _, r := range []*running{old, next} {
		r.await("lab", "the new identity", func(c *cache.Cluster) bool { return strings.Contains(c.Identity, "moved") })
	}
}

func TestDataOfAnotherIdentityIsNotLoaded(t *testing.T) {
	f, server := newFront(t, shared(t)), lab.NewRedis(t, lab.RedisOptions{})
	move := moveAddress(f)
	old, _ := startReplica(t, server, f.config)
	old.awaitRole(replication.Leader)
	old.awaitState("lab", cache.Ready)
	old.stop()
	move()
	next, _ := startReplica(t, server, f.config)
	next.awaitRole(replication.Leader)
	assert.NotContains(t, next.log.String(), "loaded the cluster")
}

func TestReplicasOfOneServiceAccountHaveOneScope(t *testing.T) {
	scopeOf := func(subject, pod string) string {
		encode := base64.RawURLEncoding.EncodeToString
		token := encode([]byte(`{"alg": "RS256"}`)) + "." + encode(fmt.Appendf(nil, `{"sub": %q, "jti": %q}`, subject, pod)) + "." + encode([]byte(pod))
		return scope(&source.Cluster{Target: connection.NewTarget(&rest.Config{BearerToken: token}, "", nil)}, false)
	}
	assert.Equal(t, scopeOf("shop", "a"), scopeOf("shop", "b"))
	assert.NotEqual(t, scopeOf("shop", "a"), scopeOf("pay", "a"))
}

func TestALeaderReadsTheIdentityOnceForEachProbe(t *testing.T) {
	f, server := newFront(t, shared(t)), lab.NewRedis(t, lab.RedisOptions{})
	// The replica's own check has the default interval too.
	r, _ := startReplica(t, server, f.config, func(o *Options) { o.ProbeInterval = 0 })
	r.awaitRole(replication.Leader)
	r.awaitState("lab", cache.Ready)
	probes, reads := f.count("/version"), f.count("kube-system")
	eventually(t, "four probes", func() bool { return f.count("/version") >= probes+4 })
	assert.LessOrEqual(t, f.count("kube-system")-reads, 6)
}
