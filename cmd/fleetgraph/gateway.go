package main

import (
	"context"
	"log/slog"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/registry"
	"github.com/fleetgraph/fleetgraph/internal/server"
	"github.com/fleetgraph/fleetgraph/internal/telemetry"
	"github.com/fleetgraph/fleetgraph/resolvers"
)

// task runs until its context ends.
type task func(context.Context) error

func infallible(run func(context.Context)) task {
	return func(ctx context.Context) error { run(ctx); return nil }
}

// gateway is the wiring that serve, query and check share. Its zero value with
// cfg and log is ready for openFleet, and must then be closed.
type gateway struct {
	cfg *config
	log *slog.Logger
	// visitor is set for a command that may run beside a real gateway. It takes no lease and no lock.
	visitor bool
	// memory is nil for a command that runs one operation.
	memory *memory.Budget

	store *cache.Store
	// shared and replica are nil without Redis.
	shared     *redis.Client
	replica    *redis.Replica
	registered *registry.Registry
	clusters   *fleet.Fleet

	server  *server.Server
	metrics *telemetry.Metrics

	// sources are what keeps the store and the streams current.
	sources []task
	closers []func()
}

func (g *gateway) close() {
	for _, closer := range slices.Backward(g.closers) {
		closer()
	}
}

// openFleet finds out which clusters there are.
func (g *gateway) openFleet(ctx context.Context) (err error) {
	cfg := g.cfg
	g.store = cache.NewStore(cache.Options{LogBytes: g.logBytes()})
	if g.shared, err = cfg.connectRedis(); err != nil {
		return err
	}
	if g.shared != nil {
		g.closers = append(g.closers, func() { _ = g.shared.Close() })
		if !g.visitor {
			g.replica = redis.NewReplica(g.shared, g.log)
		}
	}
	opts := fleet.Options{
		Kubeconfigs:  cfg.kubeconfigs,
		Contexts:     cfg.contexts,
		Namespaces:   cfg.namespaces,
		Hub:          cfg.hub,
		MayBeEmpty:   cfg.state.inUse(),
		Labels:       cfg.labels,
		WatchSecrets: cfg.watchSecrets,
		Replica:      g.replica,
		Logger:       g.log,
	}
	if g.shared != nil {
		if opts, err = fleet.Join(ctx, g.shared, opts); err != nil {
			return err
		}
	}
	var release func()
	if g.registered, release, err = cfg.state.open(ctx, g.shared, !g.visitor, g.log); err != nil {
		return err
	}
	g.closers = append(g.closers, release)
	opts.Registry = g.registered
	g.clusters, err = fleet.New(g.store, opts)
	return err
}

// logBytes gives the change logs a sixteenth of the memory limit. Zero is the cache's default.
func (g *gateway) logBytes() int64 {
	if g.memory == nil {
		return 0
	}
	return g.memory.Limit() / 16
}

// openServer follows openFleet. The tracer may be nil.
func (g *gateway) openServer(tracer trace.Tracer) error {
	cfg := g.cfg
	keepHistory, err := cfg.openHistory(g.store, g.shared, g.log)
	if err != nil {
		return err
	}
	cfg.access.Mode, cfg.access.Memory, cfg.access.Logger = access.Mode(cfg.auth), g.memory, g.log
	cfg.access.Configs = cfg.enable.fetchConfigs(g.clusters)
	gate, err := access.New(g.store, g.clusters, cfg.access)
	if err != nil {
		return err
	}
	var queries server.QueryStore
	if g.shared != nil {
		queries = server.NewRedisQueries(g.shared)
	}
	observer := g.observe(tracer)
	execution := server.NewExecution(server.ExecutionOptions{Store: g.store, Want: g.clusters.Want, Registry: g.registered, Configs: cfg.enable.logConfigs(gate, g.clusters)})
	g.sources = []task{g.clusters.Run, infallible(g.registered.Run), infallible(keepHistory), infallible(gate.Run), infallible(execution.Run)}
	g.server, err = server.New(server.Options{
		Schema:       resolvers.NewSchema(resolvers.Options{Registry: g.registered, Fleet: g.clusters, Writer: cfg.enable.writer(g.store, g.clusters, g.log)}),
		Extensions:   []graphql.HandlerExtension{execution},
		Ready:        g.clusters.Ready,
		Gate:         gate,
		TLSCertFile:  cfg.tlsCertFile,
		TLSKeyFile:   cfg.tlsKeyFile,
		Limits:       cfg.limits,
		Memory:       g.memory,
		Queries:      queries,
		AllowList:    cfg.allowList,
		AllowOrigins: cfg.allowOrigins,
		Observer:     observer,
		Metrics:      cfg.mainMetrics(g.metrics),
		Logger:       g.log,
	})
	return err
}

func (g *gateway) observe(tracer trace.Tracer) *telemetry.Operations {
	opts := telemetry.OperationOptions{Tracer: tracer}
	if g.cfg.log.operations {
		opts.Log = g.log
	}
	observer := telemetry.NewOperations(opts)
	g.metrics = telemetry.NewMetrics(telemetry.MetricsOptions{Version: currentVersion(), Store: g.store, Replica: g.replica, Operations: observer, Memory: g.memory})
	return observer
}

// run feeds the gateway for as long as front runs, or until a part of it fails.
func (g *gateway) run(ctx context.Context, front task) error {
	// What feeds the streams outlives the server, so that clients are told to
	// reconnect and not that their streams are complete.
	sources, stopSources := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	for _, source := range g.sources {
		group.Go(func() error { return source(sources) })
	}
	group.Go(func() error {
		defer stopSources()
		return front(ctx)
	})
	return group.Wait()
}
