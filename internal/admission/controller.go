// Package admission decides whether a request may run now, must wait, or is rejected. It enforces the
// [Limits] on rate, concurrency and memory, for the gateway and for each caller, across all transports.
//
// The gateway has one [Controller], each caller an [Account], and each request a [Ticket]. A ticket holds
// the request's concurrency slots and its memory lease, and travels in the context. A subscription or
// live query exchanges its ticket for a [Stream], and each of its runs is admitted by [BeginRun].
//
// Every rejection is an error with the code LIMIT_EXCEEDED.
package admission

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// callerStreamsDivisor divides the memory limit to give one caller's streams about half of what all streams may hold.
const callerStreamsDivisor = 6

// Controller shares the gateway between callers. It is safe for concurrent use.
type Controller struct {
	limits Limits
	budget *memory.Budget
	// slots has one for each operation that may execute at once, whoever the caller.
	slots *semaphore.Weighted
	// waiting counts the operations that wait for memory.
	waiting atomic.Int64
	// authenticated is false if everyone is the same caller.
	authenticated bool

	mu       sync.Mutex
	accounts map[string]*Account
	swept    time.Time
}

// NewController returns a Controller for the limits, with their defaults filled in.
func NewController(limits Limits, budget *memory.Budget, authenticated bool) *Controller {
	c := &Controller{limits: limits.WithDefaults(authenticated), budget: budget, authenticated: authenticated, accounts: map[string]*Account{}}
	if limits.StreamBytes == 0 && authenticated {
		c.limits.StreamBytes = min(c.limits.StreamBytes, budget.Limit()/callerStreamsDivisor)
	}
	c.slots = semaphore.NewWeighted(int64(c.limits.Operations))
	return c
}

// Limits returns the limits in effect, which must not be changed.
func (c *Controller) Limits() *Limits { return &c.limits }

// Account is what one caller is using. It is safe for concurrent use.
type Account struct {
	controller *Controller
	rate       *rate.Limiter
	// Stream runs have slots of their own, so that a caller's busy streams do not starve their queries.
	requestSlots, runSlots        *semaphore.Weighted
	streams, sockets, streamBytes atomic.Int64
	// refs counts the requests and websockets that have the account open.
	refs atomic.Int64
	// waitingRequests and waitingRuns count those that wait for memory.
	waitingRequests, waitingRuns atomic.Int64
	// owner groups the leases of the caller's requests. It is nil without authentication.
	owner *memory.Owner

	writersMu sync.Mutex
	// writers counts the subscribers to whom each large response is being written, by the first byte of its data.
	writers map[*byte]int
}

// Open returns a user's account, which must be closed. Accounts are by user name, so more tokens do not raise a caller's limits.
func (c *Controller) Open(user string) *Account {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.swept) > time.Minute {
		c.swept = time.Now()
		maps.DeleteFunc(c.accounts, func(_ string, a *Account) bool {
			return a.refs.Load() == 0 && a.rate.Tokens() >= float64(a.rate.Burst())
		})
	}
	a := c.accounts[user]
	if a == nil {
		slots := int64(c.limits.CallerOperations)
		a = &Account{
			controller: c, rate: NewRateLimiter(c.limits.Rate),
			requestSlots: semaphore.NewWeighted(slots), runSlots: semaphore.NewWeighted(slots),
			writers: map[*byte]int{},
		}
		if c.authenticated {
			a.owner = new(memory.Owner)
		}
		c.accounts[user] = a
	}
	a.refs.Add(1)
	return a
}

// Close undoes [Controller.Open].
func (a *Account) Close() { a.refs.Add(-1) }

// tryAdd adds n to a count unless that would exceed the limit.
func tryAdd(count *atomic.Int64, n, limit int64) bool {
	if count.Add(n) > limit && n > 0 {
		count.Add(-n)
		return false
	}
	return true
}

func overLimit(format string, args ...any) error {
	return code.Errorf(code.LimitExceeded, format, args...)
}
