package registry

import (
	"context"
	"errors"
	"log/slog"

	"github.com/fleetgraph/fleetgraph/cache/redis"
)

// volatility says why a Redis configuration can lose the registry, and how to fix that.
var volatility = map[redis.Durability]string{
	redis.Volatile: "Redis has no persistence, so a restart would lose the registry; set `appendonly yes`",
	redis.Evicting: "Redis may evict any key, the registry's too; set `maxmemory-policy noeviction`",
}

// CheckDurable implements [Shared]. A Redis that hides its configuration passes.
func (s *Redis) CheckDurable(ctx context.Context) error {
	if err := s.client.CheckMembership(); err != nil {
		return redisError(err)
	}
	durability, err := s.client.Durability(ctx, s.key)
	if err != nil {
		return redisError(err)
	}
	if cause, volatile := volatility[durability]; volatile {
		return errors.New(cause)
	}
	return nil
}

// persist gets a stored revision onto Redis' disk, or else warns that only the running replicas keep it safe.
func (s *Redis) persist(ctx context.Context) {
	durability, err := s.client.Durability(ctx, s.key)
	if durability == redis.Snapshots {
		err = s.client.Snapshot(ctx, s.key)
	}
	const risk = "the registry is lost if Redis restarts while no replica runs, unless Redis has it on disk; keep an export"
	switch cause, volatile := volatility[durability]; {
	case err != nil:
		s.log.Warn(risk, "cause", err)
	case volatile:
		s.log.Warn(risk, "cause", cause)
	case durability == redis.Undisclosed:
		s.log.Warn(risk, "cause", "Redis does not say whether it has persistence")
	}
}

// reportEmpty logs that a shared storage holds nothing at all, which is how both a first start and a total loss look.
func (r *Registry) reportEmpty(ctx context.Context) {
	level := slog.LevelInfo
	if r.HoldsClusters() {
		level = slog.LevelWarn
	}
	r.opts.Logger.Log(ctx, level, "Redis holds no registry: if clusters or resource groups were stored before, Redis has lost them, and `fleetgraph import` restores an export")
}
