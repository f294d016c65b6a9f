package access

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	// maxVerdicts bounds what is remembered of one cluster.
	maxVerdicts = 200_000
	// maxReviews bounds the reviews under way in one cluster. One user gets
	// half of them, so that nobody waits behind another's long queue.
	maxReviews = 16
	// maxWaiting bounds one user's queue, over all clusters.
	maxWaiting = maxQuestions
)

var errTooManyWaiting = code.Errorf(code.LimitExceeded, "more than %d of your access reviews are waiting", maxWaiting)

// court holds one cluster's verdicts.
type court struct {
	slots chan struct{}
	// When a review last timed out, last outlasted a caller's patience, and last had its failure logged.
	timedOut, overdue, warned lastTime
	// fetchWarned is when a fetch last had its failure logged.
	fetchWarned lastTime
	// unanswered is when a review last got no answer, unless one has since.
	unanswered lastTime

	mu sync.RWMutex
	// dockets is by the caller's key, and size counts their verdicts.
	dockets map[string]*docket
	size    int
}

// docket is one caller's part of a court, whose lock guards it.
type docket struct {
	verdicts map[asked]*verdict
}

// queues holds the reviews that are waiting or under way, by user. One user
// may be many callers, since each of their tokens can have extras of its own.
type queues struct {
	mu     sync.Mutex
	byUser map[string]*queue
}

type queue struct {
	waiting int
	slots   map[*court]chan struct{}
}

// enter returns the user's share of a court's slots, or nil if their queue is full.
func (qs *queues) enter(user string, c *court) (slots chan struct{}, leave func()) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byUser[user]
	if q == nil {
		q = &queue{slots: map[*court]chan struct{}{}}
		qs.byUser[user] = q
	}
	if q.waiting >= maxWaiting {
		return nil, nil
	}
	if q.waiting++; q.slots[c] == nil {
		q.slots[c] = make(chan struct{}, maxReviews/2)
	}
	return q.slots[c], func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		if q.waiting--; q.waiting == 0 {
			delete(qs.byUser, user)
		}
	}
}

// lastTime is when something last happened. The zero value is never.
type lastTime struct{ at atomic.Pointer[time.Time] }

func (l *lastTime) note() { l.at.Store(new(time.Now())) }

func (l *lastTime) within(d time.Duration) bool {
	at := l.at.Load()
	return at != nil && time.Since(*at) < d
}

// noteOutcome notes whether the cluster answered a review.
func (c *court) noteOutcome(err error) {
	if answered(err) {
		c.unanswered.at.Store(nil)
	} else {
		c.unanswered.note()
	}
}

// down reports whether neither the cache nor the latest review has reached the
// cluster. Reviews still go to it, but nobody waits for them.
func (c *court) down(cluster *cache.Cluster) bool {
	return away(cluster) && c.unanswered.within(verdictTTL)
}

// courtOf returns a cluster's court. It goes by the incarnation, since a name may pass to another server.
func (g *Gate) courtOf(cluster *cache.Cluster) *court {
	g.mu.RLock()
	c := g.courts[cluster.Incarnation]
	g.mu.RUnlock()
	if c != nil {
		return c
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if c = g.courts[cluster.Incarnation]; c == nil {
		c = &court{slots: make(chan struct{}, maxReviews), dockets: map[string]*docket{}}
		g.courts[cluster.Incarnation] = c
	}
	return c
}

// find returns a caller's verdict. If there is none that is usable, it has
// decide settle a new one in the background; previous is the old one, or nil.
func (c *court) find(caller *Caller, what asked, decide func(slots chan struct{}, v, previous *verdict)) (v *verdict) {
	c.mu.RLock()
	if d := c.dockets[caller.key]; d != nil {
		v = d.verdicts[what]
	}
	c.mu.RUnlock()
	if v.usable() {
		return v
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	d := c.dockets[caller.key]
	if d == nil {
		d = &docket{verdicts: map[asked]*verdict{}}
		c.dockets[caller.key] = d
	}
	previous := d.verdicts[what]
	if previous.usable() {
		return previous
	}
	slots, leave := caller.gate.queues.enter(caller.User, c)
	if slots == nil {
		return failedVerdict(errTooManyWaiting)
	}
	if previous == nil {
		c.makeRoom()
		c.size++
	}
	v = newVerdict()
	d.verdicts[what] = v
	go func() {
		defer leave()
		decide(slots, v, previous)
	}()
	return v
}

// makeRoom has a full court forget the caller who takes up most of it.
func (c *court) makeRoom() {
	if c.size < maxVerdicts {
		return
	}
	var largest *docket
	for _, d := range c.dockets {
		if largest == nil || len(d.verdicts) > len(largest.verdicts) {
			largest = d
		}
	}
	c.size -= len(largest.verdicts)
	largest.verdicts = map[asked]*verdict{}
}

// hear makes a review when its turn comes. After one that timed out the others
// fail at once for a while, lest a silent cluster make each of them wait.
func (c *court) hear(slots chan struct{}, review func(context.Context) (bool, error)) (bool, error) {
	slots <- struct{}{}
	c.slots <- struct{}{}
	defer func() { <-c.slots; <-slots }()
	if c.timedOut.within(reviewTimeout) {
		return false, context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeout(context.Background(), reviewTimeout)
	defer cancel()
	allowed, err := review(ctx)
	c.noteOutcome(err)
	if err != nil && ctx.Err() != nil {
		c.timedOut.note()
	}
	return allowed, err
}

// drop forgets the verdicts that a change bears on, those under way too: they may be from before it.
func (c *court) drop(changed reach) {
	c.forget(func(what asked, _ *verdict) bool { return changed[""] || changed[what.scope()] })
}

// sweep forgets the verdicts that are too old even for a grace period.
func (c *court) sweep(grace time.Duration) {
	c.forget(func(_ asked, v *verdict) bool { return !v.usable() && v.standIn(grace) == nil })
}

func (c *court) forget(which func(asked, *verdict) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size = 0
	maps.DeleteFunc(c.dockets, func(_ string, d *docket) bool {
		maps.DeleteFunc(d.verdicts, which)
		c.size += len(d.verdicts)
		return len(d.verdicts) == 0
	})
}
