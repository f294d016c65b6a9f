package admission

import (
	"cmp"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Limits bounds what one client may cost. A zero field takes its default.
type Limits struct {
	// RequestBytes bounds a request's body and a websocket message.
	RequestBytes int64
	// QueryTokens bounds the lexical tokens of a document.
	QueryTokens int
	// Depth and Aliases bound one operation, with its fragments expanded.
	Depth, Aliases int
	// Validation bounds the steps that validating a document would take.
	Validation int

	// Work, ResponseBytes and Time bound a query, a mutation, or one run of a stream.
	Work, ResponseBytes int64
	Time                time.Duration

	// Rate is the operations per second that a caller may start, and
	// AuthFailures the invalid tokens per second that an address may send.
	Rate, AuthFailures int
	// Operations bounds the operations that run at once. CallerOperations
	// bounds one caller's requests and, separately, the runs of their streams.
	Operations, CallerOperations int
	// QueueTime is how long an operation waits for a slot, or for memory.
	QueueTime time.Duration
	// Subscriptions bounds a caller's streams and, separately, their websockets.
	Subscriptions int
	// StreamBytes bounds the memory that a caller's streams hold.
	StreamBytes int64
	// SocketOperations bounds the operations running on one websocket.
	SocketOperations int

	// InitTimeout is how long a new websocket may wait before it sends connection_init.
	InitTimeout time.Duration
	// KeepAlive is the time between pings on a stream. The default is half of
	// the timeout of the legacy websocket client.
	KeepAlive time.Duration
	// ClientTimeout is how long a client may take to send a request, to accept
	// a write or to answer a ping before it is dropped.
	ClientTimeout time.Duration
}

const (
	// burstSeconds is how many seconds' worth of a rate may be used at once.
	burstSeconds = 10
	// unlimitedRate is never reached, yet is safe to multiply by burstSeconds.
	unlimitedRate = math.MaxInt32 / burstSeconds
)

// NewRateLimiter returns a limiter for [Limits.Rate] or [Limits.AuthFailures].
func NewRateLimiter(perSecond int) *rate.Limiter {
	perSecond = min(perSecond, unlimitedRate)
	return rate.NewLimiter(rate.Limit(perSecond), perSecond*burstSeconds)
}

// WithDefaults fills in the zero fields. Without authentication everyone is
// the same caller, so the per-caller defaults are higher.
func (l Limits) WithDefaults(authenticated bool) Limits {
	caller := Limits{Rate: 100, CallerOperations: 8, Subscriptions: 500, StreamBytes: 512 << 20}
	if !authenticated {
		caller = Limits{Rate: unlimitedRate, CallerOperations: 32, Subscriptions: 20_000, StreamBytes: math.MaxInt64}
	}
	return Limits{
		RequestBytes:     cmp.Or(l.RequestBytes, 1<<20),
		QueryTokens:      cmp.Or(l.QueryTokens, 15_000),
		Depth:            cmp.Or(l.Depth, 30),
		Aliases:          cmp.Or(l.Aliases, 1000),
		Validation:       cmp.Or(l.Validation, 500_000),
		Work:             cmp.Or(l.Work, view.DefaultBudget),
		ResponseBytes:    cmp.Or(l.ResponseBytes, 64<<20),
		Time:             cmp.Or(l.Time, 30*time.Second),
		Rate:             cmp.Or(l.Rate, caller.Rate),
		AuthFailures:     cmp.Or(l.AuthFailures, 10),
		Operations:       cmp.Or(l.Operations, 64),
		CallerOperations: cmp.Or(l.CallerOperations, caller.CallerOperations),
		QueueTime:        cmp.Or(l.QueueTime, 10*time.Second),
		Subscriptions:    cmp.Or(l.Subscriptions, caller.Subscriptions),
		StreamBytes:      cmp.Or(l.StreamBytes, caller.StreamBytes),
		SocketOperations: cmp.Or(l.SocketOperations, 256),
		InitTimeout:      cmp.Or(l.InitTimeout, 10*time.Second),
		KeepAlive:        cmp.Or(l.KeepAlive, 15*time.Second),
		ClientTimeout:    cmp.Or(l.ClientTimeout, 30*time.Second),
	}
}
