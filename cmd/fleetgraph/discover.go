package main

import (
	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/internal/fleet"
)

func (c *config) addDiscoveryFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&c.hub.Namespaces, "discover-namespace", nil, "serve a cluster for each kubeconfig Secret in this `NAMESPACE`, or * for all; repeatable")
	flags.StringVar(&c.hub.Cluster, "discover-cluster", "", "`NAME` of the cluster that holds those Secrets (default the only one)")
	flags.StringVar(&c.hub.Selector, "discover-selector", "", "label `SELECTOR` of those Secrets (default "+fleet.ClusterNameLabel+")")
	flags.StringArrayVar(&c.hub.AllowHosts, "discover-allow-host", nil, "`HOST` where discovered clusters may be, as in --allow-host; repeatable (default any but this machine and metadata services)")
}
