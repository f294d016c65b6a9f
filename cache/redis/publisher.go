package redis

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// An entry holds about this much, so that no script keeps Redis from its other clients for long.
	entryBytes, entryOps = 256 << 10, 1000
	// The stream keeps this much. A follower that is further behind loads the fields again.
	streamBytes, streamEntries = 8 << 20, 2000
	// publishPause is the least time between two rounds of publishing.
	publishPause = 10 * time.Millisecond
)

// publisher writes a cluster's commits for as long as its replica holds the lease.
type publisher struct {
	slot     *slot
	exporter *cache.Exporter
	// authority is that of the [origin] of what is published.
	authority string
	// link is the head's, or empty if all fields are to be written anew.
	link string
	// sizes are those of the entries that the stream keeps, oldest first.
	sizes []int
	kept  int
	// resting is the link that the head should have, or nil while a write is under way.
	resting atomic.Pointer[string]
	// err is what run returned. Read it only after that.
	err error
}

// run returns why it could not go on.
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
	ops, anew, live := p.exporter.Next(c), p.link == "", liveUnready
	if len(ops) == 0 {
		return nil
	}
	if c.State == cache.Ready {
		live = liveReady
	}
	p.resting.Store(nil)
	// Ending between two entries would leave a half-written snapshot to the next holder.
	ctx = context.WithoutCancel(ctx)
	for len(ops) > 0 {
		n, size := 0, 0
		for ; n < min(len(ops), entryOps) && size < entryBytes; n++ {
			size += len(ops[n].Field) + len(ops[n].Value)
		}
		if err := p.write(ctx, ops[:n], anew, live, c.Identity); err != nil {
			return err
		}
		ops = ops[n:]
	}
	p.resting.Store(new(p.link))
	return nil
}

func (p *publisher) write(ctx context.Context, ops []cache.Op, anew bool, live liveness, identity string) error {
	mode, entry := "anew", []byte{}
	if !anew {
		mode, entry = "append", cache.EncodeOps(ops)
	}
	p.sizes, p.kept = append(p.sizes, len(entry)), p.kept+len(entry)
	for len(p.sizes) > 1 && (p.kept > streamBytes || len(p.sizes) > streamEntries) {
		p.kept, p.sizes = p.kept-p.sizes[0], p.sizes[1:]
	}
	link := rand.Text()[:16]
	// A new holder has written little yet, and leaves followers a few of its predecessor's entries.
	arguments := []any{
		p.slot.replica, p.link, link, mode, ops[len(ops)-1].Last(), entry, max(len(p.sizes), 16), keepTTL.Milliseconds(),
		string(live), identity, p.authority,
	}
	for _, op := range ops {
		arguments = append(arguments, op.Field, op.Value)
	}
	_, err := WithTimeout(ctx, func(ctx context.Context) (any, error) {
		return writeScript.Run(ctx, p.slot.client, p.slot.keys()[:4], arguments...).Result()
	})
	p.link = link
	return err
}

// isFenced reports whether a write was refused because the lease or the head is no longer the writer's.
func isFenced(err error) bool { return goredis.HasErrorPrefix(err, "FENCED") }
