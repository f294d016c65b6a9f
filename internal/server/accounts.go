package server

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// burstSeconds is how many seconds' worth of a rate may be used at once.
const burstSeconds = 10

func newLimiter(perSecond int) *rate.Limiter {
	perSecond = min(perSecond, unlimited)
	return rate.NewLimiter(rate.Limit(perSecond), perSecond*burstSeconds)
}

// accounts shares the gateway between callers. They are told apart by user
// name, so that more tokens buy nobody more room.
type accounts struct {
	limits *Limits
	// running has a place for each operation that may run, whoever's it is.
	running *semaphore.Weighted
	memory  *memory.Budget
	// waiting counts the operations that wait for memory.
	waiting atomic.Int64
	// authenticated is false if everyone is the same caller, who has no others to leave memory for.
	authenticated bool

	mu     sync.Mutex
	byUser map[string]*account
	swept  time.Time
}

// account is what one caller is using.
type account struct {
	all  *accounts
	rate *rate.Limiter
	// Streams queue apart, so that a caller's busy streams do not starve their queries.
	requests, rounds       *semaphore.Weighted
	streams, sockets, held atomic.Int64
	// users counts the requests and sockets that have the account open.
	users atomic.Int64
	// waitingRequests and waitingRuns count those that wait for memory.
	waitingRequests, waitingRuns atomic.Int64
	// owner has the leases of the caller's requests. It is nil without authentication.
	owner *memory.Owner

	writingMu sync.Mutex
	// writing counts the subscribers to whom each large response is being written.
	writing map[*graphql.Response]int
}

func newAccounts(limits *Limits, budget *memory.Budget, authenticated bool) *accounts {
	return &accounts{
		limits: limits, running: semaphore.NewWeighted(int64(limits.Operations)), memory: budget, authenticated: authenticated,
		byUser: map[string]*account{},
	}
}

// open returns a user's account, which must be closed.
func (all *accounts) open(user string) *account {
	all.mu.Lock()
	defer all.mu.Unlock()
	if time.Since(all.swept) > time.Minute {
		all.swept = time.Now()
		maps.DeleteFunc(all.byUser, func(_ string, a *account) bool {
			return a.users.Load() == 0 && a.rate.Tokens() >= float64(a.rate.Burst())
		})
	}
	a := all.byUser[user]
	if a == nil {
		places := int64(all.limits.CallerOperations)
		a = &account{
			all: all, rate: newLimiter(all.limits.Rate), requests: semaphore.NewWeighted(places), rounds: semaphore.NewWeighted(places),
			writing: map[*graphql.Response]int{},
		}
		if all.authenticated {
			a.owner = new(memory.Owner)
		}
		all.byUser[user] = a
	}
	a.users.Add(1)
	return a
}

func (a *account) close() { a.users.Add(-1) }

type accountKey struct{}

func withAccount(ctx context.Context, a *account) context.Context {
	return context.WithValue(ctx, accountKey{}, a)
}

// accountOf returns nil for an operation that came through no transport.
func accountOf(ctx context.Context) *account {
	a, _ := ctx.Value(accountKey{}).(*account)
	return a
}

// take adds n to a count unless that passes the limit. Giving back always succeeds.
func take(count *atomic.Int64, n, limit int64) bool {
	if count.Add(n) > limit && n > 0 {
		count.Add(-n)
		return false
	}
	return true
}

// awaitRound waits until one of the caller's streams may run.
func (a *account) awaitRound(ctx context.Context) (done func(), err error) {
	if err := a.rounds.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := a.all.running.Acquire(ctx, 1); err != nil {
		a.rounds.Release(1)
		return nil, err
	}
	return func() { a.all.running.Release(1); a.rounds.Release(1) }, nil
}

// turn is a request's places. It has one of the caller's from before it is
// read until its answer is written, and one of the gateway's only while it
// computes, so that a slow client keeps nobody else waiting.
// One goroutine uses it at a time.
type turn struct {
	account         *account
	queued, running bool
	// lease has the request's memory. It holds bytes, and more while the operation executes.
	lease *memory.Lease
	bytes int64
}

func (a *account) newTurn() *turn {
	return &turn{account: a, lease: a.all.memory.NewLeaseFor(a.owner)}
}

type turnKey struct{}

// withTurn has parsing, a query or a mutation add its memory to the turn's.
func withTurn(ctx context.Context, t *turn) context.Context {
	return context.WithValue(ctx, turnKey{}, t)
}

// begin counts a request against the caller's rate, reserves the bytes that it
// takes so far, and waits for one of the caller's places.
func (a *account) begin(ctx context.Context, bytes int64) (*turn, *refusal) {
	limits := a.all.limits
	if !a.rate.Allow() {
		return nil, refusef(http.StatusTooManyRequests, "you are over the limit of %d operations a second", limits.Rate)
	}
	t := a.newTurn()
	if refused := t.reserve(ctx, bytes); refused != nil {
		return nil, refused
	}
	if t.queued = await(ctx, a.requests, limits.QueueTime); !t.queued {
		t.end()
		return nil, refusef(http.StatusTooManyRequests, "you are at the limit of %d operations at once", limits.CallerOperations)
	}
	return t, nil
}

// run waits for one of the gateway's places.
func (t *turn) run(ctx context.Context) *refusal {
	all := t.account.all
	if t.running = await(ctx, all.running, all.limits.QueueTime); !t.running {
		return refusef(http.StatusTooManyRequests, "the gateway is at its limit of %d operations at once", all.limits.Operations)
	}
	return nil
}

// rest gives back the gateway's place.
func (t *turn) rest() {
	if t.running {
		t.running = false
		t.account.all.running.Release(1)
	}
}

// end gives back whatever is still held.
func (t *turn) end() {
	t.lease.Release()
	if t.rest(); t.queued {
		t.queued = false
		t.account.requests.Release(1)
	}
}

func await(ctx context.Context, places *semaphore.Weighted, patience time.Duration) bool {
	if places.TryAcquire(1) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return places.Acquire(ctx, 1) == nil
}
