package admission

import (
	"context"
	"io"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"golang.org/x/sync/semaphore"

	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// Ticket holds an admitted request's slots and memory. It has one of the caller's slots from before the
// request is read until its response is written, but one of the gateway's only while it executes, so that
// a slow client delays no other caller. One goroutine uses it at a time.
type Ticket struct {
	account                       *Account
	hasCallerSlot, hasGatewaySlot bool
	// lease holds bytes, and more while the operation executes.
	lease *memory.Lease
	bytes int64
	// stream is set by [Ticket.OpenStream].
	stream *Stream
}

type ticketKey struct{}

// NewContext returns a context whose operation is charged to t.
func NewContext(ctx context.Context, t *Ticket) context.Context {
	return context.WithValue(ctx, ticketKey{}, t)
}

// FromContext returns the request's ticket, or nil for an operation that came through no transport.
func FromContext(ctx context.Context) *Ticket {
	t, _ := ctx.Value(ticketKey{}).(*Ticket)
	return t
}

// NewTicket returns a ticket that holds nothing and has passed no check. Transports use [Account.Admit].
func (a *Account) NewTicket() *Ticket {
	return &Ticket{account: a, lease: a.controller.budget.NewLeaseFor(a.owner)}
}

// Admit counts a request against the caller's rate, reserves the bytes that it takes so far,
// and waits for one of the caller's slots. The ticket must be released.
func (a *Account) Admit(ctx context.Context, bytes int64) (*Ticket, error) {
	limits := &a.controller.limits
	if !a.rate.Allow() {
		return nil, overLimit("you are over the limit of %d operations a second", limits.Rate)
	}
	t := a.NewTicket()
	if err := t.Reserve(ctx, bytes); err != nil {
		return nil, err
	}
	t.hasCallerSlot = acquireWithin(ctx, a.requestSlots, limits.QueueTime)
	if !t.hasCallerSlot {
		t.Release()
		return nil, overLimit("you are at the limit of %d operations at once", limits.CallerOperations)
	}
	return t, nil
}

// AcquireSlot waits for one of the gateway's slots. Call it once the request has been read, and before it is parsed.
func (t *Ticket) AcquireSlot(ctx context.Context) error {
	c := t.account.controller
	t.hasGatewaySlot = acquireWithin(ctx, c.slots, c.limits.QueueTime)
	if !t.hasGatewaySlot {
		return overLimit("the gateway is at its limit of %d operations at once", c.limits.Operations)
	}
	return nil
}

// ReleaseSlot gives back the gateway's slot, if the ticket has one.
func (t *Ticket) ReleaseSlot() {
	if t.hasGatewaySlot {
		t.hasGatewaySlot = false
		t.account.controller.slots.Release(1)
	}
}

// Reserve waits for more memory, which the request keeps until it is released.
func (t *Ticket) Reserve(ctx context.Context, bytes int64) error {
	err := t.grow(ctx, bytes)
	if err == nil {
		t.bytes += bytes
	}
	// The client may be slow to send the rest, and an unsettled lease would keep others waiting.
	t.lease.Settle(t.bytes)
	return err
}

// TryReserve is [Ticket.Reserve] without waiting. It reports whether the memory was free.
func (t *Ticket) TryReserve(bytes int64) bool {
	if !t.lease.TryGrow(bytes) {
		return false
	}
	t.bytes += bytes
	t.lease.Settle(t.bytes)
	return true
}

// Reader returns a reader of a JSON body that reserves memory for what it reads, and fails if there is none.
func (t *Ticket) Reader(ctx context.Context, body io.Reader) io.Reader {
	return &reservingReader{text: body, reserve: func(bytes int64) error { return t.Reserve(ctx, bytes) }}
}

// Executed gives back the gateway's slot, and all memory but that of the request and its response, which may be nil.
func (t *Ticket) Executed(resp *graphql.Response) {
	t.ReleaseSlot()
	if t.hasCallerSlot && resp != nil {
		t.bytes += int64(cap(resp.Data)) + EnvelopeMemory(resp)
		t.lease.Settle(t.bytes)
	}
}

// Release gives back whatever the ticket still holds. It may be called more than once.
func (t *Ticket) Release() {
	t.lease.Release()
	t.ReleaseSlot()
	if t.hasCallerSlot {
		t.hasCallerSlot = false
		t.account.requestSlots.Release(1)
	}
}

func acquireWithin(ctx context.Context, slots *semaphore.Weighted, timeout time.Duration) bool {
	if slots.TryAcquire(1) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return slots.Acquire(ctx, 1) == nil
}
