package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/registry"
	"github.com/fleetgraph/fleetgraph/internal/server"
)

// place is a state file or a Redis, as export and import see it.
type place struct {
	registry.Target
	name string
	// key is nil if none was given.
	key *registry.Key
	// Exactly one of file and queries is set.
	file    *registry.File
	queries *server.RedisQueries
}

// runInPlace gives a command the flags that name a place, and has it run there.
// It reads the variables and the config file of `serve`, so that it finds what a gateway uses.
func runInPlace(cmd *cobra.Command, run func(cmd *cobra.Command, args []string, at place) error) *cobra.Command {
	var cfg config
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	cfg.addFlags(settings)
	for _, name := range []string{"state-file", "state-key-file", "redis-url", "redis-prefix", "redis-ca-file", flagConfig} {
		cmd.Flags().AddFlag(settings.Lookup(name))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		fileByFlag, redisByFlag := cfg.state.file != "", cfg.redis.URL != ""
		if err := cfg.resolve(settings); err != nil {
			return err
		}
		switch {
		case fileByFlag && !redisByFlag:
			cfg.redis = redis.Options{}
		case redisByFlag && !fileByFlag:
			cfg.state.file = ""
		case cfg.state.file != "" && cfg.redis.URL != "":
			return errBothStores
		}
		var at place
		if at.key, err = cfg.state.readKey(); err != nil {
			return err
		}
		client, err := cfg.connectRedis()
		switch path := cfg.state.path(); {
		case err != nil:
			return err
		case client != nil:
			defer client.Close()
			storage := registry.NewRedis(client, slog.Default())
			at.Target, at.name, at.queries = storage, storage.String(), server.NewRedisQueries(client)
		case path == "":
			return errors.New("give --state-file or --redis-url")
		default:
			at.file = registry.NewFile(path)
			defer at.file.Close()
			at.Target, at.name = at.file, "state file "+path
		}
		return run(cmd, args, at)
	}
	return cmd
}

func newExportCommand() *cobra.Command {
	return runInPlace(&cobra.Command{
		Use:   "export [FILE]",
		Short: "Write out the registered clusters, resource groups and persisted queries",
		Long: `Write what users stored, in the state file or in Redis, to FILE or to standard output.
Credentials stay sealed. Gateways may keep running.`,
		Args: cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, args []string, from place) error {
		archive, err := from.export(cmd.Context())
		if err != nil {
			return fmt.Errorf("%s: %w", from.name, err)
		}
		content, err := archive.Encode()
		if err != nil {
			return err
		}
		if len(args) == 0 || args[0] == "-" {
			_, err = cmd.OutOrStdout().Write(content)
		} else {
			err = os.WriteFile(args[0], content, 0o600)
		}
		if err == nil {
			cmd.PrintErrf("exported from %s: %s\n", from.name, summary(archive))
		}
		return err
	})
}

func (p place) export(ctx context.Context) (*registry.Archive, error) {
	if p.file != nil && !p.file.Exists() {
		return nil, os.ErrNotExist
	}
	archive, err := registry.Export(ctx, p)
	if err == nil && p.key != nil {
		err = archive.CheckKey(p.key)
	}
	if err == nil && p.queries != nil {
		archive.Queries, err = p.queries.Export(ctx)
	}
	if err == nil && p.queries != nil && len(archive.Queries) == 0 {
		// An empty export must not replace the backup of a Redis that has lost everything.
		var version uint64
		if _, version, err = p.Load(ctx); err == nil && version == 0 {
			err = os.ErrNotExist
		}
	}
	return archive, err
}

func newImportCommand() *cobra.Command {
	var force bool
	cmd := runInPlace(&cobra.Command{
		Use:   "import FILE",
		Short: "Load an export or a state file into Redis or a state file",
		Long: `Load FILE, which is an export or a state file, or - for standard input.
If it holds clusters, --state-key-file must be the key that sealed them.`,
		Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, args []string, to place) error {
		archive, err := readArchive(args[0], cmd.InOrStdin(), to.key)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if to.queries == nil && len(archive.Queries) > 0 {
			cmd.PrintErrln("a state file keeps no persisted queries; clients will send them again")
			archive.Queries = nil
		}
		if err := to.load(cmd.Context(), archive, force); err != nil {
			return fmt.Errorf("%s: %w", to.name, err)
		}
		cmd.PrintErrf("imported into %s: %s\n", to.name, summary(archive))
		return nil
	})
	cmd.Flags().BoolVar(&force, "force", false, "replace the clusters and resource groups that are there")
	return cmd
}

func readArchive(path string, stdin io.Reader, key *registry.Key) (*registry.Archive, error) {
	content, _, err := readInput(path, stdin)
	if err != nil {
		return nil, err
	}
	archive, err := registry.DecodeArchive(content)
	if err != nil {
		return nil, err
	}
	return archive, errors.Join(archive.CheckKey(key), server.CheckQueries(archive.Queries))
}

func (p place) load(ctx context.Context, archive *registry.Archive, force bool) error {
	err := archive.Import(ctx, p, force)
	if errors.Is(err, registry.ErrNotEmpty) {
		return fmt.Errorf("%w; --force replaces what it holds", err)
	}
	if err != nil || p.queries == nil {
		return err
	}
	if err := p.queries.Import(ctx, archive.Queries); err != nil {
		return fmt.Errorf("the registry was imported, but not all persisted queries: %w", err)
	}
	return nil
}

func summary(a *registry.Archive) string {
	return fmt.Sprintf("clusters %d, resource groups %d, persisted queries %d", len(a.State.Clusters), len(a.State.Groups), len(a.Queries))
}
