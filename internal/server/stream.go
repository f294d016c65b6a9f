package server

import (
	"context"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

var errNoStreamMemory = view.OverLimit("the gateway is at its limit of memory for streams: try again later, or select less")

// largeStream is the size above which a new stream, or one step of an open one, is refused sooner.
const largeStream = 256 << 10

// stream counts the memory of a subscription or a live query, against its
// caller and against the gateway. It is safe for concurrent use.
type stream struct {
	account *account
	// held is what counts against the caller. Of that, request is for the request that opened it.
	held    atomic.Int64
	request int64
	// overhead counts only against the gateway, since the caller has a limit on the number of streams.
	overhead int64
	// answered is set once it has had a response.
	answered atomic.Bool
}

// openStream ends the turn of a request that starts a stream, whose runs take turns of their own.
func (t *turn) openStream() (*stream, error) {
	defer t.end()
	a := t.account
	if limit := a.all.limits.Subscriptions; !take(&a.streams, 1, int64(limit)) {
		return nil, view.OverLimit("you are at the limit of %d subscriptions and live queries; end one", limit)
	}
	s, overhead := &stream{account: a}, min(t.bytes+streamBytes, largeStream)
	if !a.all.memory.Keep(overhead, memory.Normal) {
		s.close()
		return nil, errNoStreamMemory
	}
	s.overhead = overhead
	rest := t.bytes + streamBytes - overhead
	err := s.hold(rest)
	if err != nil {
		s.close()
		return nil, err
	}
	s.request = rest
	return s, nil
}

// close leaves what the stream shares with others, which its operation lets go when the last of them ends.
func (s *stream) close() {
	s.account.streams.Add(-1)
	s.account.all.memory.Drop(s.overhead)
	s.release(s.request)
}

type streamKey struct{}

func withStream(ctx context.Context, s *stream) context.Context {
	return context.WithValue(ctx, streamKey{}, s)
}

// hold counts bytes that the stream of ctx keeps, or with a negative number lets go.
func hold(ctx context.Context, bytes int64) error {
	s, ok := ctx.Value(streamKey{}).(*stream)
	switch {
	case !ok:
	case bytes > 0:
		if live.Delivering(ctx) {
			s.answered.Store(true) // Its operation may have outlasted it, and serve others.
		}
		return s.hold(bytes)
	case bytes < 0:
		s.release(-bytes)
	}
	return nil
}

func (s *stream) hold(bytes int64) error {
	a := s.account
	if limit := a.all.limits.StreamBytes; !take(&a.held, bytes, limit) {
		return view.OverLimit("your streams would hold more than the limit of %d bytes: end some, or select less", limit)
	}
	if !a.all.memory.Keep(bytes, s.priority(bytes)) {
		a.held.Add(-bytes)
		return errNoStreamMemory
	}
	s.held.Add(bytes)
	return nil
}

// priority has open streams outlast new ones, and small ones outlast large ones.
func (s *stream) priority(step int64) memory.Priority {
	switch answered := s.answered.Load(); {
	case answered && step <= largeStream:
		return memory.High
	case answered || s.held.Load()+step <= largeStream:
		return memory.Normal
	default:
		return memory.Low
	}
}

func (s *stream) release(bytes int64) {
	s.held.Add(-bytes)
	s.account.all.memory.Drop(bytes)
	s.account.held.Add(-bytes)
}

// holding counts each response while it is being written.
func (s *stream) holding(write func(*graphql.Response) bool) func(*graphql.Response) bool {
	return func(resp *graphql.Response) bool {
		release, err := s.holdResponse(resp)
		if err != nil {
			write(live.Failure(err))
			return false
		}
		defer release()
		s.answered.Store(true) // Only now, so that joiners' first responses leave room for the open streams.
		return write(resp)
	}
}

// holdResponse counts large data once, however many subscribers it is being written to.
func (s *stream) holdResponse(resp *graphql.Response) (release func(), _ error) {
	own, data := envelopeSize(resp), int64(len(resp.Data))
	if data <= maxCopiedBytes {
		own += 2 * data
		if own <= coveredBytes {
			return func() {}, nil
		}
		return func() { s.release(own) }, s.hold(own)
	}
	a := s.account
	// The first writer holds the data, and the last one lets it go.
	bytes := func() int64 {
		if a.writing[resp] > 0 {
			return own
		}
		return own + data
	}
	a.writingMu.Lock()
	defer a.writingMu.Unlock()
	err := s.hold(bytes())
	if err != nil {
		return nil, err
	}
	a.writing[resp]++
	return func() {
		a.writingMu.Lock()
		defer a.writingMu.Unlock()
		a.writing[resp]--
		if a.writing[resp] == 0 {
			delete(a.writing, resp)
		}
		s.release(bytes())
	}, nil
}
