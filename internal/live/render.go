package live

import (
	"cmp"
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
)

const (
	// maxPayloadChanges is the most changes in one payload.
	maxPayloadChanges = 500
	// payloadBytes is the size that payloads are filled to. Only one that holds
	// a single object is sent with more than twice that.
	payloadBytes = 1 << 20
)

// listState is a list's state at one snapshot, without its objects.
type listState struct {
	snapshot *cache.Snapshot
	cursor   listing.Cursor
	coverage view.Coverage
}

// frame is a payload as it is sent.
type frame struct {
	response *graphql.Response
	// final frames end the stream.
	final bool
}

func failedFrame(err error) frame { return frame{response: Failure(err), final: true} }

// render resolves the operation's selection over a payload with these changes.
func (op Operation) render(ctx context.Context, v *view.View, payload Payload, deltas []delta) frame {
	payload.Changes = make([]Change, len(deltas))
	for i, d := range deltas {
		payload.Changes[i] = Change{Type: d.change, ID: d.ref.ID(), Object: v.Recall(d.ref, d.record)}
	}
	response := op.Execute(context.WithValue(view.NewContext(ctx, v), payloadKey{}, &payload))
	// Without its data the payload's changes are lost, so the stream cannot go on.
	return frame{response: response, final: len(response.Data) == 0 || string(response.Data) == "null"}
}

// renderAt renders one of the payloads that lead to a state. Only the last has
// its cursor: a subscriber who resumes from halfway has to start over.
func (op Operation) renderAt(ctx context.Context, at listState, payload Payload, deltas []delta, last bool) frame {
	payload.Coverage, payload.Cursor = at.coverage, listing.Cursor{}.String()
	if last {
		payload.Cursor = at.cursor.String()
	}
	return op.render(ctx, op.newView(ctx, at.snapshot), payload, deltas)
}

// weightOf returns the part of a full payload that a response takes. A payload is
// full at payloadBytes, or at half of the work that its view allows.
func weightOf(response *graphql.Response, v *view.View) float32 {
	spent, budget := v.Work()
	return max(float32(sizeOf(response))/payloadBytes, 2*float32(spent)/float32(budget))
}

// payloads divides the changes that lead to a state into payloads, and renders one at a time.
type payloads struct {
	op Operation
	at listState
	// reset is set if the changes are a snapshot.
	reset bool
	// delta returns each of the count changes. No payload spans the index boundary.
	count, boundary int
	delta           func(i int) delta

	sent int
	// limit, unless zero, is the most changes in the next payload. It is set once the weights have proved too low.
	limit int
}

// next renders the next payload, and reports whether more follow.
func (p *payloads) next(ctx context.Context) (_ frame, more bool) {
	for {
		deltas := p.take()
		last := p.sent+len(deltas) == p.count
		rendered := p.op.renderAt(ctx, p.at, Payload{Reset: p.reset && p.sent == 0, Synced: last || !p.reset}, deltas, last)
		size := sizeOf(rendered.response)
		fitting := max(1, len(deltas)*payloadBytes/max(size, 1))
		switch divisible := len(deltas) > 1 && ctx.Err() == nil; {
		case divisible && rendered.final:
			// It may be over a limit that fewer changes are not, such as a low one on the size of a response.
			p.limit = max(1, len(deltas)/4)
		case divisible && size > 2*payloadBytes:
			p.limit = fitting
		default:
			p.sent += len(deltas)
			p.limit = min(2*p.limit, fitting, maxPayloadChanges)
			return rendered, !last && !rendered.final
		}
	}
}

// take returns the changes that fill the next payload, which is at least one if any remain.
func (p *payloads) take() []delta {
	end := min(p.count, p.sent+cmp.Or(p.limit, maxPayloadChanges))
	if p.sent < p.boundary {
		end = min(end, p.boundary)
	}
	deltas := make([]delta, 0, end-p.sent)
	var weight float32
	for i := p.sent; i < end; i++ {
		d := p.delta(i)
		weight += d.weight
		if weight > 1 && len(deltas) > 0 {
			break
		}
		deltas = append(deltas, d)
	}
	return deltas
}
