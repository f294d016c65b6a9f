package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// ClusterKind is the kind of the objects that stand for clusters, which lets
// clusters be listed, paged and streamed like anything else.
var ClusterKind = &kinds.Kind{GroupKind: cache.Kind{Kind: "Cluster"}, Watch: kinds.Always}

// ClusterState says whether a cluster's data is current.
type ClusterState string

var clusterStates = [...]ClusterState{
	cache.Syncing: "SYNCING", cache.Ready: "READY", cache.Stale: "STALE", cache.Unreachable: "UNREACHABLE",
}

// Cluster is one cluster as a view sees it.
type Cluster struct {
	v    *View
	data *cache.Cluster
}

// Cluster returns the cluster with this name, if there is one.
func (v *View) Cluster(name string) (Cluster, bool) {
	data := v.snapshot.Cluster(name)
	return Cluster{v, data}, data != nil
}

// Name returns the cluster's unique name.
func (c Cluster) Name() string { return c.data.Name }

// Labels returns the labels that the operator gave the cluster. The caller must not change them.
func (c Cluster) Labels() map[string]string { return c.status().Labels }

// State says whether the cluster's data is current.
func (c Cluster) State() ClusterState { return clusterStates[c.status().State] }

// Message says why the cluster is not ready, or is empty.
func (c Cluster) Message() string {
	status := c.status()
	return c.detail(status.Message, stateGists[status.State])
}

var stateGists = [...]string{
	cache.Syncing: "the first lists are under way", cache.Stale: "it does not answer", cache.Unreachable: "it has never answered",
}

// Version returns the API server's version, or the empty string.
func (c Cluster) Version() string { return c.status().Version }

// LastContact returns when the cluster last answered, or the zero time.
func (c Cluster) LastContact() time.Time {
	c.read(cache.ContactChanged, cache.Kind{})
	return c.data.LastContact
}

// Object returns the object that stands for the cluster.
func (c Cluster) Object() Object {
	shape := &cache.Shape{}
	for key, value := range c.Labels() {
		shape.Terms = append(shape.Terms, cache.LabelTerm(key, value))
	}
	slices.Sort(shape.Terms)
	record := &cache.Record{Key: &cache.Key{Name: c.Name()}, Shape: shape, Status: string(c.State())}
	if created := c.data.Profile.CreatedAt; !created.IsZero() {
		record.Created = created.Unix()
	}
	return Object{c, ClusterKind, record}
}

func (c Cluster) status() *cache.ClusterStatus {
	c.read(cache.ClusterStatusChanged, cache.Kind{})
	return &c.data.ClusterStatus
}

func (c Cluster) read(subject cache.Subject, kind cache.Kind) {
	c.v.read(func() cache.Topic { return cache.SubjectTopic(c.Name(), subject, kind) })
}

func (c Cluster) gap(reason GapReason, format string, args ...any) *Gap {
	return &Gap{Cluster: c.Name(), Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// served returns how the cluster serves a kind. For a custom kind that
// discovery has not listed, ok is false.
func (c Cluster) served(kind *kinds.Kind) (served cache.ServedKind, ok bool) {
	if kind.Resource != "" {
		return cache.ServedKind{Version: kind.Version, Resource: kind.Resource, Namespaced: kind.Namespaced}, true
	}
	if catalog := c.status().Catalog; catalog != nil {
		served, ok = catalog.Kinds[kind.GroupKind]
	}
	return served, ok
}

// table returns a kind's table, or nil if nothing is known of the kind, and
// the gap that any answer from it has, if any. It asks for an on-demand kind
// to be watched, so check the caller's rights first.
func (c Cluster) table(kind *kinds.Kind) (*cache.Table, *Gap) {
	t, gap := c.tableAsIs(kind)
	if kind.Watch != kinds.Always {
		c.v.demand(Demand{c.Name(), kind.GroupKind}, gap != nil && gap.Reason == GapSyncing && c.data.State == cache.Ready)
	}
	return t, gap
}

// tableAsIs is table without the demand.
func (c Cluster) tableAsIs(kind *kinds.Kind) (*cache.Table, *Gap) {
	c.read(cache.TableStatusChanged, kind.GroupKind)
	t := c.data.Table(kind.GroupKind)
	syncing := t == nil || t.State == cache.TableSyncing
	gap := c.stateGap()
	switch {
	case gap != nil:
	case syncing:
		gap = c.gap(GapSyncing, "%s objects are still being listed", kind.GroupKind)
	case t.State != cache.TableReady:
		gap = c.gap(tableGaps[t.State], "%s", c.detail(t.Message, tableGist(kind, t.State)))
	}
	if syncing || t.State != cache.TableReady && t.Count(cache.Range{}) == 0 {
		t = nil
	}
	return t, gap
}

// stateGap returns the gap in every answer from a cluster that does not answer, or nil.
func (c Cluster) stateGap() *Gap {
	switch c.status().State {
	case cache.Unreachable:
		return c.gap(GapUnreachable, "%s", c.Message())
	case cache.Stale:
		return c.gap(GapStale, "%s", c.Message())
	default:
		return nil
	}
}

var tableGaps = [...]GapReason{
	cache.TableForbidden: GapForbidden, cache.TableNotServed: GapNotServed, cache.TableFailed: GapFailed,
}

func tableGist(kind *kinds.Kind, state cache.TableState) string {
	switch name := kindName(kind.GroupKind); state {
	case cache.TableForbidden:
		return "the gateway may not watch " + name + " objects"
	case cache.TableNotServed:
		return "the cluster does not serve the kind " + name
	default:
		return name + " objects cannot be listed just now"
	}
}

// beyondGateway is the gap of a question about more than the one namespace that a table holds.
func (c Cluster) beyondGateway(kind *kinds.Kind, t *cache.Table) *Gap {
	where := c.detail(fmt.Sprintf("namespace %q", t.OnlyNamespace), "one namespace")
	return c.gap(GapForbidden, "the gateway may list %s objects only in %s", kind.GroupKind, where)
}
