package access

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// verdictTTL is how long a verdict is used, unless a role or binding changes first.
	verdictTTL = 30 * time.Second
	// retryAfter is how long a review that failed is not repeated.
	retryAfter = 2 * time.Second
	// maxVerdicts bounds what is remembered of one cluster.
	maxVerdicts = 200_000
	// maxReviews bounds the reviews under way in one cluster.
	maxReviews = 16
)

// court holds one cluster's verdicts.
type court struct {
	slots    chan struct{}
	timedOut atomic.Pointer[time.Time]

	mu       sync.RWMutex
	verdicts map[claim]*verdict
	// warned is when a failed review was last logged.
	warned time.Time
}

// claim is a question about one caller and one key.
type claim struct {
	caller string
	Question
	cache.Key
}

// verdict is a cluster's answer, or the wait for it. The fields are set before done is closed.
type verdict struct {
	done    chan struct{}
	allowed bool
	err     error
	// given is when the cluster gave it, and expires when to ask again.
	given, expires time.Time
}

func (v *verdict) wait(ctx context.Context) (bool, error) {
	if !v.settled() {
		select {
		case <-v.done:
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return v.allowed, v.err
}

func (v *verdict) settled() bool {
	select {
	case <-v.done:
		return true
	default:
		return false
	}
}

func (v *verdict) usable() bool { return v != nil && (!v.settled() || time.Now().Before(v.expires)) }

// courtOf returns a cluster's court. It goes by the epoch, since a name may pass to another server.
func (g *Gate) courtOf(cluster *cache.Cluster) *court {
	g.mu.RLock()
	c := g.courts[cluster.Position.Epoch]
	g.mu.RUnlock()
	if c != nil {
		return c
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if c = g.courts[cluster.Position.Epoch]; c == nil {
		c = &court{slots: make(chan struct{}, maxReviews), verdicts: map[claim]*verdict{}}
		g.courts[cluster.Position.Epoch] = c
	}
	return c
}

// verdict returns the answer to one question, and has the cluster asked if there is none that is fresh.
func (g *Gate) verdict(caller *Caller, q Question, key cache.Key) *verdict {
	cluster := g.store.Snapshot().Cluster(q.Cluster)
	if cluster == nil {
		gone := &verdict{done: make(chan struct{}), err: errNoAnswer}
		close(gone.done)
		return gone
	}
	c, what := g.courtOf(cluster), claim{caller.key, q, key}
	c.mu.RLock()
	v := c.verdicts[what]
	c.mu.RUnlock()
	if v.usable() {
		return v
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.verdicts[what]
	if previous.usable() {
		return previous
	}
	if len(c.verdicts) >= maxVerdicts {
		clear(c.verdicts)
	}
	v = &verdict{done: make(chan struct{})}
	c.verdicts[what] = v
	go g.decide(c, v, previous, func(ctx context.Context) (bool, error) { return g.review(ctx, cluster, caller, q, key) })
	return v
}

// decide settles v by a review or, failing that, by a previous verdict that is still within its grace.
func (g *Gate) decide(c *court, v, previous *verdict, review func(context.Context) (bool, error)) {
	defer close(v.done)
	asked := time.Now()
	allowed, err := c.hear(review)
	if err == nil {
		v.allowed, v.given, v.expires = allowed, asked, asked.Add(verdictTTL)
		return
	}
	v.expires = time.Now().Add(retryAfter)
	if previous != nil && previous.err == nil && time.Since(previous.given) < g.opts.Grace {
		v.allowed, v.given = previous.allowed, previous.given
	} else {
		v.err = errNoAnswer
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.warned) > time.Minute {
		c.warned = time.Now()
		g.opts.Logger.Warn("a caller's rights cannot be checked", "cause", err)
	}
}

// hear makes a review when its turn comes. After one that timed out the others
// fail at once for a while, lest a silent cluster make each of them wait.
func (c *court) hear(review func(context.Context) (bool, error)) (bool, error) {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	if timedOut := c.timedOut.Load(); timedOut != nil && time.Since(*timedOut) < reviewTimeout {
		return false, context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeout(context.Background(), reviewTimeout)
	defer cancel()
	allowed, err := review(ctx)
	if err != nil && ctx.Err() != nil {
		c.timedOut.Store(new(time.Now()))
	}
	return allowed, err
}

// drop forgets every verdict, those under way too: they may be from before the change.
func (c *court) drop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.verdicts)
}

// sweep forgets the verdicts that are too old even for a grace period.
func (c *court) sweep(grace time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.verdicts, func(_ claim, v *verdict) bool { return !v.usable() && time.Since(v.given) > grace })
}
