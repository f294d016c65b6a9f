package main

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache/redis"
)

func (c *config) addRedisFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.redis.URL, "redis-url", "", "`URL` of the Redis through which replicas act as one gateway")
	flags.StringVar(&c.redis.Prefix, "redis-prefix", "", "`PREFIX` of every key in Redis (default "+redis.DefaultPrefix+")")
	flags.StringVar(&c.redis.CAFile, "redis-ca-file", "", "`FILE` of the authorities to trust for Redis (default the system's)")
}

// connectRedis returns nil if the gateway runs without Redis.
func (c *config) connectRedis() (*redis.Client, error) {
	switch {
	case c.redis.URL != "":
		return redis.Connect(c.redis)
	case c.redis != redis.Options{}:
		return nil, errors.New("--redis-prefix and --redis-ca-file need --redis-url")
	default:
		return nil, nil
	}
}
