package persisted

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/server/bytecache"
)

const (
	// redisFormat is the version in the keys' names.
	redisFormat = 1
	// redisBytes bounds the texts in Redis, each counted with bytecache.EntryOverhead.
	redisBytes = 64 << 20
	// redisTTL is how long Redis keeps a text that no replica uses.
	redisTTL = 7 * 24 * time.Hour
	// renewInterval is how often a text in use is stored again, which also restores it after a flush.
	renewInterval = 10 * time.Minute
	// redisTimeout is the longest that a request waits for Redis, and
	// retryDelay how long requests skip Redis after a failure.
	redisTimeout = 250 * time.Millisecond
	retryDelay   = time.Second
)

// putScript stores a text, and drops the least recently stored that are
// too old or too many. KEYS are the texts, whose field "bytes" is their size,
// and their times; Redis may have evicted either without the other.
var putScript = goredis.NewScript(`
local hash, text, capacity, overhead, life = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
if redis.call('EXISTS', KEYS[1], KEYS[2]) == 1 then redis.call('DEL', KEYS[1], KEYS[2]) end
local function size(field)
  local length = redis.call('HSTRLEN', KEYS[1], field)
  return length > 0 and length + overhead or 0
end
local now = tonumber(redis.call('TIME')[1])
local bytes = redis.call('HINCRBY', KEYS[1], 'bytes', #text + overhead - size(hash))
redis.call('HSET', KEYS[1], hash, text)
redis.call('ZREM', KEYS[2], hash)
while true do
  local oldest = redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES')
  if #oldest == 0 or bytes <= capacity and tonumber(oldest[2]) > now - life then break end
  bytes = redis.call('HINCRBY', KEYS[1], 'bytes', 0 - size(oldest[1]))
  redis.call('HDEL', KEYS[1], oldest[1])
  redis.call('ZREM', KEYS[2], oldest[1])
end
redis.call('ZADD', KEYS[2], now, hash)
redis.call('EXPIRE', KEYS[1], life)
return redis.call('EXPIRE', KEYS[2], life)`)

// Redis is a [Store] that replicas share, behind a cache in memory.
type Redis struct {
	client       *redis.Client
	texts, times string
	capacity     int
	local        *bytecache.Cache[*localQuery]
	// retryAt holds when requests may wait for Redis again.
	retryAt atomic.Pointer[time.Time]
}

type localQuery struct {
	text string
	// due is when to store the text in Redis, in Unix nanoseconds.
	due atomic.Int64
}

// NewRedis returns the store under a client's prefix. It contacts nothing.
func NewRedis(client *redis.Client) *Redis {
	return &Redis{
		client: client, capacity: redisBytes, local: bytecache.New[*localQuery](memoryBytes),
		texts: client.Key(redisFormat, "queries", "texts"), times: client.Key(redisFormat, "queries", "times"),
	}
}

// Get implements [Store].
func (q *Redis) Get(ctx context.Context, hash string) (string, bool) {
	entry, ok := q.local.Get(hash)
	if !ok {
		text := q.fetch(ctx, hash)
		if !isPersistable(hash, text) {
			return "", false
		}
		entry = q.cacheLocally(hash, text)
	}
	q.renew(ctx, hash, entry)
	return entry.text, true
}

// Put implements [Store]. It waits briefly for a new text to be stored, so that the client's next request finds it on any replica.
func (q *Redis) Put(ctx context.Context, hash, text string) {
	if entry, ok := q.local.Get(hash); ok {
		q.renew(ctx, hash, entry)
		return
	}
	if stored := q.renew(ctx, hash, q.cacheLocally(hash, text)); stored != nil {
		select {
		case <-stored:
		case <-time.After(redisTimeout):
			q.backOff()
		}
	}
}

func isPersistable(hash, text string) bool {
	return text != "" && len(text) <= maxQueryBytes && hashOf(text) == hash
}

func (q *Redis) cacheLocally(hash, text string) *localQuery {
	entry := &localQuery{text: text}
	q.local.Add(hash, entry, len(text))
	return entry
}

func (q *Redis) backOff() { q.retryAt.Store(new(time.Now().Add(retryDelay))) }

func (q *Redis) unavailable() bool {
	until := q.retryAt.Load()
	return until != nil && time.Now().Before(*until) || q.client.CheckMembership() != nil
}

func (q *Redis) fetch(ctx context.Context, hash string) string {
	if len(hash) != 2*sha256.Size || q.unavailable() {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), redisTimeout)
	defer cancel()
	text, err := q.client.HGet(ctx, q.texts, hash).Result()
	if err != nil && !errors.Is(err, goredis.Nil) {
		q.backOff()
	}
	return text
}

// renew starts to store a text if that is due, and then returns a channel that is closed when it is done.
func (q *Redis) renew(ctx context.Context, hash string, entry *localQuery) <-chan struct{} {
	now, due := time.Now(), entry.due.Load()
	if now.UnixNano() < due || q.unavailable() || !entry.due.CompareAndSwap(due, now.Add(renewInterval).UnixNano()) {
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if q.store(context.WithoutCancel(ctx), hash, entry.text) != nil {
			entry.due.Store(time.Now().Add(retryDelay).UnixNano())
		}
	}()
	return done
}

func (q *Redis) store(ctx context.Context, hash, text string) error {
	_, err := redis.WithTimeout(ctx, func(ctx context.Context) (any, error) {
		return putScript.Run(ctx, q.client, []string{q.texts, q.times}, hash, text, q.capacity, bytecache.EntryOverhead, int(redisTTL.Seconds())).Result()
	})
	return err
}

// Export returns the texts in Redis by their hashes.
func (q *Redis) Export(ctx context.Context) (map[string]string, error) {
	texts := map[string]string{}
	for cursor := uint64(0); ; {
		pairs, err := redis.WithTimeout(ctx, func(ctx context.Context) (pairs []string, err error) {
			pairs, cursor, err = q.client.HScan(ctx, q.texts, cursor, "", 100).Result()
			return pairs, err
		})
		for i := 0; i+1 < len(pairs); i += 2 {
			if isPersistable(pairs[i], pairs[i+1]) {
				texts[pairs[i]] = pairs[i+1]
			}
		}
		if err != nil || cursor == 0 {
			return texts, err
		}
	}
}

// Import adds texts that have passed [Check] to those in Redis.
func (q *Redis) Import(ctx context.Context, texts map[string]string) error {
	for hash, text := range texts {
		if err := q.store(ctx, hash, text); err != nil {
			return err
		}
	}
	return nil
}

// Check fails unless each text could have been persisted under its hash.
func Check(texts map[string]string) error {
	for hash, text := range texts {
		if !isPersistable(hash, text) {
			return fmt.Errorf("persisted query %.64q does not match its hash, or is over %d KiB", hash, maxQueryBytes>>10)
		}
	}
	return nil
}
