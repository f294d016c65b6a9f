package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/server"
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
			log, err := cfg.newLogger(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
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
	logAddress(log, "listening", scheme+addr.String())
}

// serve runs the gateway until ctx ends or a part of it fails.
func serve(ctx context.Context, cfg *config, log *slog.Logger) error {
	tracer, flush, err := openTraces(ctx, log)
	if err != nil {
		return err
	}
	limit := memory.SetLimit()
	log.Info("memory limit", "bytes", limit.Bytes, "source", limit.Source)
	g := &gateway{cfg: cfg, log: log, memory: memory.NewBudget(limit.Bytes), closers: []func(){flush}}
	defer g.close()
	if err := g.openFleet(ctx); err != nil {
		return err
	}
	if err := g.openServer(tracer); err != nil {
		return err
	}
	monitors, err := cfg.monitor.listen(g.metrics, log)
	if err != nil {
		return err
	}
	g.sources = append(g.sources, monitors...)
	g.sources = append(g.sources, infallible(func(ctx context.Context) { g.memory.Run(ctx, log) }))
	ln, err := net.Listen("tcp", cfg.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	announce(log, ln.Addr(), cfg.tlsCertFile != "")
	if err := g.run(ctx, func(ctx context.Context) error { return g.server.Serve(ctx, ln) }); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}
