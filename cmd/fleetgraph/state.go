package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// stateConfig holds the settings of the registry.
type stateConfig struct {
	file, keyFile string
	allowHosts    []string
}

func (c *stateConfig) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.file, "state-file", "", "`FILE` of registered clusters and resource groups (default fleetgraph/state.json in your config directory)")
	flags.StringVar(&c.keyFile, "state-key-file", "", "`FILE` with the key that seals registered clusters' credentials")
	flags.StringArrayVar(&c.allowHosts, "allow-host", nil, "`HOST` where registered clusters may be: a name, *.suffix or CIDR, with an optional port; repeatable")
}

// inUse reports whether the operator has asked for a registry, which then may be the only source of clusters.
func (c *stateConfig) inUse() bool { return c.file != "" || c.keyFile != "" }

var errBothStores = errors.New("--state-file and --redis-url each name a place for the registry: give one. " +
	"To move the file into Redis, run `fleetgraph import FILE --redis-url URL`")

// path returns where the state file is, or nothing if there is no place for one.
func (c *stateConfig) path() string {
	if dir, err := os.UserConfigDir(); c.file == "" && err == nil {
		return filepath.Join(dir, "fleetgraph", "state.json")
	}
	return c.file
}

// open returns the registry, which is in Redis if there is one, and what gives up its state file.
func (c *stateConfig) open(ctx context.Context, shared *redis.Client, lock bool, log *slog.Logger) (_ *registry.Registry, release func(), err error) {
	opts := registry.Options{Logger: log}
	if opts.Allow, err = registry.ParseAllowList(c.allowHosts); err != nil {
		return nil, nil, fmt.Errorf("--allow-host %w", err)
	}
	if opts.Key, err = c.readKey(); err != nil {
		return nil, nil, err
	}
	if shared != nil {
		reg, err := c.openShared(ctx, registry.NewRedis(shared, log), opts)
		return reg, func() {}, err
	}
	path := c.path()
	if path == "" {
		// Without a home directory, as in some containers, the gateway still serves.
		reg, err := registry.Open(ctx, opts)
		return reg, func() {}, err
	}
	file := registry.NewFile(path)
	opts.Storage, release = file, func() { _ = file.Close() } // The lock ends with the process anyway.
	// Gateways that were not asked to store anything may run side by side, and lock only to write.
	if lock && c.inUse() {
		err = file.Lock()
	}
	var reg *registry.Registry
	if err == nil {
		reg, err = registry.Open(ctx, opts)
	}
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("state file %s: %w", path, err)
	}
	return reg, release, nil
}

func (c *stateConfig) openShared(ctx context.Context, storage *registry.Redis, opts registry.Options) (*registry.Registry, error) {
	if c.file != "" {
		return nil, errBothStores
	}
	if path := c.path(); path != "" && registry.NewFile(path).Exists() {
		opts.Logger.Warn("the state file is not used with --redis-url; `fleetgraph import` moves it into Redis", "file", path)
	}
	opts.Storage = storage
	reg, err := registry.Open(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("the registry in %s: %w", storage, err)
	}
	return reg, nil
}

func (c *stateConfig) readKey() (key *registry.Key, err error) {
	if c.keyFile == "" {
		return nil, nil
	}
	secret, err := os.ReadFile(c.keyFile)
	if err == nil {
		key, err = registry.NewKey(secret)
	}
	if err != nil {
		return nil, fmt.Errorf("--state-key-file %s: %w", c.keyFile, err)
	}
	return key, nil
}
