package main

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/client"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// clusterFlags say which clusters to read.
var clusterFlags = []string{flagKubeconfig, "context", flagConfig}

// localFlags are those of `serve` that `query` takes too. Variables and the config file may set any.
var localFlags = slices.Concat(clusterFlags, []string{
	"namespace", "watch-secrets", "enable-writes", "enable-secret-values", "max-work", "max-response-size", "max-time", "log-level",
})

// local is a gateway inside `query`, for that one operation.
type local struct {
	cfg      config
	settings *pflag.FlagSet
}

func (l *local) addFlags(flags *pflag.FlagSet) {
	l.settings = pflag.NewFlagSet("", pflag.ContinueOnError)
	l.cfg.addFlags(l.settings)
	// The answer says what is amiss with a cluster.
	l.cfg.logLevel, l.settings.Lookup("log-level").DefValue = slog.LevelError, slog.LevelError.String()
	for _, name := range localFlags {
		flags.AddFlag(l.settings.Lookup(name))
	}
}

// given returns one of the flags that is on the command line, or nothing.
func (l *local) given(flags []string) string {
	if i := slices.IndexFunc(flags, l.settings.Changed); i >= 0 {
		return flags[i]
	}
	return ""
}

func (l *local) use(ctx context.Context, stderr io.Writer, send func(context.Context, *client.Client) error) error {
	cfg := &l.cfg
	if err := cfg.resolve(l.settings); err != nil {
		return err
	}
	// The only caller holds the kubeconfig, so what guards a port has no part here.
	cfg.auth, cfg.access, cfg.allowList, cfg.tlsCertFile, cfg.tlsKeyFile = string(access.ModeNone), access.Options{}, "", "", ""
	cfg.history = 0
	log, err := cfg.newLogger(stderr)
	if err != nil {
		return err
	}
	g := &gateway{cfg: cfg, log: log, visitor: true}
	defer g.close()
	if err := g.openFleet(ctx); err != nil {
		return err
	}
	if err := g.openServer(nil); err != nil {
		return err
	}
	c, ln := client.Piped()
	g.sources = append(g.sources, func(ctx context.Context) error { return g.server.Serve(ctx, ln) })
	return g.run(ctx, func(ctx context.Context) error {
		if err := awaitCondition(ctx, func() bool { return g.clusters.Ready() && !awaitsUsage(g.store.Snapshot()) }); err != nil {
			return err
		}
		return send(ctx, c)
	})
}

// awaitsUsage reports whether a cluster that is ready has its first usage poll under way.
func awaitsUsage(snapshot *cache.Snapshot) bool {
	for _, cluster := range snapshot.Clusters {
		for _, kind := range []*kinds.Kind{kinds.Pod, kinds.Node} {
			table := cluster.Table(kind.GroupKind)
			// A poll that came back empty leaves the samples pending too, but says why.
			if cluster.State == cache.Ready && table != nil && table.Samples.State == cache.SamplesPending && table.Samples.Message == "" {
				return true
			}
		}
	}
	return false
}

func awaitCondition(ctx context.Context, holds func() bool) error {
	for !holds() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
