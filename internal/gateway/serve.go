package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/peer"
	"github.com/fleetgraph/fleetgraph/internal/telemetry"
)

// Serve runs a gateway until ctx ends or one of its parts fails.
func Serve(ctx context.Context, cfg *config.Config, version string, log *slog.Logger) error {
	tracer, flushTraces, err := telemetry.OpenTraces(ctx, version, log)
	if err != nil {
		return err
	}
	defer flushTraces()
	limit := memory.SetLimit()
	log.Info("memory limit", "bytes", limit.Bytes, "source", limit.Source)

	g := &gateway{cfg: cfg, log: log, serving: true, version: version, memory: memory.NewBudget(limit.Bytes), tracer: tracer}
	defer g.close()
	if err := g.open(ctx); err != nil {
		return err
	}
	g.addBackground(func(ctx context.Context) { g.memory.Run(ctx, log) })
	if err := g.listenForMonitoring(); err != nil {
		return err
	}
	ln, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	scheme := "http://"
	if cfg.TLSCertFile != "" {
		scheme = "https://"
	} else if !peer.IsLoopbackHost(ln.Addr().String()) {
		log.Warn("tokens will cross the network in the clear, unless a proxy terminates TLS; see --tls-cert-file")
	}
	g.logAddress("listening", scheme+ln.Addr().String())
	if err := g.run(ctx, func(ctx context.Context) error { return g.server.Serve(ctx, ln) }); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}

// logAddress ignores the log level, because a script that asked for port 0 has no other way to learn the port.
func (g *gateway) logAddress(message, url string) {
	record := slog.NewRecord(time.Now(), slog.LevelInfo, message, 0)
	record.Add("url", url)
	_ = g.log.Handler().Handle(context.Background(), record) // There is nowhere to report a failure of the log.
}
