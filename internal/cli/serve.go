package cli

import (
	"github.com/spf13/cobra"

	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/gateway"
)

func newServeCommand() *cobra.Command {
	cfg := config.New()
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the clusters of your kubeconfig",
		Long: `Serve every context of your kubeconfig or, inside a pod, its own cluster.

Each flag is also an environment variable (--allow-origin is FLEETGRAPH_ALLOW_ORIGIN) and a key
of the config file. Flags override variables, which override the file.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log, err := load(cmd, cfg)
			if err != nil {
				return err
			}
			return gateway.Serve(cmd.Context(), cfg, cmd.Root().Version, log)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(cfg.Flags)
	return cmd
}
