package main

import (
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/actions"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
)

// enabled says what may go straight to a cluster in a caller's name.
type enabled struct{ writes, secretValues, logs bool }

func (e *enabled) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&e.writes, "enable-writes", false, "let callers change objects, in their own name")
	flags.BoolVar(&e.secretValues, "enable-secret-values", false, "let callers reveal the Secrets that they may get")
	flags.BoolVar(&e.logs, "enable-logs", false, "let authenticated callers read pods' logs; always on with --auth none")
}

func (e *enabled) writer(store *cache.Store, clusters *fleet.Fleet, log *slog.Logger) actions.Writer {
	return actions.Writer{
		Writes: e.writes, SecretValues: e.secretValues,
		Configs: clusters.Config, Store: store, Want: clusters.Want, Audit: log.Handler(),
	}
}

// logConfigs returns nil where logs are off. The local caller's need no impersonation, and so no flag.
func (e *enabled) logConfigs(gate *access.Gate, clusters *fleet.Fleet) actions.Configs {
	if gate.Mode() != access.ModeNone && !e.logs {
		return nil
	}
	return clusters.Config
}

// fetchConfigs returns nil unless some feature has turned impersonation on.
func (e *enabled) fetchConfigs(clusters *fleet.Fleet) actions.Configs {
	if !e.writes && !e.secretValues && !e.logs {
		return nil
	}
	return clusters.Config
}
