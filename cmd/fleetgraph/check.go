package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/check"
	"github.com/fleetgraph/fleetgraph/internal/terminal"
)

const checkHelp = `Ask each cluster whether it answers, which of the permissions that these settings need are
missing, and whether it serves usage. It takes the flags, variables and config file of serve,
changes nothing, and may run beside a gateway.

It exits with 0 if all is there, 2 if a cluster is out of reach or lacks a permission, 3 if
only metrics are missing, and 1 if it could not check.`

func newCheckCommand() *cobra.Command {
	var cfg config
	var output string
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	cfg.addFlags(settings)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check that each cluster answers, grants what is needed, and has metrics",
		Long:  checkHelp,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output != "table" && output != "json" {
				return fmt.Errorf("--output %q is neither table nor json", output)
			}
			if err := cfg.resolve(settings); err != nil {
				return err
			}
			report, err := examineFleet(cmd.Context(), &cfg, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return printReport(cmd.OutOrStdout(), report, output == "json")
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&output, "output", "o", "table", "`FORMAT` of the report: table or json")
	cmd.Flags().AddFlagSet(settings)
	return cmd
}

func examineFleet(ctx context.Context, cfg *config, stderr io.Writer) (*check.Report, error) {
	log, err := cfg.newLogger(stderr)
	if err != nil {
		return nil, err
	}
	g := &gateway{cfg: cfg, log: log, visitor: true}
	defer g.close()
	if err := g.openFleet(ctx); err != nil {
		return nil, err
	}
	if _, err := g.openGate(); err != nil { // It refuses what serve would.
		return nil, err
	}
	faults := g.clusters.Discover(ctx)
	snapshot := g.store.Snapshot()
	var names []string
	for _, cluster := range snapshot.Clusters {
		names = append(names, cluster.Name)
	}
	report := check.Run(ctx, g.clusters, names, func(name string) check.Features { return g.features(snapshot.Cluster(name)) })
	report.Problems = append(report.Problems, faults...)
	if snapshot.Groups.Unread.Clusters {
		report.Problems = append(report.Problems, "the registry cannot be read, so its clusters were not checked")
	} else if len(names) == 0 {
		report.Problems = append(report.Problems, "there is no cluster to check")
	}
	return report, context.Cause(ctx)
}

func (g *gateway) features(cluster *cache.Cluster) check.Features {
	cfg := g.cfg
	f := check.Features{
		Auth: access.Mode(cfg.auth), WatchSecrets: cfg.watchSecrets, Discovery: g.clusters.DiscoveryPermissions(cluster.Name),
		Writes: cfg.enable.writes, SecretValues: cfg.enable.secretValues, Logs: cfg.enable.logs,
	}
	// Without --auth-cluster, the gate has made sure that only one cluster is configured.
	configured := cluster.Profile.Source == cache.FromKubeconfig || cluster.Profile.Source == cache.FromInCluster
	f.ReviewsTokens = f.Auth == access.ModeKubernetes && (cfg.access.AuthCluster == cluster.Name || cfg.access.AuthCluster == "" && configured)
	return f
}

func printReport(to io.Writer, report *check.Report, asJSON bool) (err error) {
	if asJSON {
		encoder := json.NewEncoder(terminal.Writer(to))
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	} else {
		err = report.WriteTable(to)
	}
	switch {
	case err != nil:
		return err
	case report.Failed():
		return exitFailed
	case report.LacksMetrics():
		return exitIncomplete
	}
	return nil
}
