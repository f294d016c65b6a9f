package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/fleetgraph/fleetgraph/cache/redis"
)

const (
	// queriesFormat is the version in the keys' names.
	queriesFormat = 1
	// sharedQueryBytes bounds the texts in Redis, each counted with entryOverhead.
	sharedQueryBytes = 64 << 20
	// sharedQueryLife is how long Redis keeps a text that no replica uses.
	sharedQueryLife = 7 * 24 * time.Hour
	// renewQueryEvery is how often a text in use is stored again, which also mends a flush.
	renewQueryEvery = 10 * time.Minute
	// queryPatience is the longest that a request waits for Redis, and
	// queryPause how long none does after that was in vain.
	queryPatience = 250 * time.Millisecond
	queryPause    = time.Second
)

// putQueryScript stores a text, and drops the least recently stored that are
// too old or too many. KEYS are the texts, whose field "bytes" is their size,
// and their times; Redis may have evicted either without the other.
var putQueryScript = goredis.NewScript(`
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

// RedisQueries is a [QueryStore] that replicas share, with one in memory in front.
type RedisQueries struct {
	client       *redis.Client
	texts, times string
	capacity     int
	local        *sizedCache[*localQuery]
	// pause holds when requests may wait for Redis again.
	pause atomic.Pointer[time.Time]
}

type localQuery struct {
	text string
	// due is when to store the text in Redis, in Unix nanoseconds.
	due atomic.Int64
}

// NewRedisQueries returns the store under a client's prefix. It contacts nothing.
func NewRedisQueries(client *redis.Client) *RedisQueries {
	return &RedisQueries{
		client: client, capacity: sharedQueryBytes, local: newSizedCache[*localQuery](persistedBytes),
		texts: client.Key(queriesFormat, "queries", "texts"), times: client.Key(queriesFormat, "queries", "times"),
	}
}

// Get implements [QueryStore].
func (q *RedisQueries) Get(ctx context.Context, hash string) (string, bool) {
	entry, ok := q.local.get(hash)
	if !ok {
		text := q.fetch(ctx, hash)
		if !isPersistable(hash, text) {
			return "", false
		}
		entry = q.keep(hash, text)
	}
	q.renew(ctx, hash, entry)
	return entry.text, true
}

// Put implements [QueryStore]. It waits a moment for a new text, so that the client's next request finds it on any replica.
func (q *RedisQueries) Put(ctx context.Context, hash, text string) {
	if entry, ok := q.local.get(hash); ok {
		q.renew(ctx, hash, entry)
	} else if stored := q.renew(ctx, hash, q.keep(hash, text)); stored != nil {
		select {
		case <-stored:
		case <-time.After(queryPatience):
			q.rest()
		}
	}
}

func isPersistable(hash, text string) bool {
	return text != "" && len(text) <= persistedQueryBytes && hashOf(text) == hash
}

func (q *RedisQueries) keep(hash, text string) *localQuery {
	entry := &localQuery{text: text}
	q.local.add(hash, entry, len(text))
	return entry
}

func (q *RedisQueries) rest() { q.pause.Store(new(time.Now().Add(queryPause))) }

func (q *RedisQueries) resting() bool {
	until := q.pause.Load()
	return until != nil && time.Now().Before(*until) || q.client.CheckMembership() != nil
}

func (q *RedisQueries) fetch(ctx context.Context, hash string) string {
	if len(hash) != 2*sha256.Size || q.resting() {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryPatience)
	defer cancel()
	text, err := q.client.HGet(ctx, q.texts, hash).Result()
	if err != nil && !errors.Is(err, goredis.Nil) {
		q.rest()
	}
	return text
}

// renew starts to store a text if that is due, and then returns what is closed at the end.
func (q *RedisQueries) renew(ctx context.Context, hash string, entry *localQuery) <-chan struct{} {
	now, due := time.Now(), entry.due.Load()
	if now.UnixNano() < due || q.resting() || !entry.due.CompareAndSwap(due, now.Add(renewQueryEvery).UnixNano()) {
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if q.store(context.WithoutCancel(ctx), hash, entry.text) != nil {
			entry.due.Store(time.Now().Add(queryPause).UnixNano())
		}
	}()
	return done
}

func (q *RedisQueries) store(ctx context.Context, hash, text string) error {
	_, err := redis.WithTimeout(ctx, func(ctx context.Context) (any, error) {
		return putQueryScript.Run(ctx, q.client, []string{q.texts, q.times}, hash, text, q.capacity, entryOverhead, int(sharedQueryLife.Seconds())).Result()
	})
	return err
}

// Export returns the texts in Redis by their hashes.
func (q *RedisQueries) Export(ctx context.Context) (map[string]string, error) {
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

// Import adds texts that have passed [CheckQueries] to those in Redis.
func (q *RedisQueries) Import(ctx context.Context, texts map[string]string) error {
	for hash, text := range texts {
		if err := q.store(ctx, hash, text); err != nil {
			return err
		}
	}
	return nil
}

// CheckQueries fails unless each text could have been persisted under its hash.
func CheckQueries(texts map[string]string) error {
	for hash, text := range texts {
		if !isPersistable(hash, text) {
			return fmt.Errorf("persisted query %.64q does not match its hash, or is over %d KiB", hash, persistedQueryBytes>>10)
		}
	}
	return nil
}
