package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/async"
)

const (
	// redisFormat is the version in the key's name.
	redisFormat = 1
	// pollEvery bounds how long a lost pub/sub message, or a lost document, goes unnoticed.
	pollEvery = 500 * time.Millisecond
	// restoreWithin is how long a running replica takes to write back a lost document.
	restoreWithin = 2 * pollEvery
)

// swapScript stores a revision if the stored version is ARGV[1], where 0 is
// none. A user that may not publish still has the other replicas' polls.
var swapScript = goredis.NewScript(`
if (redis.call('HGET', KEYS[1], 'version') or '0') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'version', ARGV[2], 'history', ARGV[3], 'sha256', ARGV[4], 'document', ARGV[5], 'stamps', ARGV[6])
redis.pcall('PUBLISH', KEYS[1], ARGV[2])
return 1`)

// Redis is a [Shared] storage in one hash. It remembers the newest document
// that it has seen, and puts that back if Redis loses it.
type Redis struct {
	client *redis.Client
	// key names the hash, and the channel on which its changes are announced.
	key    string
	log    *slog.Logger
	latest atomic.Pointer[revision]
}

// NewRedis returns the storage under a client's prefix. It contacts nothing.
func NewRedis(client *redis.Client, log *slog.Logger) *Redis {
	s := &Redis{client: client, key: client.Key(redisFormat, "registry", "document"), log: log}
	s.latest.Store(&revision{})
	return s
}

// String names the storage in errors.
func (s *Redis) String() string { return "Redis key " + s.key }

// Ping implements [Shared].
func (s *Redis) Ping(ctx context.Context) error {
	_, err := s.current(ctx)
	return err
}

// current reports whether Redis has the latest version that this replica has seen.
func (s *Redis) current(ctx context.Context) (bool, error) {
	if err := s.client.CheckMembership(); err != nil {
		return false, redisError(err)
	}
	version, err := redis.WithTimeout(ctx, func(ctx context.Context) (string, error) { return s.client.HGet(ctx, s.key, "version").Result() })
	if err != nil && !errors.Is(err, goredis.Nil) {
		return false, redisError(err)
	}
	return cmp.Or(version, "0") == strconv.FormatUint(s.latest.Load().version(), 10), nil
}

func redisError(err error) error {
	if goredis.HasErrorPrefix(err, "WRONGTYPE") {
		return damaged(errors.New("the key is not a hash"))
	}
	return fmt.Errorf("%w: %w", errUnavailable, err)
}

// Watch implements [Shared].
func (s *Redis) Watch(ctx context.Context, changed async.Signal) {
	messages := s.client.Subscribe(ctx)
	var subscribing sync.WaitGroup
	defer subscribing.Wait()
	defer func() { _ = messages.Close() }() // It is no longer needed.
	// The client keeps trying after a failure. Its first try must not hold up the polls.
	subscribing.Go(func() {
		_ = messages.Subscribe(ctx, s.key)
		for range messages.Channel() {
			changed.Send()
		}
	})
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for down, excluded := true, false; ; {
		// A registry that started without Redis has yet to read it, even if it holds nothing.
		current, err := s.current(ctx)
		nowExcluded := errors.Is(err, redis.ErrOtherFleet)
		if err == nil && (down || !current) || nowExcluded != excluded {
			changed.Send()
		}
		down, excluded = err != nil, nowExcluded
		select {
		case <-poll.C:
		case <-ctx.Done():
			return
		}
	}
}

// Load implements [Storage]. What it returns has every change that an earlier call
// returned, unless the registry has turned out to be another fleet's: then it is empty.
func (s *Redis) Load(ctx context.Context) ([]byte, uint64, error) {
	err := ErrConflict
	for swaps := 0; errors.Is(err, ErrConflict) && swaps < maxSwaps; swaps++ {
		err = s.reconcile(ctx)
	}
	if errors.Is(err, redis.ErrOtherFleet) {
		s.latest.Store(&revision{})
	} else if err != nil {
		return nil, 0, err
	}
	latest := s.latest.Load()
	return latest.document, latest.version(), nil
}

// reconcile makes the latest revision here and the one in Redis the same.
func (s *Redis) reconcile(ctx context.Context) error {
	latest := s.latest.Load()
	if current, err := s.current(ctx); err != nil || current && latest.document != nil {
		return err
	}
	fields, err := redis.WithTimeout(ctx, func(ctx context.Context) (map[string]string, error) { return s.client.HGetAll(ctx, s.key).Result() })
	if err != nil {
		return redisError(err)
	}
	stored, err := parseRevision(fields)
	if err != nil {
		return err
	}
	if stored.includes(latest.version()) {
		s.latest.Store(stored)
		return nil
	}
	next, message := latest, "Redis has lost changes to the registry; this replica has written them back"
	if !latest.includes(stored.version()) {
		message = "Redis lost changes to the registry and has stored others since; this replica has merged them"
		next, err = stored.merge(latest)
		if err != nil {
			return err
		}
	}
	if err := s.store(ctx, stored.version(), next); err != nil {
		return fmt.Errorf("writing back the changes that Redis has lost: %w", err)
	}
	s.log.Warn(message, "found", stored.version(), "written", next.version())
	s.persist(ctx)
	return nil
}

// Swap implements [Storage]. It warns if only the running replicas would carry the change through a crash of Redis.
func (s *Redis) Swap(ctx context.Context, version uint64, document []byte) (uint64, error) {
	latest := s.latest.Load()
	if latest.version() != version {
		return 0, ErrConflict
	}
	next, err := newRevision(document, latest)
	if err != nil {
		return 0, err
	}
	err = s.store(ctx, version, next)
	if _, refused := errors.AsType[goredis.Error](err); errors.Is(err, errUnavailable) && !refused {
		return 0, fmt.Errorf("%w; it may have stored the change anyway", err)
	}
	if err == nil {
		s.persist(ctx)
	}
	return next.version(), err
}

func (s *Redis) store(ctx context.Context, over uint64, next *revision) error {
	swapped, err := redis.WithTimeout(ctx, func(ctx context.Context) (bool, error) {
		return swapScript.Run(ctx, s.client, []string{s.key}, over, next.version(), next.historyText(), next.checksum(), next.document, next.stampsText()).Bool()
	})
	if err != nil {
		return redisError(err)
	}
	if !swapped {
		return ErrConflict
	}
	s.latest.Store(next)
	return nil
}

// Discard implements [ImportTarget].
func (s *Redis) Discard(ctx context.Context) error {
	_, err := redis.WithTimeout(ctx, func(ctx context.Context) (int64, error) { return s.client.Del(ctx, s.key).Result() })
	return err
}
