package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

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

// open returns the registry, and what gives up its state file.
func (c *stateConfig) open(ctx context.Context, log *slog.Logger) (_ *registry.Registry, release func(), err error) {
	opts := registry.Options{Logger: log}
	if opts.Allow, err = registry.ParseAllowList(c.allowHosts); err != nil {
		return nil, nil, fmt.Errorf("--allow-host %w", err)
	}
	if opts.Key, err = c.readKey(); err != nil {
		return nil, nil, fmt.Errorf("--state-key-file %s: %w", c.keyFile, err)
	}
	path := c.file
	if dir, err := os.UserConfigDir(); path == "" && err == nil {
		path = filepath.Join(dir, "fleetgraph", "state.json")
	}
	if path == "" {
		// Without a home directory, as in some containers, the gateway still serves.
		reg, err := registry.Open(ctx, opts)
		return reg, func() {}, err
	}
	file := registry.NewFile(path)
	opts.Storage, release = file, func() { _ = file.Close() } // The lock ends with the process anyway.
	// Gateways that were not asked to store anything may run side by side, and lock only to write.
	if c.inUse() {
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

func (c *stateConfig) readKey() (*registry.Key, error) {
	if c.keyFile == "" {
		return nil, nil
	}
	secret, err := os.ReadFile(c.keyFile)
	if err != nil {
		return nil, err
	}
	return registry.NewKey(secret)
}
