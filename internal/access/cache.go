package access

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	// maxDecisions bounds one cluster's cache.
	maxDecisions = 200_000
	// maxReviews bounds the reviews in flight to one cluster. One user
	// gets half of them, so that nobody waits behind another's long queue.
	maxReviews = 16
	// maxWaiting bounds one user's pending reviews, over all clusters.
	maxWaiting = maxQuestions
)

var errTooManyWaiting = code.Errorf(code.LimitExceeded, "more than %d of your access reviews are waiting", maxWaiting)

// decisionCache holds one cluster's reviews, pending and complete, and tracks whether the cluster responds to them.
type decisionCache struct {
	// inFlight is a semaphore.
	inFlight chan struct{}
	// When a review last timed out, and when one last took longer than [FallbackDelay].
	timedOut, slow lastTime
	// unanswered is when a review last got no response, unless one has since.
	unanswered lastTime
	// When the failure of a review, and of a fetch, was last logged.
	reviewLogged, fetchLogged lastTime

	mu sync.RWMutex
	// byCaller is by [Caller.Key], and size counts its reviews.
	byCaller map[string]map[request]*review
	size     int
}

func newDecisionCache() *decisionCache {
	return &decisionCache{inFlight: make(chan struct{}, maxReviews), byCaller: map[string]map[request]*review{}}
}

// getOrStart returns the caller's review of a request. If none is usable, it adds a pending one and calls run in a
// new goroutine to complete it. Run gets the user's semaphore for this cluster, and the expired review or nil.
func (c *decisionCache) getOrStart(caller *Caller, what request, run func(userLimit chan struct{}, pending, previous *review)) *review {
	c.mu.RLock()
	cached := c.byCaller[caller.key][what]
	c.mu.RUnlock()
	if cached.usable() {
		return cached
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.byCaller[caller.key][what]
	if previous.usable() {
		return previous
	}
	userLimit, leave := caller.authorizer.queues.enter(caller.User, c)
	if userLimit == nil {
		return denied(errTooManyWaiting)
	}
	if previous == nil {
		c.evictIfFull()
		c.size++
	}
	if c.byCaller[caller.key] == nil {
		c.byCaller[caller.key] = map[request]*review{}
	}
	pending := &review{done: make(chan struct{})}
	c.byCaller[caller.key][what] = pending
	go func() {
		defer leave()
		run(userLimit, pending, previous)
	}()
	return pending
}

// evictIfFull evicts the caller who has the most entries.
func (c *decisionCache) evictIfFull() {
	if c.size < maxDecisions {
		return
	}
	var largest string
	for key, reviews := range c.byCaller {
		if len(reviews) > len(c.byCaller[largest]) {
			largest = key
		}
	}
	c.size -= len(c.byCaller[largest])
	delete(c.byCaller, largest)
}

// remove deletes the reviews that match, pending ones too.
func (c *decisionCache) remove(matches func(request, *review) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size = 0
	maps.DeleteFunc(c.byCaller, func(_ string, reviews map[request]*review) bool {
		maps.DeleteFunc(reviews, matches)
		c.size += len(reviews)
		return len(reviews) == 0
	})
}

// send calls review within the user's and the cluster's concurrency limits. After a timeout it
// fails at once for a while, so that an unresponsive cluster does not make each review wait.
func (c *decisionCache) send(userLimit chan struct{}, review func(context.Context) (bool, error)) (bool, error) {
	userLimit <- struct{}{}
	c.inFlight <- struct{}{}
	defer func() { <-c.inFlight; <-userLimit }()
	if c.timedOut.within(ReviewTimeout) {
		return false, context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeout(context.Background(), ReviewTimeout)
	defer cancel()
	allowed, err := review(ctx)
	c.recordOutcome(err)
	if err != nil && ctx.Err() != nil {
		c.timedOut.record()
	}
	return allowed, err
}

// recordOutcome records whether the API server responded to a review, even if with an error.
func (c *decisionCache) recordOutcome(err error) {
	if err == nil || errors.Is(err, errEvaluation) || errors.As(err, new(apierrors.APIStatus)) {
		c.unanswered.at.Store(nil)
	} else {
		c.unanswered.record()
	}
}

// down reports whether neither the watches nor the latest review have reached the
// cluster. Reviews are still sent to it, but nobody waits for them.
func (c *decisionCache) down(cluster *cache.Cluster) bool {
	return disconnected(cluster) && c.unanswered.within(decisionTTL)
}

// disconnected reports whether a cluster's watches are not current. It may still respond
// to reviews: it may be catching up, or only another replica may be unable to reach it.
func disconnected(cluster *cache.Cluster) bool {
	return cluster.State == cache.Stale || cluster.State == cache.Unreachable
}

// reviewQueues limits pending reviews by user. One user may be many
// callers, since each of their tokens can have extras of its own.
type reviewQueues struct {
	mu     sync.Mutex
	byUser map[string]*reviewQueue
}

type reviewQueue struct {
	pending int
	// limits holds the user's semaphore for each cluster.
	limits map[*decisionCache]chan struct{}
}

// enter counts a pending review, and returns the user's semaphore for a cluster, or nil if their queue is full.
func (qs *reviewQueues) enter(user string, c *decisionCache) (limit chan struct{}, leave func()) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byUser[user]
	if q == nil {
		q = &reviewQueue{limits: map[*decisionCache]chan struct{}{}}
		qs.byUser[user] = q
	}
	if q.pending >= maxWaiting {
		return nil, nil
	}
	q.pending++
	if q.limits[c] == nil {
		q.limits[c] = make(chan struct{}, maxReviews/2)
	}
	return q.limits[c], func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.pending--
		if q.pending == 0 {
			delete(qs.byUser, user)
		}
	}
}

// lastTime is when something last happened. The zero value is never.
type lastTime struct{ at atomic.Pointer[time.Time] }

func (l *lastTime) record() { l.at.Store(new(time.Now())) }

func (l *lastTime) within(d time.Duration) bool {
	at := l.at.Load()
	return at != nil && time.Since(*at) < d
}
