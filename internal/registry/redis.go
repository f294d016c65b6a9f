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
)

const (
	// redisFormat is the version in the key's name.
	redisFormat = 1
	// pollEvery bounds how long a lost notice, or a lost document, goes unnoticed.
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
	key     string
	log     *slog.Logger
	changed chan struct{}
	held    atomic.Pointer[revision]
}

// NewRedis returns the storage under a client's prefix. It contacts nothing.
func NewRedis(client *redis.Client, log *slog.Logger) *Redis {
	s := &Redis{client: client, key: client.Key(redisFormat, "registry", "document"), log: log, changed: make(chan struct{}, 1)}
	s.held.Store(&revision{})
	return s
}

// String names the storage in errors.
func (s *Redis) String() string { return "Redis key " + s.key }

// Changed implements [Storage]. It receives only during Watch.
func (s *Redis) Changed() <-chan struct{} { return s.changed }

// Reach implements [Shared].
func (s *Redis) Reach(ctx context.Context) error {
	_, err := s.current(ctx)
	return err
}

// current reports whether Redis has the version that is held.
func (s *Redis) current(ctx context.Context) (bool, error) {
	if err := s.client.CheckMembership(); err != nil {
		return false, redisError(err)
	}
	version, err := redis.WithTimeout(ctx, func(ctx context.Context) (string, error) { return s.client.HGet(ctx, s.key, "version").Result() })
	if err != nil && !errors.Is(err, goredis.Nil) {
		return false, redisError(err)
	}
	return cmp.Or(version, "0") == strconv.FormatUint(s.held.Load().version(), 10), nil
}

func redisError(err error) error {
	if goredis.HasErrorPrefix(err, "WRONGTYPE") {
		return damaged(errors.New("the key is not a hash"))
	}
	return fmt.Errorf("%w: %w", errAway, err)
}

// Watch implements [Shared].
func (s *Redis) Watch(ctx context.Context) {
	notices := s.client.Subscribe(ctx)
	var subscribing sync.WaitGroup
	defer subscribing.Wait()
	defer func() { _ = notices.Close() }() // Nothing more is wanted of it.
	// The client keeps trying after a failure. Its first try must not hold up the polls.
	subscribing.Go(func() {
		_ = notices.Subscribe(ctx, s.key)
		for range notices.Channel() {
			s.signal()
		}
	})
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for away, excluded := true, false; ; {
		// A registry that started without Redis has yet to read it, even if it holds nothing.
		current, err := s.current(ctx)
		nowExcluded := errors.Is(err, redis.ErrOtherFleet)
		if err == nil && (away || !current) || nowExcluded != excluded {
			s.signal()
		}
		away, excluded = err != nil, nowExcluded
		select {
		case <-poll.C:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Redis) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Load implements [Storage]. What it returns has every change that an earlier call
// returned, unless the registry has turned out to be another fleet's: then it is empty.
func (s *Redis) Load(ctx context.Context) ([]byte, uint64, error) {
	err := ErrConflict
	for swaps := 0; errors.Is(err, ErrConflict) && swaps < maxSwaps; swaps++ {
		err = s.catchUp(ctx)
	}
	if errors.Is(err, redis.ErrOtherFleet) {
		s.held.Store(&revision{})
	} else if err != nil {
		return nil, 0, err
	}
	held := s.held.Load()
	return held.document, held.version(), nil
}

// catchUp makes what is held and what is stored the same.
func (s *Redis) catchUp(ctx context.Context) error {
	held := s.held.Load()
	if current, err := s.current(ctx); err != nil || current && held.document != nil {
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
	if stored.includes(held.version()) {
		s.held.Store(stored)
		return nil
	}
	next, message := held, "Redis has lost changes to the registry; this replica has written them back"
	if !held.includes(stored.version()) {
		message = "Redis lost changes to the registry and has taken others since; this replica has merged them"
		if next, err = stored.merge(held); err != nil {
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
	held := s.held.Load()
	if held.version() != version {
		return 0, ErrConflict
	}
	next, err := newRevision(document, held)
	if err != nil {
		return 0, err
	}
	err = s.store(ctx, version, next)
	if _, refused := errors.AsType[goredis.Error](err); errors.Is(err, errAway) && !refused {
		return 0, fmt.Errorf("%w; it may have taken the change all the same", err)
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
	s.held.Store(next)
	return nil
}

// Discard implements [Target].
func (s *Redis) Discard(ctx context.Context) error {
	_, err := redis.WithTimeout(ctx, func(ctx context.Context) (int64, error) { return s.client.Del(ctx, s.key).Result() })
	return err
}
