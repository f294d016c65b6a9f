package gateway

import (
	"context"
	"log/slog"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/check"
	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
)

// Check tests every cluster against what a gateway with these settings would need, including the given
// custom kinds. It changes nothing.
func Check(ctx context.Context, cfg *config.Config, custom []schema.GroupResource, log *slog.Logger) (*check.Report, error) {
	g := &gateway{cfg: cfg, log: log}
	defer g.close()
	if err := g.open(ctx); err != nil {
		return nil, err
	}
	problems := g.fleet.Discover(ctx)
	snapshot := g.store.Snapshot()
	var names []string
	for _, cluster := range snapshot.Clusters {
		names = append(names, cluster.Name)
	}
	report := check.Run(ctx, g.fleet, names, func(name string) check.Features { return g.features(snapshot.Cluster(name), custom) })
	report.Problems = append(report.Problems, problems...)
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
		Auth: access.Mode(cfg.Auth), WatchSecrets: cfg.WatchSecrets, Discovery: g.fleet.DiscoveryPermissions(cluster.Name),
		Writes: cfg.EnableWrites, SecretValues: cfg.EnableSecretValues, Logs: cfg.EnableLogs, CustomKinds: custom,
	}
	// Without --auth-cluster, access.NewAuthorizer has made sure that only one cluster is configured.
	configured := cluster.Profile.Source == cache.FromKubeconfig || cluster.Profile.Source == cache.FromInCluster
	f.ReviewsTokens = f.Auth == access.ModeKubernetes && (cfg.Access.AuthCluster == cluster.Name || cfg.Access.AuthCluster == "" && configured)
	return f
}

// ContextNames returns the names of the clusters that these kubeconfigs define. It contacts none of them.
func ContextNames(kubeconfigs []string) (names []string, _ error) {
	store := cache.NewStore(cache.Options{})
	if _, err := fleet.New(store, fleet.Options{Kubeconfigs: kubeconfigs, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, err
	}
	for _, cluster := range store.Snapshot().Clusters {
		names = append(names, cluster.Name)
	}
	return names, nil
}
