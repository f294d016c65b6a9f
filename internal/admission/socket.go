package admission

import (
	"context"
	"io"
	"net/http"

	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// AdmitConnection reserves memory for a long-lived connection, whose caller is not known yet, until release is called.
func (c *Controller) AdmitConnection(r *http.Request) (release func(), err error) {
	bytes := ConnectionMemory(r)
	if !c.budget.Reserve(bytes, memory.Normal) {
		return nil, errNoStreamMemory
	}
	return func() { c.budget.Release(bytes) }, nil
}

// OpenSocket counts a websocket against its user, and keeps their account open, until ctx ends.
func (c *Controller) OpenSocket(ctx context.Context, user string) (*Account, error) {
	a := c.Open(user)
	if !tryAdd(&a.sockets, 1, int64(c.limits.Subscriptions)) {
		a.Close()
		return nil, overLimit("you are at the limit of %d open sockets", c.limits.Subscriptions)
	}
	context.AfterFunc(ctx, func() {
		a.sockets.Add(-1)
		a.Close()
	})
	return a, nil
}

// NewLease returns an empty lease, for [Controller.MessageReader].
func (c *Controller) NewLease() *memory.Lease { return c.budget.NewLease() }

// MessageReader returns a reader of a websocket's message that adds the message's memory to an empty lease, and fails if there is none.
func (c *Controller) MessageReader(ctx context.Context, message io.Reader, lease *memory.Lease) io.Reader {
	var total int64
	return &reservingReader{text: message, reserve: func(bytes int64) error {
		total += bytes
		if total <= shortMessageBytes {
			return nil // Pings and other short messages are part of the connection's memory.
		}
		if err := c.awaitMemory(ctx, lease, bytes, c.requestWait()); err != nil {
			return err
		}
		lease.Settle(total)
		return nil
	}}
}

// ReservePending returns a lease for a request that has been read but has no ticket. It does not wait.
func (c *Controller) ReservePending(bytes int64) (*memory.Lease, error) {
	lease := c.budget.NewLease()
	if !lease.TryGrow(bytes) {
		return nil, errNoMemory
	}
	lease.Settle(bytes)
	return lease, nil
}
