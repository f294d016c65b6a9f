package history

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/fleetgraph/fleetgraph/cache/redis"
)

const (
	// retryAfter is the pause after a cluster's exchange has failed.
	retryAfter = 5 * time.Second
	// recent is how many seconds back a routine exchange looks.
	recent = 15 * 60
	// A batch is what one round trip carries: counts, or whole frames of up to 880 kB.
	countBatch, frameBatch = 512, 8
)

// keepBetter stores a frame unless the one there has as many polls. So any replica
// may write any frame at any time, and one that saw only part of a bucket spoils nothing.
var keepBetter = goredis.NewScript(`
local head = redis.call('GETRANGE', KEYS[1], 0, 3)
if #head == 4 and struct.unpack('>I4', head) >= tonumber(ARGV[1]) then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
return 1`)

// RedisSync keeps a recorder's history in Redis. Each minute it compares the two,
// and copies each bucket from the side that has seen more of it.
type RedisSync struct {
	recorder *Recorder
	client   *redis.Client
	states   map[string]*exchangeState
	failing  bool
	// loaded is set while the recorder may hold buckets that came from Redis.
	loaded bool
}

// exchangeState is how far one cluster has been compared.
type exchangeState struct {
	// minute is that of the last exchange, or zero if everything has to be compared.
	minute  int64
	retryAt time.Time
}

// NewRedisSync returns an archive. It contacts nothing.
func NewRedisSync(recorder *Recorder, client *redis.Client) *RedisSync {
	return &RedisSync{recorder: recorder, client: client, states: map[string]*exchangeState{}}
}

// Run exchanges buckets until ctx ends, and then saves the unfinished ones.
func (a *RedisSync) Run(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		a.round(ctx, time.Now())
		select {
		case <-ticker.C:
		case <-ctx.Done():
			a.saveLatest(context.WithoutCancel(ctx))
			return
		}
	}
}

func (a *RedisSync) round(ctx context.Context, now time.Time) {
	if a.loaded && errors.Is(a.client.CheckMembership(), redis.ErrOtherFleet) {
		// What was loaded before that came out cannot be told from this gateway's own.
		a.recorder.edit((*History).clear)
		a.loaded, a.states = false, map[string]*exchangeState{}
	}
	clusters := a.recorder.clusterNames()
	maps.DeleteFunc(a.states, func(name string, _ *exchangeState) bool { return !slices.Contains(clusters, name) })
	for _, name := range clusters {
		if a.states[name] == nil {
			a.states[name] = &exchangeState{}
		}
		state, book := a.states[name], a.recorder.current()
		if state.minute == book.now || now.Before(state.retryAt) || a.client.CheckClusterMembership(name) != nil {
			continue
		}
		err := a.exchange(ctx, book, name, state)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			state.minute, state.retryAt = 0, now.Add(retryAfter)
			if !a.failing {
				a.recorder.log.Warn("usage history is kept only in memory until Redis takes it again", "error", err)
			}
			a.failing = true
		}
	}
	a.failing = a.failing && slices.ContainsFunc(slices.Collect(maps.Values(a.states)), func(s *exchangeState) bool { return s.minute == 0 })
}

// slot is a bucket, with the frame that memory has for it, if any, and the number of polls in that of Redis.
type slot struct {
	track
	start  int64
	own    *frame
	stored uint32
}

func (s *slot) polls() uint32 {
	if s.own == nil {
		return 0
	}
	return s.own.polls
}

func (s *slot) end() int64 { return s.start + tiers[s.tier].width }

// slots returns a cluster's buckets that end after a moment.
func (b *History) slots(cluster string, after int64) (slots []*slot) {
	for s := range sources {
		for i, tier := range tiers {
			t := track{cluster, s, i}
			from, to := b.span(tier)
			for start := max(from, tier.start(after)); start < to; start += tier.width {
				slots = append(slots, &slot{track: t, start: start, own: b.frame(t, start)})
			}
		}
	}
	return slots
}

func (a *RedisSync) key(s *slot) string {
	name := fmt.Sprintf("%s:%d:%d", polled[s.source].kind.Resource, tiers[s.tier].width, s.start)
	return a.client.Key(formatVersion, "history:"+url.QueryEscape(s.cluster), name)
}

func (a *RedisSync) exchange(ctx context.Context, book *History, cluster string, state *exchangeState) error {
	slots := book.slots(cluster, min(state.minute, book.now-recent))
	if err := a.count(ctx, slots); err != nil {
		return err
	}
	// Loading comes first, since a Redis that is full still answers reads.
	better := slices.DeleteFunc(slices.Clone(slots), func(s *slot) bool { return s.stored <= s.polls() })
	for batch := range slices.Chunk(better, frameBatch) {
		if err := a.load(ctx, batch); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(slots, func(s *slot) bool { return s.own != nil && s.stored == 0 && s.end() <= state.minute }) {
		// Redis has lost a bucket that it had, so it may have lost older ones.
		state.minute = 0
		return a.exchange(ctx, a.recorder.current(), cluster, state)
	}
	for _, s := range slots {
		if s.polls() > s.stored {
			if err := a.save(ctx, book, s); err != nil {
				return err
			}
		}
	}
	state.minute = book.now
	return nil
}

// read returns the values of the slots' keys up to an offset, or whole with -1. That of a missing key is empty.
func (a *RedisSync) read(ctx context.Context, slots []*slot, last int64) ([]*goredis.StringCmd, error) {
	return redis.WithTimeout(ctx, func(ctx context.Context) ([]*goredis.StringCmd, error) {
		pipe, values := a.client.Pipeline(), make([]*goredis.StringCmd, len(slots))
		for i, s := range slots {
			values[i] = pipe.GetRange(ctx, a.key(s), 0, last)
		}
		_, err := pipe.Exec(ctx)
		return values, err
	})
}

func (a *RedisSync) count(ctx context.Context, slots []*slot) error {
	for batch := range slices.Chunk(slots, countBatch) {
		heads, err := a.read(ctx, batch, pollsSize-1)
		if err != nil {
			return err
		}
		for i, head := range heads {
			if len(head.Val()) == pollsSize {
				batch[i].stored = binary.BigEndian.Uint32([]byte(head.Val()))
			}
		}
	}
	return nil
}

func (a *RedisSync) load(ctx context.Context, slots []*slot) error {
	values, err := a.read(ctx, slots, -1)
	if err != nil {
		return err
	}
	frames := map[*slot]*frame{}
	for i, s := range slots {
		if f, err := decode(s.start, []byte(values[i].Val())); err == nil {
			frames[s] = f
		} else if values[i].Val() != "" {
			a.recorder.log.Warn("a key in Redis is ignored", "key", a.key(s), "error", err)
		}
	}
	a.recorder.edit(func(b *History) {
		for _, s := range slots {
			// The recorder may have added to the bucket since it was compared.
			if f, own := frames[s], b.frame(s.track, s.start); f != nil && (own == nil || f.polls > own.polls) {
				b.put(s.track, f)
				a.loaded = true
			}
		}
	})
	return nil
}

func (a *RedisSync) save(ctx context.Context, book *History, s *slot) error {
	from, _ := book.span(tiers[s.tier])
	_, err := redis.WithTimeout(ctx, func(ctx context.Context) (any, error) {
		return keepBetter.Run(ctx, a.client, []string{a.key(s)}, s.own.polls, s.own.encode(), s.end()-from).Result()
	})
	return err
}

// saveLatest writes what has been recorded since each cluster's last exchange, for as long as a stop can wait.
func (a *RedisSync) saveLatest(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, redis.Timeout)
	defer cancel()
	book := a.recorder.current()
	for cluster := range book.chapters {
		if a.client.CheckClusterMembership(cluster) != nil {
			continue
		}
		for _, s := range book.slots(cluster, book.now-tiers[0].width) {
			if s.own == nil {
				continue
			}
			if err := a.save(ctx, book, s); err != nil {
				a.recorder.log.Warn("the last minute of usage history was not saved", "error", err)
				return
			}
		}
	}
}
