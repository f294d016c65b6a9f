package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Estimates of memory, in bytes.
const (
	// connectionBytes is for a connection's buffers and goroutines, and streamBytes for a stream's goroutines and bookkeeping.
	connectionBytes, streamBytes = 48 << 10, 24 << 10
	// coveredBytes is the part of each of those that is for one short message.
	coveredBytes = 8 << 10
	// bufferFactor is for each byte of a request, in the buffers that read it.
	bufferFactor = 3
	// wordBytes is for a name or a value in a parsed document.
	wordBytes = 400
	// errorMemory is for an error with its path and extensions, less its message.
	errorMemory = 1 << 10
)

var errNoMemory = view.OverLimit("the gateway is at its limit of memory for operations: try again shortly, or ask for smaller pages or fewer fields")

// memoryWait bounds a wait for memory.
type memoryWait struct {
	patience time.Duration
	// quarters is how much of the caller's places, and of the gateway's, may wait. The rest is left for small operations.
	quarters int
}

func (w memoryWait) places(all int) int64 { return int64(all*w.quarters+3) / 4 }

func (all *accounts) requestWait() memoryWait {
	return memoryWait{patience: all.limits.QueueTime, quarters: 2}
}

// reserve adds to the lease of one of the caller's requests. It waits for as long as a request may queue.
func (a *account) reserve(ctx context.Context, lease *memory.Lease, bytes int64) error {
	if lease.TryGrow(bytes) {
		return nil
	}
	return a.awaitMemory(ctx, &a.waitingRequests, lease, bytes, a.all.requestWait())
}

// reserveForRun adds to the lease of a stream's run, which may wait for all of its time.
func (a *account) reserveForRun(ctx context.Context, lease *memory.Lease, bytes int64) error {
	if lease.TryGrow(bytes) {
		return nil
	}
	// A refusal ends the stream, so one that is up to date has places that joiners and requests cannot fill.
	wait := memoryWait{patience: a.all.limits.Time, quarters: 3}
	joining := live.LeaveQueue(ctx)
	if joining {
		wait.quarters = 2
	}
	return a.awaitMemory(ctx, &a.waitingRuns, lease, bytes, wait)
}

// awaitMemory waits if not too many of the caller's places wait already.
func (a *account) awaitMemory(ctx context.Context, waiting *atomic.Int64, lease *memory.Lease, bytes int64, wait memoryWait) error {
	if !take(waiting, 1, wait.places(a.all.limits.CallerOperations)) {
		return errNoMemory
	}
	defer waiting.Add(-1)
	return a.all.reserveWithin(ctx, lease, bytes, wait)
}

// reserveWithin adds to a lease. It waits if not too many of the gateway's places do already.
func (all *accounts) reserveWithin(ctx context.Context, lease *memory.Lease, bytes int64, wait memoryWait) error {
	if lease.TryGrow(bytes) {
		return nil
	}
	if !take(&all.waiting, 1, wait.places(all.limits.Operations)) {
		return errNoMemory
	}
	defer all.waiting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, wait.patience)
	defer cancel()
	switch err := lease.Grow(ctx, bytes); {
	case err == nil:
		return nil
	case errors.Is(err, memory.ErrTooLarge):
		return view.OverLimit("the operation needs more memory than the gateway's limit leaves for one: ask for smaller pages or fewer fields")
	default:
		return errNoMemory
	}
}

// reserve adds to what the request keeps until it is answered.
func (t *turn) reserve(ctx context.Context, bytes int64) *refusal {
	err := t.account.reserve(ctx, t.lease, bytes)
	if err == nil {
		t.bytes += bytes
	}
	// The client may be slow to send the rest, and must keep nobody waiting.
	t.lease.Settle(t.bytes)
	if err != nil {
		return refusef(http.StatusTooManyRequests, "%v", err)
	}
	return nil
}

// answered gives back the gateway's place, and all memory but that of the request and its response.
func (t *turn) answered(resp *graphql.Response) {
	t.rest()
	if t.queued && resp != nil {
		t.bytes += int64(cap(resp.Data)) + envelopeSize(resp)
		t.lease.Settle(t.bytes)
	}
}

// reservingReader reserves memory for JSON text as it arrives, and at its end for what it will be
// decoded to. That can be hundreds of times as much, which a client must not hold by sending slowly.
type reservingReader struct {
	text    io.Reader
	reserve func(bytes int64) *refusal
	// decoded is the estimate for the text so far.
	decoded int64
	// refused is why reading has failed, if that was for lack of memory.
	refused *refusal
}

func (r *reservingReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	bytes := int64(bufferFactor * n)
	r.decoded += int64(memory.DecodedJSON(p[:n]))
	if errors.Is(err, io.EOF) {
		bytes, r.decoded = bytes+r.decoded, 0
	}
	if bytes > 0 && r.refused == nil {
		r.refused = r.reserve(bytes)
	}
	if r.refused != nil {
		return 0, errNoMemory
	}
	return n, err
}

// reserveMessage returns a reader of a websocket's message that adds its memory to a lease.
func (all *accounts) reserveMessage(ctx context.Context, message io.Reader, lease *memory.Lease) *reservingReader {
	var total int64
	return &reservingReader{text: message, reserve: func(bytes int64) *refusal {
		// Pings and other short messages are part of the connection's memory.
		if total += bytes; total <= coveredBytes {
			return nil
		}
		err := all.reserveWithin(ctx, lease, bytes, all.requestWait())
		if err != nil {
			return refusef(http.StatusTooManyRequests, "%v", err)
		}
		lease.Settle(total)
		return nil
	}}
}

// textMemory estimates what a request's JSON takes: in the buffers that read it, and decoded.
func textMemory(text []byte) int64 { return int64(bufferFactor*len(text) + memory.DecodedJSON(text)) }

// headMemory estimates what a request's URL and headers take.
func headMemory(r *http.Request) int64 {
	const headerBytes = 100
	bytes := 0
	for name, values := range r.Header {
		for _, value := range values {
			bytes += headerBytes + len(name) + len(value)
		}
	}
	return int64(bytes + len(r.RequestURI))
}

// loadDocument parses a document once there is memory for it. A cached one
// counts too, since its request or stream may outlast its place in the cache.
func (s *Server) loadDocument(ctx context.Context, text string) (*ast.QueryDocument, gqlerror.List) {
	t, ok := ctx.Value(turnKey{}).(*turn)
	if ok {
		refused := t.reserve(ctx, documentMemory(text, &s.limits))
		if refused != nil {
			return nil, refused.errors()
		}
	}
	return s.documents.load(text)
}

// documentMemory estimates what a document takes once it is parsed and validated.
func documentMemory(text string, limits *Limits) int64 {
	words, inWord := 0, false
	for i := range len(text) {
		c := text[i]
		letter := c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if letter && !inWord || c == '{' || c == '[' || c == '"' {
			words++
		}
		inWord = letter
	}
	return int64(len(text) + wordBytes*min(words, limits.QueryTokens))
}

// envelopeSize estimates what a response takes besides its data, while it is encoded and written.
func envelopeSize(resp *graphql.Response) int64 {
	patch, _ := resp.Extensions["patch"].(json.RawMessage)
	bytes := 3 * len(patch)
	for _, err := range resp.Errors {
		bytes += errorSize(err.Message)
	}
	return int64(bytes)
}

// errorSize allows for the error itself, and for its text in an encoded response.
func errorSize(message string) int { return errorMemory + 4*len(message) }
