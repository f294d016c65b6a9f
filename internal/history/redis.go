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
	// retryAfter is the delay after a cluster has failed to sync.
	retryAfter = 5 * time.Second
	// recentSeconds is how far back a routine sync compares.
	recentSeconds = 15 * 60
	// One round trip carries this many poll counts, or whole buckets of up to 880 kB each.
	countBatch, bucketBatch = 512, 8
)

// saveIfMorePolls stores a bucket unless the stored one has at least as many polls. So any replica may
// write any bucket at any time, and one that saw only part of the interval overwrites nothing.
var saveIfMorePolls = goredis.NewScript(`
local head = redis.call('GETRANGE', KEYS[1], 0, 3)
if #head == 4 and struct.unpack('>I4', head) >= tonumber(ARGV[1]) then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
return 1`)

// RedisSync keeps a recorder's history in Redis. Every minute it compares the two,
// and copies each bucket from the side that has more polls in it.
type RedisSync struct {
	recorder *Recorder
	client   *redis.Client
	states   map[string]*syncState
	failing  bool
	// loaded is set while the recorder may hold buckets that came from Redis.
	loaded bool
}

// syncState is the progress of one cluster.
type syncState struct {
	// minute is when it last synced, or zero if all of its buckets must be compared.
	minute  int64
	retryAt time.Time
}

// NewRedisSync returns a RedisSync. It does not contact Redis.
func NewRedisSync(recorder *Recorder, client *redis.Client) *RedisSync {
	return &RedisSync{recorder: recorder, client: client, states: map[string]*syncState{}}
}

// Run syncs until ctx ends, and then saves the current buckets.
func (s *RedisSync) Run(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		s.syncDue(ctx, time.Now())
		select {
		case <-ticker.C:
		case <-ctx.Done():
			s.saveLatest(context.WithoutCancel(ctx))
			return
		}
	}
}

func (s *RedisSync) syncDue(ctx context.Context, now time.Time) {
	if s.loaded && errors.Is(s.client.CheckMembership(), redis.ErrOtherFleet) {
		// Buckets that were loaded from the other fleet cannot be told apart from this gateway's own.
		s.recorder.edit((*History).clear)
		s.loaded, s.states = false, map[string]*syncState{}
	}
	clusters := s.recorder.clusterNames()
	maps.DeleteFunc(s.states, func(name string, _ *syncState) bool { return !slices.Contains(clusters, name) })
	for _, name := range clusters {
		if s.states[name] == nil {
			s.states[name] = &syncState{}
		}
		state, history := s.states[name], s.recorder.current()
		if state.minute == history.now || now.Before(state.retryAt) || s.client.CheckClusterMembership(name) != nil {
			continue
		}
		err := s.syncCluster(ctx, history, name, state)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			state.minute, state.retryAt = 0, now.Add(retryAfter)
			if !s.failing {
				s.recorder.log.Warn("usage history is kept only in memory until Redis is available again", "error", err)
			}
			s.failing = true
		}
	}
	s.failing = s.failing && slices.ContainsFunc(slices.Collect(maps.Values(s.states)), func(state *syncState) bool { return state.minute == 0 })
}

// bucketRef is one interval of a partition, with the bucket in memory, if any, and the poll count of the one in Redis.
type bucketRef struct {
	partition
	start       int64
	local       *bucket
	remotePolls uint32
}

func (ref *bucketRef) localPolls() uint32 {
	if ref.local == nil {
		return 0
	}
	return ref.local.polls
}

func (ref *bucketRef) end() int64 { return ref.start + tiers[ref.tier].width }

// bucketRefs returns the intervals of a cluster that end after a time.
func (h *History) bucketRefs(cluster string, after int64) (refs []*bucketRef) {
	for src := range sources {
		for i, tier := range tiers {
			t := partition{cluster, src, i}
			from, to := h.span(tier)
			for start := max(from, tier.start(after)); start < to; start += tier.width {
				refs = append(refs, &bucketRef{partition: t, start: start, local: h.bucket(t, start)})
			}
		}
	}
	return refs
}

func (s *RedisSync) key(ref *bucketRef) string {
	name := fmt.Sprintf("%s:%d:%d", polled[ref.source].kind.Resource, tiers[ref.tier].width, ref.start)
	return s.client.Key(formatVersion, "history:"+url.QueryEscape(ref.cluster), name)
}

func (s *RedisSync) syncCluster(ctx context.Context, history *History, cluster string, state *syncState) error {
	refs := history.bucketRefs(cluster, min(state.minute, history.now-recentSeconds))
	if err := s.readPollCounts(ctx, refs); err != nil {
		return err
	}
	// Load before saving, because a Redis that is out of memory still answers reads.
	incoming := slices.DeleteFunc(slices.Clone(refs), func(ref *bucketRef) bool { return ref.remotePolls <= ref.localPolls() })
	for batch := range slices.Chunk(incoming, bucketBatch) {
		if err := s.load(ctx, batch); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(refs, func(ref *bucketRef) bool {
		return ref.local != nil && ref.remotePolls == 0 && ref.end() <= state.minute
	}) {
		// Redis has lost a bucket that it had, so it may have lost older ones.
		state.minute = 0
		return s.syncCluster(ctx, s.recorder.current(), cluster, state)
	}
	for _, ref := range refs {
		if ref.localPolls() > ref.remotePolls {
			if err := s.save(ctx, history, ref); err != nil {
				return err
			}
		}
	}
	state.minute = history.now
	return nil
}

// read returns the stored values up to the offset last, or whole for -1. A missing key gives an empty value.
func (s *RedisSync) read(ctx context.Context, refs []*bucketRef, last int64) ([]*goredis.StringCmd, error) {
	return redis.WithTimeout(ctx, func(ctx context.Context) ([]*goredis.StringCmd, error) {
		pipe, values := s.client.Pipeline(), make([]*goredis.StringCmd, len(refs))
		for i, ref := range refs {
			values[i] = pipe.GetRange(ctx, s.key(ref), 0, last)
		}
		_, err := pipe.Exec(ctx)
		return values, err
	})
}

func (s *RedisSync) readPollCounts(ctx context.Context, refs []*bucketRef) error {
	for batch := range slices.Chunk(refs, countBatch) {
		heads, err := s.read(ctx, batch, pollsSize-1)
		if err != nil {
			return err
		}
		for i, head := range heads {
			if len(head.Val()) == pollsSize {
				batch[i].remotePolls = binary.BigEndian.Uint32([]byte(head.Val()))
			}
		}
	}
	return nil
}

func (s *RedisSync) load(ctx context.Context, refs []*bucketRef) error {
	values, err := s.read(ctx, refs, -1)
	if err != nil {
		return err
	}
	buckets := map[*bucketRef]*bucket{}
	for i, ref := range refs {
		if b, err := decode(ref.start, []byte(values[i].Val())); err == nil {
			buckets[ref] = b
		} else if values[i].Val() != "" {
			s.recorder.log.Warn("ignoring a corrupt key in Redis", "key", s.key(ref), "error", err)
		}
	}
	s.recorder.edit(func(h *History) {
		for _, ref := range refs {
			// The recorder may have added to the bucket since it was compared.
			if b, local := buckets[ref], h.bucket(ref.partition, ref.start); b != nil && (local == nil || b.polls > local.polls) {
				h.put(ref.partition, b)
				s.loaded = true
			}
		}
	})
	return nil
}

func (s *RedisSync) save(ctx context.Context, history *History, ref *bucketRef) error {
	from, _ := history.span(tiers[ref.tier])
	_, err := redis.WithTimeout(ctx, func(ctx context.Context) (any, error) {
		return saveIfMorePolls.Run(ctx, s.client, []string{s.key(ref)}, ref.local.polls, ref.local.encode(), ref.end()-from).Result()
	})
	return err
}

// saveLatest writes the latest buckets of each cluster. It gives up after one timeout, so as not to delay shutdown.
func (s *RedisSync) saveLatest(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, redis.Timeout)
	defer cancel()
	history := s.recorder.current()
	for cluster := range history.clusters {
		if s.client.CheckClusterMembership(cluster) != nil {
			continue
		}
		for _, ref := range history.bucketRefs(cluster, history.now-tiers[0].width) {
			if ref.local == nil {
				continue
			}
			if err := s.save(ctx, history, ref); err != nil {
				s.recorder.log.Warn("the last minute of usage history was not saved", "error", err)
				return
			}
		}
	}
}
