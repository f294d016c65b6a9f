package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/gateway"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// withStorage gives a command the flags that select a state file or a Redis, and runs it on that storage.
// It also reads the variables and the config file of `serve`, so that it finds the storage that a gateway uses.
func withStorage(cmd *cobra.Command, run func(cmd *cobra.Command, args []string, storage *gateway.Storage) error) *cobra.Command {
	cfg := config.New()
	for _, name := range []string{"state-file", "state-key-file", "redis-url", "redis-prefix", "redis-ca-file", config.FlagConfig} {
		cmd.Flags().AddFlag(cfg.Flags.Lookup(name))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		fileByFlag, redisByFlag := cfg.StateFile != "", !cfg.Redis.URL.IsZero()
		if err := cfg.Load(); err != nil {
			return err
		}
		// A storage on the command line overrides the other kind in a variable or the file.
		switch {
		case fileByFlag && !redisByFlag:
			cfg.Redis = redis.Options{}
		case redisByFlag && !fileByFlag:
			cfg.StateFile = ""
		}
		storage, err := gateway.OpenStorage(cfg)
		if err != nil {
			return err
		}
		defer storage.Close()
		return run(cmd, args, storage)
	}
	return cmd
}

func newExportCommand() *cobra.Command {
	return withStorage(&cobra.Command{
		Use:   "export [FILE]",
		Short: "Export the registered clusters, resource groups and persisted queries",
		Long: `Write the contents of the state file or of Redis to FILE, or to standard output.
Credentials stay encrypted. Gateways may keep running.`,
		Args: cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, args []string, from *gateway.Storage) error {
		archive, err := from.Export(cmd.Context())
		if err != nil {
			return fmt.Errorf("%s: %w", from.Name, err)
		}
		content, err := archive.Encode()
		if err != nil {
			return err
		}
		if len(args) == 0 || args[0] == standardInput {
			_, err = cmd.OutOrStdout().Write(content)
		} else {
			err = os.WriteFile(args[0], content, 0o600)
		}
		if err == nil {
			cmd.PrintErrf("exported from %s: %s\n", from.Name, summary(archive))
		}
		return err
	})
}

func newImportCommand() *cobra.Command {
	var force bool
	cmd := withStorage(&cobra.Command{
		Use:   "import FILE",
		Short: "Load an export or a state file into Redis or a state file",
		Long: `Load FILE, which is an export or a state file, or - for standard input.
If it holds clusters, --state-key-file must be the key that encrypted them.`,
		Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, args []string, to *gateway.Storage) error {
		content, err := readInput(args[0], cmd.InOrStdin())
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		archive, err := to.Decode(content)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if !to.KeepsQueries() && len(archive.Queries) > 0 {
			cmd.PrintErrln("a state file keeps no persisted queries; clients will send them again")
			archive.Queries = nil
		}
		if err := to.Import(cmd.Context(), archive, force); err != nil {
			return fmt.Errorf("%s: %w", to.Name, err)
		}
		cmd.PrintErrf("imported into %s: %s\n", to.Name, summary(archive))
		return nil
	})
	cmd.Flags().BoolVar(&force, "force", false, "replace the clusters and resource groups that are already stored")
	return cmd
}

func summary(a *registry.Archive) string {
	return fmt.Sprintf("clusters %d, resource groups %d, persisted queries %d", len(a.State.Clusters), len(a.State.Groups), len(a.Queries))
}
