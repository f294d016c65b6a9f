package fleet

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/fleetgraph/fleetgraph/cache/redis/replication"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// Options configures a [Fleet]. The zero value serves every context of the
// usual kubeconfig, or else the cluster that the process runs in.
type Options struct {
	// Kubeconfigs are files that are each read on their own, never merged.
	Kubeconfigs []string
	// Contexts, if any, are the only contexts to serve.
	Contexts []string
	// Namespaces are watched, beside the context's own, wherever a kind may not be listed cluster-wide.
	Namespaces []string
	// Registry, if not nil, adds its clusters and resource groups.
	Registry *registry.Registry
	// Hub adds the clusters of kubeconfig Secrets.
	Hub HubOptions
	// MayBeEmpty lets the fleet start without the usual kubeconfig, outside a pod.
	MayBeEmpty bool
	// Labels holds each cluster's labels, by its name.
	Labels map[string]map[string]string
	// WatchSecrets allows the kinds that are opt-in.
	WatchSecrets bool
	// Replica, if not nil, shares each cluster with other gateways, of which one at a time watches it.
	Replica *replication.Replica
	// Logger defaults to slog's default.
	Logger *slog.Logger

	// MaxSyncs bounds the lists that are received at once, fleet-wide, since
	// each costs processor time and a page of memory. Default 8.
	MaxSyncs int
	// ProbeInterval is the time between two probes of a cluster, and the
	// longest pause before a failure is retried. Default 5 s.
	ProbeInterval time.Duration
	// ProbeTimeout is how long a probe may take. A silent cluster turns stale
	// within ProbeInterval + ProbeTimeout. Default 8 s.
	ProbeTimeout time.Duration
	// StallTimeout is how long a list may deliver nothing, or a table may be without
	// a watch, before the table counts as failed. Default 10 s.
	StallTimeout time.Duration
	// WatchTimeout is the longest that the server is asked to keep a watch open. One that
	// has gone silent is noticed within one and a half times as long. Default 90 s.
	WatchTimeout time.Duration
	// FirstTryTimeout is how long a syncing cluster holds back [Fleet.Ready]. Default 30 s.
	FirstTryTimeout time.Duration
	// RefreshInterval is the time between two looks at what cannot be watched:
	// discovery, refused rights, and kinds without a watch. Default 30 s.
	RefreshInterval time.Duration
	// UsageInterval is the time between two polls of a cluster's metrics API,
	// for up to 10,000 samples and 300,000 pods in the fleet. Default 15 s.
	UsageInterval time.Duration
	// IdleTimeout is how long an on-demand watch outlasts its last use. Default 10 min.
	IdleTimeout time.Duration
	// ReloadInterval is the time between two looks at the kubeconfig files. Default 1 s.
	ReloadInterval time.Duration

	// provider is set if [Join] has already read the configuration.
	provider provider
}

func (o Options) withDefaults() Options {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.MaxSyncs = cmp.Or(o.MaxSyncs, 8)
	o.ProbeInterval = cmp.Or(o.ProbeInterval, 5*time.Second)
	o.ProbeTimeout = cmp.Or(o.ProbeTimeout, 8*time.Second)
	o.StallTimeout = cmp.Or(o.StallTimeout, 10*time.Second)
	o.WatchTimeout = cmp.Or(o.WatchTimeout, 90*time.Second)
	o.FirstTryTimeout = cmp.Or(o.FirstTryTimeout, 30*time.Second)
	o.RefreshInterval = cmp.Or(o.RefreshInterval, 30*time.Second)
	o.UsageInterval = cmp.Or(o.UsageInterval, 15*time.Second)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 10*time.Minute)
	o.ReloadInterval = cmp.Or(o.ReloadInterval, time.Second)
	return o
}
