package live

import (
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// ChangeType says what happened to an object, as the subscriber sees it.
type ChangeType string

// The types of change.
const (
	Added    ChangeType = "ADDED"
	Modified ChangeType = "MODIFIED"
	Deleted  ChangeType = "DELETED"
	// Left means that the object no longer matches, or is no longer seen, but may well exist.
	Left ChangeType = "LEFT"
)

// Payload is one message of a change stream.
type Payload struct {
	// Reset tells the subscriber to drop what it holds.
	Reset bool
	// Synced is false while more of a snapshot is to come.
	Synced bool
	// Changes holds at most one per ID.
	Changes  []Change
	Cursor   string
	Coverage view.Coverage
}

// Change is what happened to one object.
type Change struct {
	Type ChangeType
	ID   string
	// Object is nil where its last state may not be shown.
	Object *view.Object
}

// Request is what a subscription's resolver asked for.
type Request struct {
	// Since is the cursor that the subscriber gave, or empty.
	Since string

	made      bool
	selection listing.Selection
	cursor    listing.Cursor
	// waited is how long [Hub.Prepare] waited for kinds.
	waited time.Duration
	// source is set in place of the selection by [Open].
	source Source[any]
}

// Made reports whether the resolver called [Subscribe] or [Open], and succeeded.
func (r *Request) Made() bool { return r.made }

type (
	requestKey struct{}
	payloadKey struct{}
)

// WithRequest returns a context in which [Subscribe] fills in r.
func WithRequest(ctx context.Context, r *Request) context.Context {
	return context.WithValue(ctx, requestKey{}, r)
}

// Subscribe is the body of the resolver of a list's subscription.
//
// The resolver runs once to say what it asks for, and then once for each
// payload, which is all that its channel holds. That way every payload is
// resolved against a snapshot of its own, and can be shared.
func Subscribe[T any](ctx context.Context, scope scopes.Scope, filter *filters.Filter, paths view.Paths, since *string, wrap func(*Payload) T) (<-chan T, error) {
	out := make(chan T, 1)
	defer close(out)
	if payload, ok := ctx.Value(payloadKey{}).(*Payload); ok {
		out <- wrap(payload)
		return out, nil
	}
	list, err := listing.New(view.FromContext(ctx), listing.Request{Scope: scope, Filter: filter, Paths: paths})
	if err != nil {
		return nil, err
	}
	request := Request{made: true, selection: list.Selection()}
	if since != nil {
		request.cursor, err = listing.ParseCursor(*since)
		if err != nil {
			return nil, err
		}
		request.Since = *since
	}
	*ctx.Value(requestKey{}).(*Request) = request
	return out, nil
}
