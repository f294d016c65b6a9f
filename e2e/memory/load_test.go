package memory_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// headBytes is how much of a response tells its outcome. The clients discard the rest.
const headBytes = 400

// load is clients that run until its context ends. Each must be served, or refused with LIMIT_EXCEEDED.
type load struct {
	ctx     context.Context
	t       *testing.T
	url     string
	clients sync.WaitGroup
	serial  atomic.Int64

	mu       sync.Mutex
	outcomes map[string]int
}

func newLoad(ctx context.Context, t *testing.T, g *h.Gateway) *load {
	return &load{ctx: ctx, t: t, url: g.URL + "/graphql", outcomes: map[string]int{}}
}

// repeat starts n clients, each of which does the same again after a second's pause.
func (l *load) repeat(n int, do func()) {
	for range n {
		l.clients.Go(func() {
			for l.ctx.Err() == nil {
				do()
				l.pause(time.Second)
			}
		})
	}
}

func (l *load) pause(d time.Duration) {
	select {
	case <-l.ctx.Done():
	case <-time.After(d):
	}
}

// wait returns once the clients have ended, and logs how they fared.
func (l *load) wait() {
	l.clients.Wait()
	for _, outcome := range slices.Sorted(maps.Keys(l.outcomes)) {
		l.t.Logf("%5d %s", l.outcomes[outcome], outcome)
	}
}

func (l *load) count(outcome string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outcomes[outcome]
}

// note records the outcome of one response, and reports whether it had data.
func (l *load) note(name string, head []byte, err error) (served bool) {
	outcome := name + ": served"
	switch {
	case l.ctx.Err() != nil:
		return false
	case err != nil:
		outcome = name + ": failed"
	case bytes.Contains(head, []byte(`{"data":{`)), bytes.Contains(head, []byte(`"patch":[`)):
		served = true
	case bytes.Contains(head, []byte(`"LIMIT_EXCEEDED"`)):
		outcome = name + ": refused"
	default:
		outcome, err = name+": failed", assert.AnError
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcomes[outcome]++
	if l.outcomes[outcome] == 1 {
		assert.NoError(l.t, err, "%s: %s", name, head)
	}
	return served
}

func readHead(body io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(body, headBytes)) }

// drain returns the head of a response, once all of it has arrived.
func drain(body io.Reader) ([]byte, error) {
	head, err := readHead(body)
	if err == nil {
		_, err = io.Copy(io.Discard, body)
	}
	return head, err
}

// exchange posts an operation, and notes what read makes of the response.
func (l *load) exchange(name string, operation h.Vars, header http.Header, read func(io.Reader) ([]byte, error)) {
	body, err := json.Marshal(operation)
	assert.NoError(l.t, err)
	request, err := http.NewRequestWithContext(l.ctx, http.MethodPost, l.url, bytes.NewReader(body))
	assert.NoError(l.t, err)
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		l.note(name, nil, err)
		return
	}
	defer func() { _ = response.Body.Close() }()
	head, err := read(response.Body)
	l.note(name, head, err)
}

// post reads a query's whole answer, compressed.
func (l *load) post(name, query string, variables h.Vars) {
	l.exchange(name, h.Vars{"query": query, "variables": variables}, nil, drain)
}

// stall reads only the head of a response, and then keeps its connection open for a while.
func (l *load) stall(name, query, accept string, hold time.Duration) {
	header := http.Header{"Accept": {accept}, "Accept-Encoding": {"identity"}}
	l.exchange(name, h.Vars{"query": query}, header, func(body io.Reader) ([]byte, error) {
		head, err := readHead(body)
		if len(head) == headBytes {
			l.pause(hold)
		}
		return head, err
	})
}

// follow reads a stream from a websocket until it is refused.
func (l *load) follow(name, query string) {
	options := &websocket.DialOptions{Subprotocols: []string{string(h.Socket)}}
	conn, response, err := websocket.Dial(l.ctx, l.url, options) //nolint:bodyclose // The library owns the body.
	if err != nil {
		var head []byte
		if response != nil {
			head, err = readHead(response.Body)
		}
		l.note(name, head, err)
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	next := func() ([]byte, error) {
		_, message, err := conn.Reader(l.ctx)
		if err != nil {
			return nil, err
		}
		return drain(message)
	}
	// A failure in these steps is seen by the read that follows them.
	_ = wsjson.Write(l.ctx, conn, h.Vars{"type": "connection_init"})
	_, _ = next()
	_ = wsjson.Write(l.ctx, conn, h.Vars{"type": "subscribe", "id": "1", "payload": h.Vars{"query": query}})
	for {
		head, err := next()
		if !l.note(name, head, err) {
			return
		}
	}
}
