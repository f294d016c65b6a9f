package redis_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// otherFleet is in the log of a gateway that has found another fleet on its Redis.
const otherFleet = "restarted with a --redis-prefix of its own"

// install is one of two fleets that know their clusters under one name and URL, as default installs of the chart do.
type install struct {
	c     *lab.Cluster
	route *h.Route
	flags []string
}

// twoInstalls gives each of two clusters a pod of its name in one namespace. Via returns the way to a cluster.
func twoInstalls(t *testing.T, via func(c *lab.Cluster, ns string) *rest.Config) (first, second install, redis *lab.Redis, ns string) {
	redis = lab.NewRedis(t, lab.RedisOptions{Persistent: true})
	ns = h.Namespace(t, fixture.Running(t))
	h.Create(t, fixture.Bare(t), "/api/v1/namespaces", fmt.Sprintf(`{metadata: {name: %s}}`, ns))
	newInstall := func(c *lab.Cluster) install {
		fixture.PlainPod(t, c, ns, c.Name, "")
		route := h.NewRoute(t, "in-cluster", fixture.Running(t).Config.Host, via(c, ns))
		route.Namespace = ns
		registry, _ := fixture.RegistryFlags(t, fixture.Bare(t))
		return install{c, route, slices.Concat(redis.Flags(), registry[2:], []string{"--kubeconfig", h.Kubeconfig(t, route)})}
	}
	return newInstall(fixture.Running(t)), newInstall(fixture.Bare(t)), redis, ns
}

func (i install) start(t *testing.T) *h.Gateway { return h.Start(t, nil, i.flags...).Ready(t) }

// awaitOwnPod waits until a gateway has its cluster's pod, and fails at once if it shows another.
func (i install) awaitOwnPod(t *testing.T, g *h.Gateway, ns string) {
	t.Helper()
	query := fmt.Sprintf(`{ pods(filter: {clusters: ["in-cluster"], namespaces: [%q]}) { coverage { complete } items { uid } } }`, ns)
	want := h.Strings(h.Get(t, i.c, fixture.PodsPath(ns)).Get("items.#.metadata.uid"))
	h.Eventually(t, func(attempt h.T) {
		pods := g.Query(attempt, query, nil).Get("pods")
		assert.Subset(t, want, h.Strings(pods.Get("items.#.uid")), "the other fleet's pod")
		assert.Equal(attempt, want, h.Strings(pods.Get("items.#.uid")))
		assert.True(attempt, pods.Get("coverage.complete").Bool())
	})
}

func directly(c *lab.Cluster, _ string) *rest.Config { return c.Config }

const (
	wholeRegistry = `{ clusters { items { name } coverage { complete } } resourceGroups { name } }`
	noRegistry    = `{"clusters": {"items": [{"name": "in-cluster"}], "coverage": {"complete": true}}, "resourceGroups": []}`
)

func TestTwoFleetsOnOneRedisShareNothing(t *testing.T) {
	t.Parallel()
	first, second, _, ns := twoInstalls(t, directly)
	const history = `{ cluster(name: "in-cluster") { usage { history { memory { peak } } } } }`
	peak := func(t h.T, g *h.Gateway) float64 {
		return g.Do(t, history, nil).Get("data.cluster.usage.history.memory.peak").Float()
	}
	old := first.start(t)
	fixture.SaveCluster(t, old, "Register", "prod", fixture.TokenInput(fixture.Bare(t), fixture.Bare(t).Config.BearerToken), "name")
	old.Query(t, `mutation { resourceGroupCreate(name: "Shop") { writeToken } }`, nil)
	const registered = `{"clusters": {"items": [{"name": "in-cluster"}, {"name": "prod"}], "coverage": {"complete": true}}, "resourceGroups": [{"name": "Shop"}]}`
	h.Eventually(t, func(t h.T) { require.Positive(t, peak(t, old)) })

	t.Log("a rolling deploy is one fleet, and leaves its history in Redis")
	senior := first.start(t)
	require.NoError(t, old.Stop(syscall.SIGTERM, h.Patience))

	later := second.start(t)
	second.awaitOwnPod(t, later, ns)
	later.Await(t, wholeRegistry, noRegistry)
	assert.Contains(t, later.Log(), otherFleet)
	assert.Zero(t, later.Metric(t, "fleetgraph_redis_up"))
	refused := later.Query(t, `mutation { resourceGroupCreate(name: "Mine") { errors { code message } } }`, nil).Get("*.errors.0")
	assert.Equal(t, "UNAVAILABLE", refused.Get("code").Str)
	assert.Contains(t, refused.Get("message").Str, "--redis-prefix")
	first.awaitOwnPod(t, senior, ns)
	senior.Await(t, wholeRegistry, registered)

	t.Log("the first fleet keeps its place through a restart of all its replicas")
	require.NoError(t, senior.Stop(syscall.SIGTERM, h.Patience))
	restarted := first.start(t)
	first.awaitOwnPod(t, restarted, ns)
	restarted.Await(t, wholeRegistry, registered)
	h.Eventually(t, func(t h.T) { require.Positive(t, peak(t, restarted)) })
	assert.NotContains(t, old.Log()+senior.Log()+restarted.Log(), otherFleet)
	second.awaitOwnPod(t, later, ns)
	assert.Zero(t, peak(t, later), "its cluster has no metrics, so any history is the other's")
	assert.NotRegexp(t, "holding the lease|loaded the cluster", later.Log())
}

func TestFleetsAreToldApartByUIDOrAuthority(t *testing.T) {
	t.Parallel()
	for name, via := range map[string]func(*testing.T, *lab.Cluster, string) *rest.Config{
		// All fronts have one certificate.
		"one authority": func(t *testing.T, c *lab.Cluster, _ string) *rest.Config { return h.NewFront(t, c).Config },
		"hidden UIDs": func(t *testing.T, c *lab.Cluster, ns string) *rest.Config {
			h.Kubectl(t, c, "create", "rolebinding", "gateway", "-n", ns, "--clusterrole=cluster-admin", "--user", c.Users[3].Name)
			return c.ConfigFor(c.Users[3])
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, second, _, ns := twoInstalls(t, func(c *lab.Cluster, ns string) *rest.Config { return via(t, c, ns) })
			senior := first.start(t)
			first.awaitOwnPod(t, senior, ns)
			later := second.start(t)
			second.awaitOwnPod(t, later, ns)
			h.Eventually(t, func(t h.T) { assert.Contains(t, later.Log(), otherFleet) })
			first.awaitOwnPod(t, senior, ns)

			t.Log("what a fleet leaves behind is not served by the next")
			require.NoError(t, senior.Stop(syscall.SIGTERM, h.Patience))
			next := second.start(t)
			second.awaitOwnPod(t, next, ns)
			h.Eventually(t, func(t h.T) { assert.True(t, holds(next, "in-cluster")) })
			assert.NotContains(t, next.Log(), "loaded the cluster")
		})
	}
}

func TestALaterFleetThatCannotTellAtFirst(t *testing.T) {
	t.Parallel()
	first, second, redis, ns := twoInstalls(t, directly)
	senior := first.start(t)
	senior.Query(t, `mutation { resourceGroupCreate(name: "Shop") { writeToken } }`, nil)

	t.Log("its cluster is down")
	second.route.Cut()
	later := second.start(t)
	fixture.AwaitState(t, later, "in-cluster", "UNREACHABLE")
	assert.Equal(t, "UNAVAILABLE", later.Do(t, wholeRegistry, nil).Get("errors.0.extensions.code").Str)
	second.route.Restore()
	second.awaitOwnPod(t, later, ns)
	later.Await(t, wholeRegistry, noRegistry)

	t.Log("Redis is down")
	redis.Pause()
	later = second.start(t)
	redis.Resume()
	second.awaitOwnPod(t, later, ns)
	later.Await(t, wholeRegistry, noRegistry)
	first.awaitOwnPod(t, senior, ns)
	assert.NotContains(t, senior.Log(), otherFleet)
}

// routedGroup is a replicaGroup of one cluster, to which each replica has a route of its own.
type routedGroup struct {
	*replicaGroup
	routes map[*h.Gateway]*h.Route
}

func newRoutedGroup(t *testing.T, flags ...string) routedGroup {
	r := routedGroup{newReplicaGroup(t, lab.RedisOptions{Persistent: true}, "a"), map[*h.Gateway]*h.Route{}}
	r.flags = append(r.redis.Flags(), flags...)
	return r
}

func (r routedGroup) newRoute(t *testing.T) *h.Route {
	return h.NewRoute(t, "a", r.Cluster.Config.Host, r.Cluster.Config)
}

func (r routedGroup) addOver(t *testing.T, route *h.Route) *h.Gateway {
	g := h.Start(t, nil, slices.Concat(r.flags, []string{"--kubeconfig", h.Kubeconfig(t, route)})...).Ready(t).Bearing(r.Cluster.Config.BearerToken)
	r.replicas, r.routes[g] = append(r.replicas, g), route
	return g
}

func TestARebuiltClusterIsStillOneFleet(t *testing.T) {
	t.Parallel()
	r := newRoutedGroup(t)
	leader, unreachable := r.addOver(t, r.newRoute(t)), r.addOver(t, r.newRoute(t))
	leader.Query(t, `mutation { resourceGroupCreate(name: "Shop") { writeToken } }`, nil)
	clients := []*fixture.Subscriber{r.subscribe(t, new(fixture.Subscriber), leader), r.subscribe(t, new(fixture.Subscriber), unreachable)}
	r.agree(t, clients...)

	// One replica goes on claiming the old cluster while another starts on the new one.
	r.routes[unreachable].Cut()
	require.NoError(t, r.Cluster.Rebuild(t.Context()))
	clear(r.Exists)
	r.Churn(t, 10)
	r.addOver(t, r.newRoute(t))
	fixture.AwaitState(t, unreachable, "a", "STALE")
	r.routes[unreachable].Restore()
	r.agree(t, clients...)
	r.settle(t)
	for _, g := range r.replicas {
		g.Await(t, `{ resourceGroups { name } }`, `{"resourceGroups": [{"name": "Shop"}]}`)
		assert.NotContains(t, g.Log(), otherFleet)
	}
}

func TestALeaderWithoutARouteGivesUpItsLease(t *testing.T) {
	t.Parallel()
	r := newRoutedGroup(t, "--auth=kubernetes")
	leaving, joining := r.Cluster.Users[0], r.Cluster.Users[1]
	grant := func(user lab.User) {
		h.Kubectl(t, r.Cluster, "create", "clusterrolebinding", user.Name, "--clusterrole=cluster-admin", "--user", user.Name)
	}
	grant(leaving)
	leader, healthy := r.addOver(t, r.newRoute(t)), r.addOver(t, r.newRoute(t))
	require.Same(t, leader, r.settle(t))
	awaitPods := func(user lab.User, want int) {
		t.Helper()
		healthy.Bearing(user.Token).Await(t, `{ pods { totalCount } }`, fmt.Sprintf(`{"pods": {"totalCount": %d}}`, want))
	}
	pods := func() int { return len(h.Get(t, r.Cluster, fixture.PodsPath("default")).Get("items").Array()) }
	awaitPods(leaving, pods())

	r.routes[leader].Cut()
	h.Kubectl(t, r.Cluster, "delete", "clusterrolebinding", leaving.Name)
	grant(joining)
	r.Churn(t, 5)
	awaitPods(joining, pods())
	awaitPods(leaving, 0)
	fixture.AwaitState(t, healthy, "a", "READY")
	require.Same(t, healthy, r.settle(t))
	r.routes[leader].Restore()
	r.agree(t)

	t.Log("while no replica reaches the cluster, the lease stays and the last data is served")
	for _, g := range r.replicas {
		require.NoError(t, g.Stop(syscall.SIGTERM, h.Patience))
	}
	// Rights cannot be established in a cluster that is down.
	r.replicas, r.flags = nil, r.redis.Flags()
	leader, follower := r.addOver(t, r.newRoute(t)), r.addOver(t, r.newRoute(t))
	r.agree(t)
	require.Same(t, leader, r.settle(t))
	terms := func() int { return strings.Count(leader.Log()+follower.Log(), `msg="holding the lease"`) }
	before, last := terms(), pods()
	r.Cluster.KillAPIServer()
	for _, g := range r.replicas {
		fixture.AwaitState(t, g, "a", "STALE")
	}
	latecomer := r.addOver(t, r.newRoute(t))
	// This spans two checks of the cluster by each replica.
	time.Sleep(11 * time.Second)
	assert.Equal(t, before, terms())
	assert.NotRegexp(t, "holding the lease|"+otherFleet, latecomer.Log())
	for _, g := range r.replicas {
		g.Await(t, `{ pods { totalCount coverage { gaps { reason } } } }`,
			fixture.AsJSON(t, fmt.Sprintf(`{pods: {totalCount: %d, coverage: {gaps: [{reason: STALE}]}}}`, last)))
	}
}
