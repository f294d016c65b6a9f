package telemetry

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis/replication"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("fleetgraph_"+name, help, labels, nil)
}

var (
	clustersDesc = describe("clusters", "Clusters in each state.", "state")
	redisUpDesc  = describe("redis_up", "1 while Redis can be used for every cluster.")

	stateDesc      = describe("cluster_state", "1 for the cluster's state, and 0 for the others.", "cluster", "state")
	lagDesc        = describe("cluster_lag_seconds", "Time since the cluster last answered a probe, as this replica knows it.", "cluster")
	kindsDesc      = describe("cluster_kinds", "Watched kinds in each state.", "cluster", "state")
	objectsDesc    = describe("cache_objects", "Objects in the cache.", "cluster", "kind")
	usageStateDesc = describe("usage_state", "1 for the outcome of the last usage poll, and 0 for the others.", "cluster", "kind", "state")
	usageAgeDesc   = describe("usage_age_seconds", "Age of the newest usage sample.", "cluster", "kind")
	roleDesc       = describe("redis_role", "1 for this replica's role in the cluster, and 0 for the others.", "cluster", "role")
)

var (
	clusterStates = map[cache.ClusterState]string{
		cache.Syncing: "syncing", cache.Ready: "ready", cache.Stale: "stale", cache.Unreachable: "unreachable",
	}
	tableStates = map[cache.TableState]string{
		cache.TableSyncing: "syncing", cache.TableReady: "ready", cache.TableForbidden: "forbidden",
		cache.TableNotServed: "not_served", cache.TableFailed: "failed",
	}
	samplesStates = map[cache.SamplesState]string{
		cache.SamplesPending: "pending", cache.SamplesFresh: "fresh", cache.SamplesStale: "stale", cache.SamplesUnavailable: "unavailable",
	}
	roles = map[replication.Role]string{replication.Leader: "leader", replication.Follower: "follower", replication.Direct: "direct"}
)

// otherKinds is the label of all other kinds. Callers choose which of those are watched, so their number is unbounded.
const otherKinds = "other"

// series receives the values of one scrape.
type series chan<- prometheus.Metric

func (s series) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// byState emits a series for every state, with the state as the last label, so that an alert can compare it with zero.
func byState[S comparable](out series, desc *prometheus.Desc, names map[S]string, counts map[S]int, labels ...string) {
	for state, name := range names {
		out.gauge(desc, float64(counts[state]), append(labels, name)...)
	}
}

// fleetCollector describes the fleet without naming a cluster.
type fleetCollector struct {
	store   *cache.Store
	replica *replication.Replica
}

// Describe leaves the collector unchecked, as its series come and go.
func (fleetCollector) Describe(chan<- *prometheus.Desc) {}

func (c fleetCollector) Collect(out chan<- prometheus.Metric) {
	counts := map[cache.ClusterState]int{}
	for _, cluster := range c.store.Snapshot().Clusters {
		counts[cluster.State]++
	}
	byState(out, clustersDesc, clusterStates, counts)
	switch {
	case c.replica == nil:
	case c.replica.Disconnected():
		series(out).gauge(redisUpDesc, 0)
	default:
		series(out).gauge(redisUpDesc, 1)
	}
}

// clusterCollector keeps nothing between scrapes, so a removed cluster's series go with it.
type clusterCollector fleetCollector

// Describe leaves the collector unchecked, as its series come and go.
func (clusterCollector) Describe(chan<- *prometheus.Desc) {}

func (c clusterCollector) Collect(out chan<- prometheus.Metric) {
	var current map[string]replication.Role
	if c.replica != nil {
		current = c.replica.Roles()
	}
	for _, cluster := range c.store.Snapshot().Clusters {
		name := strings.ToValidUTF8(cluster.Name, "\ufffd") // It may start with a file name, which can hold any bytes.
		byState(out, stateDesc, clusterStates, map[cache.ClusterState]int{cluster.State: 1}, name)
		if !cluster.LastContact.IsZero() {
			series(out).gauge(lagDesc, age(cluster.LastContact), name)
		}
		if role, ok := current[cluster.Name]; ok {
			byState(out, roleDesc, roles, map[replication.Role]int{role: 1}, name)
		}
		collectTables(out, cluster, name)
		collectUsage(out, cluster, name)
	}
}

func collectTables(out series, cluster *cache.Cluster, name string) {
	states, objects := map[cache.TableState]int{}, map[string]int{}
	for kind, table := range cluster.Tables() {
		states[table.State]++
		label := otherKinds
		if kinds.Of(kind).Has(kinds.Standard) {
			label = kind.Kind
		}
		// A kind that has not been listed is unknown, not empty.
		if count := table.Count(cache.Range{}); count > 0 || table.State == cache.TableReady {
			objects[label] += count
		}
	}
	byState(out, kindsDesc, tableStates, states, name)
	for kind, count := range objects {
		out.gauge(objectsDesc, float64(count), name, kind)
	}
}

func collectUsage(out series, cluster *cache.Cluster, name string) {
	for _, kind := range kinds.With(kinds.Measured) {
		table := cluster.Table(kind.GroupKind)
		if table == nil {
			continue
		}
		byState(out, usageStateDesc, samplesStates, map[cache.SamplesState]int{table.Samples.State: 1}, name, kind.Kind)
		if !table.Samples.At.IsZero() {
			out.gauge(usageAgeDesc, age(table.Samples.At), name, kind.Kind)
		}
	}
}

// age is never negative, though another machine's clock may be ahead.
func age(at time.Time) float64 { return max(time.Since(at).Seconds(), 0) }
