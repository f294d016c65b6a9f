package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/99designs/gqlgen/graphql"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
	"github.com/fleetgraph/fleetgraph/internal/server"
	"github.com/fleetgraph/fleetgraph/resolvers"
)

func newServeCommand() *cobra.Command {
	var cfg config
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the clusters of your kubeconfig",
		Long: `Serve every context of your kubeconfig, or the cluster that this runs in.

Each flag is also a variable (--allow-origin is FLEETGRAPH_ALLOW_ORIGIN) and a key
of the config file. A flag beats its variable, which beats the file.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cfg.resolve(cmd.Flags()); err != nil {
				return err
			}
			log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: cfg.logLevel}))
			return serve(cmd.Context(), &cfg, log)
		},
	}
	cfg.addFlags(cmd.Flags())
	return cmd
}

func announce(log *slog.Logger, addr net.Addr, secure bool) {
	scheme := "http://"
	if secure {
		scheme = "https://"
	} else if _, err := server.LoopbackAddress(addr.String()); err != nil {
		log.Warn("tokens will cross the network in the clear, unless a proxy ends TLS; see --tls-cert-file")
	}
	log.Info("listening", "url", scheme+addr.String())
}

// serve runs the gateway until ctx ends or a part of it fails.
func serve(ctx context.Context, cfg *config, log *slog.Logger) error {
	store := cache.NewStore(cache.Options{})
	shared, err := cfg.connectRedis()
	if err != nil {
		return err
	}
	var replica *redis.Replica
	var queries server.QueryStore
	if shared != nil {
		defer shared.Close()
		queries = server.NewRedisQueries(shared)
		replica = redis.NewReplica(shared, log)
	}
	keepHistory, err := cfg.openHistory(store, shared, log)
	if err != nil {
		return err
	}
	registered, release, err := cfg.state.open(ctx, shared, log)
	if err != nil {
		return err
	}
	defer release()
	clusters, err := fleet.New(store, fleet.Options{
		Kubeconfigs:  cfg.kubeconfigs,
		Contexts:     cfg.contexts,
		Registry:     registered,
		MayBeEmpty:   cfg.state.inUse(),
		Labels:       cfg.labels,
		WatchSecrets: cfg.watchSecrets,
		Replica:      replica,
		Logger:       log,
	})
	if err != nil {
		return err
	}
	cfg.access.Mode, cfg.access.Logger = access.Mode(cfg.auth), log
	gate, err := access.New(store, clusters, cfg.access)
	if err != nil {
		return err
	}
	execution := server.NewExecution(server.ExecutionOptions{Store: store, Want: clusters.Want, Registry: registered, Configs: cfg.enable.logConfigs(gate, clusters)})
	srv, err := server.New(server.Options{
		Schema:       resolvers.NewSchema(resolvers.Options{Registry: registered, Fleet: clusters, Writer: cfg.enable.writer(store, clusters, log)}),
		Extensions:   []graphql.HandlerExtension{execution},
		Ready:        clusters.Ready,
		Gate:         gate,
		TLSCertFile:  cfg.tlsCertFile,
		TLSKeyFile:   cfg.tlsKeyFile,
		Limits:       cfg.limits,
		Queries:      queries,
		AllowList:    cfg.allowList,
		AllowOrigins: cfg.allowOrigins,
		Logger:       log,
	})
	if err != nil {
		return err
	}
	ln, err := net.Listen("tcp", cfg.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	announce(log, ln.Addr(), cfg.tlsCertFile != "")

	// What feeds the streams outlives the server, so that clients are told to
	// reconnect and not that their streams are complete.
	sources, stopSources := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return clusters.Run(sources) })
	group.Go(func() error { registered.Run(sources); return nil })
	group.Go(func() error { keepHistory(sources); return nil })
	group.Go(func() error { gate.Run(sources); return nil })
	group.Go(func() error { execution.Run(sources); return nil })
	group.Go(func() error {
		defer stopSources()
		return srv.Serve(ctx, ln)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}
