package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"strings"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/lab"
)

const startRounds = 3

// measureRedis compares a start from Redis with a cold one, and weighs what Redis holds.
func measureRedis(ctx context.Context, cfg config, cs clusters) ([]row, error) {
	log.Print("measuring starts from Redis")
	redis, err := lab.StartRedis(ctx, lab.RedisOptions{})
	if err != nil {
		return nil, err
	}
	defer redis.Stop()
	want, jsonBytes, err := cs.census(ctx)
	if err != nil {
		return nil, err
	}
	leader, err := startGateway(ctx, cfg.gateway, cs, redis.Flags()...)
	if err != nil {
		return nil, err
	}
	defer leader.Kill()
	if err := await(ctx, func() error { return published(ctx, redis, len(cs)) }); err != nil {
		return nil, err
	}

	var warm, cold []time.Duration
	for range startRounds {
		if err := timeStart(ctx, cfg, cs, want, &cold); err != nil {
			return nil, err
		}
		if err := timeStart(ctx, cfg, cs, want, &warm, redis.Flags()...); err != nil {
			return nil, err
		}
	}
	stored, err := cacheBytes(ctx, redis)
	objects := 0
	for _, count := range want {
		objects += count
	}
	return []row{
		{fmt.Sprintf("Time to ready from Redis, median, %d pods in %d clusters", cfg.pods, len(cs)), "a cold start",
			percentile(warm, 50), percentile(cold, 50), "%.0f ms", atMost(0.2)},
		{fmt.Sprintf("Redis memory per object, %d objects", objects), "the API server's JSON",
			float64(stored) / float64(objects), float64(jsonBytes) / float64(objects), "%.0f B", nil},
	}, err
}

// census counts the fleet's objects by the gateway's name for their list, and adds up their size as JSON.
func (cs clusters) census(ctx context.Context) (counts map[string]int, size int, err error) {
	counts = map[string]int{}
	for _, c := range cs {
		for list, path := range map[string]string{
			"pods": "/api/v1/pods", "clusterNodes": "/api/v1/nodes", "namespaces": "/api/v1/namespaces",
			"deployments": "/apis/apps/v1/deployments", "replicaSets": "/apis/apps/v1/replicasets",
		} {
			body, err := c.Client.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
			var page metav1.PartialObjectMetadataList
			if err := errors.Join(err, json.Unmarshal(body, &page)); err != nil {
				return nil, 0, err
			}
			counts[list], size = counts[list]+len(page.Items), size+len(body)
		}
	}
	return counts, size, nil
}

// timeStart times a gateway from its launch until it is ready, and checks that it then has every object.
func timeStart(ctx context.Context, cfg config, cs clusters, want map[string]int, times *[]time.Duration, flags ...string) error {
	started := time.Now()
	g, err := startGateway(ctx, cfg.gateway, cs, flags...)
	if err != nil {
		return err
	}
	*times = append(*times, time.Since(started))
	query := ""
	for list := range want {
		query += list + " { totalCount } "
	}
	var got map[string]struct{ TotalCount int }
	err = g.query(ctx, "{"+query+"}", &got)
	if err == nil && !maps.EqualFunc(got, want, func(got struct{ TotalCount int }, want int) bool { return got.TotalCount == want }) {
		err = fmt.Errorf("a ready gateway has %v, and the API servers have %v", got, want)
	}
	if loads := strings.Count(g.Log(), "loaded the cluster from Redis"); err == nil && len(flags) > 0 && loads < len(cs) {
		err = fmt.Errorf("only %d clusters came from Redis", loads)
	}
	return errors.Join(err, g.Stop(syscall.SIGTERM, patience))
}

// published returns nil once Redis holds so many clusters, whole and ready.
func published(ctx context.Context, redis *lab.Redis, clusters int) error {
	heads, err := redis.Client.Keys(ctx, "*{cluster:*}:head").Result()
	for _, key := range heads {
		if head := redis.Client.HGetAll(ctx, key).Val(); head["live"] == "ready" && head["whole"] == "1" {
			clusters--
		}
	}
	if err == nil && clusters > 0 {
		return fmt.Errorf("%d clusters are not in Redis", clusters)
	}
	return err
}

// cacheBytes is Redis' own count of the memory that the clusters' objects and usage samples take.
func cacheBytes(ctx context.Context, redis *lab.Redis) (sum int64, err error) {
	keys, err := redis.Client.Keys(ctx, "*{cluster:*}:fields").Result()
	for _, key := range keys {
		size, err := redis.Client.MemoryUsage(ctx, key, 0).Result()
		if err != nil {
			return 0, err
		}
		sum += size
	}
	return sum, err
}
