package main

import (
	"context"
	"fmt"

	"github.com/fleetgraph/fleetgraph/lab"
)

// measureFleet measures memory, the headline query and starts from Redis on service-like pods.
func measureFleet(ctx context.Context, cfg config) ([]row, error) {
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
	rows, err := measureHeap(ctx, cs, cfg.pods, fmt.Sprintf("Heap per pod, %d pods, ten to a template", cfg.pods), atMost(0.25))
	if err != nil {
		return nil, err
	}
	more, err := measureQuery(ctx, cfg, cs)
	if rows = append(rows, more...); err != nil {
		return rows, err
	}
	more, err = measureRedis(ctx, cfg, cs)
	return append(rows, more...), err
}

// measureUnique measures memory where the cache has no sibling to compress a pod against.
func measureUnique(ctx context.Context, cfg config) ([]row, error) {
	p := population{templates: cfg.pods / 5, namespaces: 20, unique: true}
	c, err := startCluster(ctx, "unique", lab.Kubelets, p)
	if err != nil {
		return nil, err
	}
	defer c.Stop()
	return measureHeap(ctx, clusters{c}, p.templates, fmt.Sprintf("Heap per pod, %d pods that share no template", p.templates), nil)
}
