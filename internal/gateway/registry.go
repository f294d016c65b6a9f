package gateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/registry"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

var errBothStores = errors.New("--state-file and --redis-url both select where the registry is stored: give only one. " +
	"To move the file into Redis, run `fleetgraph import FILE --redis-url URL`")

// openRegistry opens the registry in Redis if there is one, and otherwise in the state file.
func (g *gateway) openRegistry(ctx context.Context) (*registry.Registry, error) {
	allow, err := untrusted.ParseAllowList(g.cfg.AllowHosts)
	if err != nil {
		return nil, fmt.Errorf("--allow-host %w", err)
	}
	key, err := readStateKey(g.cfg)
	if err != nil {
		return nil, err
	}
	opts := registry.Options{Allow: allow, Key: key, Logger: g.log}
	var location string
	switch path := statePath(g.cfg); {
	case g.redis != nil && g.cfg.StateFile != "":
		return nil, errBothStores
	case g.redis != nil:
		if path != "" && registry.NewFile(path).Exists() {
			g.log.Warn("the state file is not used with --redis-url; `fleetgraph import` moves it into Redis", "file", path)
		}
		storage := registry.NewRedis(g.redis, g.log)
		opts.Storage, location = storage, "the registry in "+storage.String()
	case path == "":
		// Without a home directory, as in some containers, the gateway still serves.
		return registry.Open(ctx, opts)
	default:
		file := registry.NewFile(path)
		g.closers = append(g.closers, file.Close)
		opts.Storage, location = file, "state file "+path
		// Gateways that were not asked to store anything may run side by side, and lock only to write.
		if g.serving && registryRequested(g.cfg) {
			if err := file.Lock(); err != nil {
				return nil, fmt.Errorf("%s: %w", location, err)
			}
		}
	}
	opened, err := registry.Open(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	return opened, nil
}

// awaitRegistry waits until the cache shows a version of the registry. It returns false if ctx ends first.
func (g *gateway) awaitRegistry(ctx context.Context, version uint64) bool {
	defer g.fleet.Sync()
	return g.registry.Await(ctx, version)
}

// registryRequested reports whether the operator asked for a registry, which may then be the only source of clusters.
func registryRequested(cfg *config.Config) bool { return cfg.StateFile != "" || cfg.StateKeyFile != "" }

// statePath returns the path of the state file, or "" if none is set and the user has no config directory.
func statePath(cfg *config.Config) string {
	if dir, err := os.UserConfigDir(); cfg.StateFile == "" && err == nil {
		return filepath.Join(dir, "fleetgraph", "state.json")
	}
	return cfg.StateFile
}

// readStateKey returns nil without --state-key-file.
func readStateKey(cfg *config.Config) (key *registry.Key, err error) {
	if cfg.StateKeyFile == "" {
		return nil, nil
	}
	content, err := os.ReadFile(cfg.StateKeyFile)
	if err == nil {
		key, err = registry.NewKey(secret.New(string(content)))
	}
	if err != nil {
		return nil, fmt.Errorf("--state-key-file %s: %w", cfg.StateKeyFile, err)
	}
	return key, nil
}

// connectRedis returns nil without --redis-url.
func connectRedis(cfg *config.Config) (*redis.Client, error) {
	switch {
	case !cfg.Redis.URL.IsZero():
		return redis.Connect(cfg.Redis)
	case cfg.Redis != redis.Options{}:
		return nil, errors.New("--redis-prefix and --redis-ca-file need --redis-url")
	default:
		return nil, nil
	}
}
