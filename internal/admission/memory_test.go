package admission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

func wholePods(aliases int) string { return rows(numbered(aliases, "a%[1]s: json")) }

func (g *gateway) serveTo(w http.ResponseWriter, body string) {
	r := httptest.NewRequest(http.MethodPost, "http://localhost/graphql", strings.NewReader(body))
	r.Header.Set("Content-Type", transport.MediaJSON)
	g.requests.ServeHTTP(w, r)
}

func (g *gateway) ask(body string) gjson.Result {
	w := httptest.NewRecorder()
	g.serveTo(w, body)
	return gjson.ParseBytes(w.Body.Bytes())
}

func wantNoMemory(t *testing.T, response gjson.Result, text string) {
	t.Helper()
	assert.False(t, response.Get("data").Exists())
	assert.Equal(t, code.LimitExceeded, response.Get("errors.0.extensions.code").Str)
	assert.Contains(t, response.Get("errors.0.message").Str, text)
}

func TestWhateverTakesMemoryIsAdmittedByIt(t *testing.T) {
	g := newGateway(t, admission.Limits{})
	large := newPod("large")
	large.Namespace, large.Annotations["note"] = "yard", strings.Repeat("x", 2<<20)
	g.fleet.Clusters[0].Put(large)
	g.fleet.Clusters[0].Writer.Commit()
	for name, body := range map[string]string{
		"long values":  queryBody(wholePods(6)),
		"short values": queryBody(rows(numbered(900, "a%[1]s: name"))),
		"two roots":    queryBody(`{ __type(name: "Pod") { name } ` + wholePods(6)[1:]),
		"errors":       queryBody(rows(numbered(30, `a%[1]s: field(path: "[")`))),
		"a filter":     queryBody(`{ pods(filter: {namespaces: ["yard"], cel: "has(object.metadata.annotations)"}) { totalCount } }`),
		"variables":    `{"query": "{ __typename }", "variables": {"v": [` + strings.Repeat("{},", 100_000) + `0]}}`,
	} {
		t.Run(name, func(t *testing.T) { wantNoMemory(t, g.ask(body), "needs more memory") })
	}
	assert.EqualValues(t, 1000, g.ask(queryBody(wholePods(4))).Get("data.pods.items.#").Int())
}

// stalledClient takes nothing of its response until it is resumed.
type stalledClient struct {
	*httptest.ResponseRecorder
	stalled func()
	resumed <-chan struct{}
}

func (c stalledClient) Write(text []byte) (int, error) {
	c.stalled()
	<-c.resumed
	return c.ResponseRecorder.Write(text)
}

// stall has an answer wait for its client, until resume is called.
func (g *gateway) stall(query string) (resume func()) {
	stalled, resumed := make(chan struct{}), make(chan struct{})
	var served sync.WaitGroup
	served.Go(func() {
		g.serveTo(stalledClient{httptest.NewRecorder(), sync.OnceFunc(func() { close(stalled) }), resumed}, queryBody(query))
	})
	<-stalled
	return func() { close(resumed); served.Wait() }
}

func TestLargeQueriesWaitForUnsentAnswersAndSmallOnesDoNot(t *testing.T) {
	g := newGateway(t, admission.Limits{CallerOperations: 4, QueueTime: waitTimeout})
	resume := g.stall(wholePods(4))
	answers := make(chan gjson.Result, 2)
	for range cap(answers) {
		go func() { answers <- g.ask(queryBody(wholePods(3))) }()
	}
	require.Eventually(t, func() bool { return g.controller.Waiting() == 2 }, waitTimeout, time.Millisecond)

	// Half of the caller's slots wait already, and the last is kept for small queries.
	wantNoMemory(t, g.ask(queryBody(wholePods(3))), "limit of memory for operations")
	assert.EqualValues(t, 1000, g.ask(queryBody(rows("name"))).Get("data.pods.items.#").Int())
	resume()
	for range cap(answers) {
		assert.EqualValues(t, 1000, (<-answers).Get("data.pods.items.#").Int())
	}
}

func TestAWaitForMemoryEnds(t *testing.T) {
	g := newGateway(t, admission.Limits{QueueTime: 10 * time.Millisecond})
	defer g.stall(wholePods(4))()
	wantNoMemory(t, g.ask(queryBody(wholePods(3))), "limit of memory for operations")
}

// subscribeOver starts each query on one socket, and returns the payloads that come first, as many as there are queries.
func subscribeOver(t *testing.T, g *gateway, queries ...string) (payloads []gjson.Result) {
	listener := httptest.NewServer(g.sockets)
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 3*waitTimeout)
	defer cancel()
	options := &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}
	conn, _, err := websocket.Dial(ctx, listener.URL, options) //nolint:bodyclose // The library owns the body.
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	require.NoError(t, wsjson.Write(ctx, conn, map[string]any{"type": "connection_init"}))
	for i, query := range queries {
		require.NoError(t, wsjson.Write(ctx, conn, map[string]any{"id": fmt.Sprint(i), "type": "subscribe", "payload": json.RawMessage(queryBody(query))}))
		for len(payloads) == i {
			_, text, err := conn.Read(ctx)
			require.NoError(t, err)
			require.True(t, json.Valid(text))
			if payload := gjson.GetBytes(text, "payload"); payload.Exists() {
				payloads = append(payloads, payload)
			}
		}
	}
	return payloads
}

func TestStreamsAreAdmittedByMemory(t *testing.T) {
	for name, test := range map[string]struct {
		streams int
		query   string
	}{"large": {8, wholePods(1)}, "small": {1000, "{ __typename }"}} {
		t.Run(name, func(t *testing.T) {
			queries := make([]string, test.streams)
			for i := range queries {
				queries[i] = fmt.Sprintf("query Q%d @live %s", i, test.query)
			}
			payloads := subscribeOver(t, newGateway(t, admission.Limits{SocketOperations: test.streams}), queries...)
			assert.True(t, payloads[0].Get("data").Exists())
			wantNoMemory(t, payloads[test.streams-1], "limit of memory for streams")
		})
	}
}

func TestAPatchThatFindsNoMemoryReplacesTheAnswer(t *testing.T) {
	for fields, path := range map[string]string{"name": "/pods/items/", numbered(200, "a%[1]s: restarts") + " name": ""} {
		g := newGateway(t, admission.Limits{})
		g.each(t, "query @live(patch: true) "+rows(fields), nil, func(r *graphql.Response) bool {
			require.Empty(t, r.Errors)
			patch, patched := r.Extensions["patch"].(json.RawMessage)
			if patched {
				assert.Equal(t, path, fmt.Sprintf("%.12s", gjson.GetBytes(patch, "0.path").Str))
				return false
			}
			g.fleet.Clusters[0].Put(newPod("pod-"))
			g.fleet.Clusters[0].Delete(kinds.Pod, cache.Key{Namespace: "shop", Name: "pod-0"})
			g.fleet.Clusters[0].Writer.Commit()
			return true
		})
	}
}

func TestSmallStreamsStartWhileLargeOnesWaitForMemory(t *testing.T) {
	g := newGateway(t, admission.Limits{})
	resume := g.stall(wholePods(4))
	// More of them wait than a caller may have new streams starting at once.
	const waiting = 5
	var large sync.WaitGroup
	for i := range waiting {
		large.Go(func() { g.first(t, fmt.Sprintf("query Q%d @live %s", i, wholePods(3)), nil) })
	}
	require.Eventually(t, func() bool { return g.controller.Waiting() == waiting }, waitTimeout, time.Millisecond)
	assert.Empty(t, g.first(t, "query @live { pods { totalCount } }", nil).Errors)
	assert.EqualValues(t, waiting, g.controller.Waiting())
	resume()
	large.Wait()
}

func TestAnEndedStreamNoLongerCounts(t *testing.T) {
	for _, query := range []string{"subscription { pods { synced } }", "query @live { pods { totalCount } }"} {
		g := newGateway(t, admission.Limits{})
		account := g.controller.Open("")
		g.first(t, query, nil)
		assert.Eventually(t, func() bool { return account.StreamBytes() == 0 }, waitTimeout, time.Millisecond, query)
	}
}
