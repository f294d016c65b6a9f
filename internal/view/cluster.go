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
	v.read(func() cache.Topic { return cache.PresenceTopic(name) })
	data := v.snapshot.Cluster(name)
	return Cluster{v, data}, data != nil
}

// clusters returns the data of every cluster, in the order of their names.
func (v *View) clusters() []*cache.Cluster {
	v.read(func() cache.Topic { return cache.FleetTopic })
	return v.snapshot.Clusters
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
	shape := &cache.SharedFields{}
	for key, value := range c.Labels() {
		shape.Terms = append(shape.Terms, cache.LabelTerm(key, value))
	}
	slices.Sort(shape.Terms)
	record := &cache.Record{Key: &cache.Key{Name: c.Name()}, SharedFields: shape, Status: string(c.State())}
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
