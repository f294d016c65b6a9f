package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/fleetgraph/fleetgraph/lab"
)

// measureFleet measures the headline query and starts from Redis, on real API servers.
func (cfg config) measureFleet(ctx context.Context) ([]row, error) {
	var cs clusters
	defer func() { cs.stop() }()
	for i := range cfg.clusters {
		p := population{templates: (cfg.pods/replicas + i) / cfg.clusters, namespaces: 20, seed: i}
		c, err := startCluster(ctx, fmt.Sprint("cluster-", i), lab.Kubelets, p)
		if err != nil {
			return nil, err
		}
		cs = append(cs, c)
	}
	query, queryErr := measureQuery(ctx, cfg, cs)
	redis, redisErr := measureRedis(ctx, cfg, cs)
	return append(query, redis...), errors.Join(queryErr, redisErr)
}
