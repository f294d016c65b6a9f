package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/check"
	"github.com/fleetgraph/fleetgraph/internal/terminal"
)

const checkHelp = `Ask each cluster whether it answers, which of the permissions that these settings need are
missing, and whether it serves usage. It takes the flags, variables and config file of serve,
changes nothing, and may run beside a gateway.

It exits with 0 if all is there, 2 if a cluster is out of reach or lacks a permission, 3 if
only metrics or a custom kind are missing, and 1 if it could not check.`

func newCheckCommand() *cobra.Command {
	var cfg config
	var output string
	var customKinds []string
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
			custom, err := parseCustomKinds(customKinds)
			if err != nil {
				return err
			}
			report, err := examineFleet(cmd.Context(), &cfg, custom, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return printReport(cmd.OutOrStdout(), report, output == "json")
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&output, "output", "o", "table", "`FORMAT` of the report: table or json")
	cmd.Flags().StringArrayVar(&customKinds, "custom-kind", nil, "also check the kind `RESOURCE.GROUP`, such as certificates.cert-manager.io; repeatable")
	cmd.Flags().AddFlagSet(settings)
	return cmd
}

func parseCustomKinds(names []string) (kinds []schema.GroupResource, _ error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("--custom-kind %q: want the plural in lower case and the group, as in certificates.cert-manager.io", name)
		}
		kinds = append(kinds, schema.ParseGroupResource(name))
	}
	return kinds, nil
}

func examineFleet(ctx context.Context, cfg *config, custom []schema.GroupResource, stderr io.Writer) (*check.Report, error) {
	log, err := cfg.newLogger(stderr)
	if err != nil {
		return nil, err
	}
	g := &gateway{cfg: cfg, log: log, visitor: true}
	defer g.close()
	if err := g.openFleet(ctx); err != nil {
		return nil, err
	}
	if err := g.openServer(nil); err != nil { // It refuses what serve would, and starts nothing.
		return nil, err
	}
	faults := g.clusters.Discover(ctx)
	snapshot := g.store.Snapshot()
	var names []string
	for _, cluster := range snapshot.Clusters {
		names = append(names, cluster.Name)
	}
	report := check.Run(ctx, g.clusters, names, func(name string) check.Features { return g.features(snapshot.Cluster(name), custom) })
	report.Problems = append(report.Problems, faults...)
	if snapshot.Groups.Unread.Clusters {
		report.Problems = append(report.Problems, "the registry cannot be read, so its clusters were not checked")
	} else if len(names) == 0 {
		report.Problems = append(report.Problems, "there is no cluster to check")
	}
	return report, context.Cause(ctx)
}

func (g *gateway) features(cluster *cache.Cluster, custom []schema.GroupResource) check.Features {
	cfg := g.cfg
	f := check.Features{
		Auth: access.Mode(cfg.auth), WatchSecrets: cfg.watchSecrets, Discovery: g.clusters.DiscoveryPermissions(cluster.Name),
		Writes: cfg.enable.writes, SecretValues: cfg.enable.secretValues, Logs: cfg.enable.logs, CustomKinds: custom,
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
	case report.Incomplete():
		return exitIncomplete
	}
	return nil
}
