package replication

import (
	"context"
	"crypto/rand"
	_ "embed"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
)

const (
	// The approximate limits of one entry, so that no script blocks other Redis clients for long.
	entryBytes, entryOps = 256 << 10, 1000
	// The limits of the stream. A follower that falls further behind loads the fields again.
	streamBytes, streamEntries = 8 << 20, 2000
	// publishPause is the minimum time between two publications.
	publishPause = 10 * time.Millisecond
)

var (
	//go:embed write.lua
	writeSource string
	writeScript = goredis.NewScript(writeSource)
)

// publisher writes a cluster's commits for as long as its replica holds the lease.
type publisher struct {
	store    *clusterStore
	exporter *cache.Exporter
	// authority goes into the [redis.Origin] of the published data.
	authority string
	// link is that of the head, or empty if all fields must be rewritten.
	link string
	// sizes holds the sizes of the entries in the stream, oldest first, and kept is their sum.
	sizes []int
	kept  int
	// idleLink is the link that the head should have, or nil while a write is in progress.
	idleLink atomic.Pointer[string]
	// err is what run returned. Read it only after that.
	err error
}

// run publishes until ctx ends or a write fails.
func (p *publisher) run(ctx context.Context, writer *cache.Writer) error {
	for {
		c, superseded := writer.Snapshot()
		if c == nil {
			return context.Canceled
		}
		if err := p.publish(ctx, c); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-superseded:
			time.Sleep(publishPause)
		}
	}
}

func (p *publisher) publish(ctx context.Context, c *cache.Cluster) error {
	ops, rewrite, leader := p.exporter.Next(c), p.link == "", leaderUnready
	if len(ops) == 0 {
		return nil
	}
	if c.State == cache.Ready {
		leader = leaderReady
	}
	p.idleLink.Store(nil)
	// Stopping between two entries would leave a half-written snapshot to the next leader.
	ctx = context.WithoutCancel(ctx)
	for len(ops) > 0 {
		n, size := 0, 0
		for ; n < min(len(ops), entryOps) && size < entryBytes; n++ {
			size += len(ops[n].Field) + len(ops[n].Value)
		}
		if err := p.write(ctx, ops[:n], rewrite, leader, c.Identity); err != nil {
			return err
		}
		ops = ops[n:]
	}
	p.idleLink.Store(new(p.link))
	return nil
}

func (p *publisher) write(ctx context.Context, ops []cache.Op, rewrite bool, leader leaderState, identity string) error {
	mode, entry := "rewrite", []byte{}
	if !rewrite {
		mode, entry = "append", cache.EncodeOps(ops)
	}
	p.sizes, p.kept = append(p.sizes, len(entry)), p.kept+len(entry)
	for len(p.sizes) > 1 && (p.kept > streamBytes || len(p.sizes) > streamEntries) {
		p.kept, p.sizes = p.kept-p.sizes[0], p.sizes[1:]
	}
	link := rand.Text()[:16]
	// A new leader has written little yet, so it keeps a few of its predecessor's entries for followers.
	arguments := []any{
		p.store.replicaID, p.link, link, mode, ops[len(ops)-1].Last(), entry, max(len(p.sizes), 16), keepTTL.Milliseconds(),
		string(leader), identity, p.authority,
	}
	for _, op := range ops {
		arguments = append(arguments, op.Field, op.Value)
	}
	_, err := redis.WithTimeout(ctx, func(ctx context.Context) (any, error) {
		return writeScript.Run(ctx, p.store.client, p.store.keys()[:4], arguments...).Result()
	})
	p.link = link
	return err
}

// isFenced reports whether a write was refused because the lease or the head is no longer the writer's.
func isFenced(err error) bool { return goredis.HasErrorPrefix(err, "FENCED") }
