package admission

import (
	"context"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

var errNoStreamMemory = overLimit("the gateway is at its limit of memory for streams: try again later, or select less")

// largeStream is the size above which a new stream, or one increase of an open one, has a lower priority.
const largeStream = 256 << 10

// Stream counts the memory of a subscription or a live query, against its
// caller and against the gateway. It is safe for concurrent use.
type Stream struct {
	account *Account
	// held is what counts against the caller. Of that, request is for the request that opened the stream.
	held    atomic.Int64
	request int64
	// overhead counts only against the gateway, since the caller has a limit on the number of streams.
	overhead int64
	// answered is set once the stream has had a response.
	answered atomic.Bool
}

// OpenStream releases the ticket and returns a Stream in its place, which must be closed.
func (t *Ticket) OpenStream() (*Stream, error) {
	defer t.Release()
	a, c := t.account, t.account.controller
	if !tryAdd(&a.streams, 1, int64(c.limits.Subscriptions)) {
		return nil, overLimit("you are at the limit of %d subscriptions and live queries; end one", c.limits.Subscriptions)
	}
	s, overhead := &Stream{account: a}, min(t.bytes+streamBytes, largeStream)
	if !c.budget.Reserve(overhead, memory.Normal) {
		s.Close()
		return nil, errNoStreamMemory
	}
	s.overhead = overhead
	request := t.bytes + streamBytes - overhead
	if err := s.hold(request); err != nil {
		s.Close()
		return nil, err
	}
	s.request, t.stream = request, s
	return s, nil
}

// Close gives back the stream's own memory. What was counted with [Hold] belongs to a
// shared operation, which gives it back when its last subscriber has left.
func (s *Stream) Close() {
	s.account.streams.Add(-1)
	s.account.controller.budget.Release(s.overhead)
	s.release(s.request)
}

// Hold counts bytes that the stream in ctx retains, or gives them back if negative. It does nothing if ctx has no stream.
func Hold(ctx context.Context, bytes int64) error {
	switch t := FromContext(ctx); {
	case t == nil || t.stream == nil:
	case bytes > 0:
		if live.Delivering(ctx) {
			t.stream.answered.Store(true) // The shared operation may have outlived this stream, and serve others.
		}
		return t.stream.hold(bytes)
	case bytes < 0:
		t.stream.release(-bytes)
	}
	return nil
}

func (s *Stream) hold(bytes int64) error {
	a, c := s.account, s.account.controller
	if !tryAdd(&a.streamBytes, bytes, c.limits.StreamBytes) {
		return overLimit("your streams would hold more than the limit of %d bytes: end some, or select less", c.limits.StreamBytes)
	}
	if !c.budget.Reserve(bytes, s.priority(bytes)) {
		a.streamBytes.Add(-bytes)
		return errNoStreamMemory
	}
	s.held.Add(bytes)
	return nil
}

// priority prefers open streams to new ones, and small ones to large ones.
func (s *Stream) priority(increase int64) memory.Priority {
	switch answered := s.answered.Load(); {
	case answered && increase <= largeStream:
		return memory.High
	case answered || s.held.Load()+increase <= largeStream:
		return memory.Normal
	default:
		return memory.Low
	}
}

func (s *Stream) release(bytes int64) {
	s.held.Add(-bytes)
	s.account.controller.budget.Release(bytes)
	s.account.streamBytes.Add(-bytes)
}

// Counting wraps write so that each response counts while it is written. If there is no memory for one, the stream ends with that error.
func (s *Stream) Counting(write func(*graphql.Response) bool) func(*graphql.Response) bool {
	return func(resp *graphql.Response) bool {
		release, err := s.holdResponse(resp)
		if err != nil {
			write(live.Failure(err))
			return false
		}
		defer release()
		s.answered.Store(true) // Only now, so that a first response has the priority of a new stream.
		return write(resp)
	}
}

// holdResponse counts large data once, however many subscribers it is being written to.
func (s *Stream) holdResponse(resp *graphql.Response) (release func(), _ error) {
	own, data := EnvelopeMemory(resp), int64(len(resp.Data))
	if data <= MaxCopiedBytes {
		own += 2 * data
		if own <= shortMessageBytes {
			return func() {}, nil
		}
		return func() { s.release(own) }, s.hold(own)
	}
	a, key := s.account, &resp.Data[0]
	// The first writer holds the data, and the last one releases it.
	bytes := func() int64 {
		if a.writers[key] > 0 {
			return own
		}
		return own + data
	}
	a.writersMu.Lock()
	defer a.writersMu.Unlock()
	if err := s.hold(bytes()); err != nil {
		return nil, err
	}
	a.writers[key]++
	return func() {
		a.writersMu.Lock()
		defer a.writersMu.Unlock()
		a.writers[key]--
		if a.writers[key] == 0 {
			delete(a.writers, key)
		}
		s.release(bytes())
	}, nil
}
