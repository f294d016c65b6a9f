package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// subscriber takes a stream's responses only as the test receives them.
type subscriber struct {
	responses <-chan *graphql.Response
	// leave ends the stream, and waits for that.
	leave func()
}

func (m *metered) subscribe(t *testing.T, query string) subscriber {
	account := m.accounts.open("")
	ctx, cancel := context.WithTimeout(withStreaming(withAccount(access.NewContext(t.Context(), access.Everything.Caller()), account)), 3*patience)
	t.Cleanup(cancel)
	op, errs := m.prepare(ctx, &graphql.RawParams{Query: query})
	require.Empty(t, errs)
	responses := make(chan *graphql.Response)
	go func() {
		defer close(responses)
		defer account.close()
		for response := range m.responses(ctx, op, account.newTurn()) {
			select {
			case responses <- response:
			case <-ctx.Done():
			}
		}
	}()
	return subscriber{responses, func() {
		cancel()
		for open := true; open; {
			_, open = <-responses
		}
	}}
}

func (s subscriber) next(t *testing.T) *graphql.Response {
	t.Helper()
	response := <-s.responses
	require.NotNil(t, response)
	require.Empty(t, response.Errors)
	return response
}

// fillStreams leaves only so many bytes to the streams of a priority, until drop is called.
func (m *metered) fillStreams(t *testing.T, priority memory.Priority, left int64) (drop func()) {
	budget := m.accounts.memory
	usage := budget.Usage()
	bytes := usage.Share/8*int64(priority) - usage.Streams - left
	require.True(t, budget.Keep(bytes, priority))
	return func() { budget.Drop(bytes) }
}

// fillOperations has large operations wait until the lease is released.
func (m *metered) fillOperations(t *testing.T) *memory.Lease {
	lease := m.accounts.memory.NewLease()
	require.True(t, lease.TryGrow(m.accounts.memory.Usage().Share/8*7))
	return lease
}

func (m *metered) awaitWaiting(t *testing.T, n int64) {
	t.Helper()
	require.Eventually(t, func() bool { return m.accounts.waiting.Load() == n }, patience, time.Millisecond)
}

// relabel changes the first n pods at once.
func (m *metered) relabel(n int, value string) {
	pods := make([]kinds.Object, n)
	for i := range pods {
		pod := newPod(fmt.Sprint("pod-", i))
		pod.Labels = map[string]string{"note": value}
		pods[i] = pod
	}
	m.fleet.Clusters[0].Put(pods...)
}

func TestAnOpenStreamWaitsForMemoryBehindJoiners(t *testing.T) {
	m := newTight(t, Limits{CallerOperations: 4, Operations: 4})
	steady := m.subscribe(t, "query @live "+wholePods(1))
	steady.next(t)
	require.Eventually(t, func() bool { return m.accounts.memory.Usage().Operations == 0 }, patience, time.Millisecond)
	full := m.fillOperations(t)
	defer full.Release()
	for i := range 2 {
		m.subscribe(t, fmt.Sprintf("query Q%d @live %s", i, wholePods(1)))
	}
	m.awaitWaiting(t, 2)
	wantFailure(t, <-m.subscribe(t, "query Refused @live "+wholePods(1)).responses, code.LimitExceeded, "memory for operations")
	m.relabel(1, "changed")
	m.awaitWaiting(t, 3)
	full.Release()
	assert.True(t, bytes.Contains(steady.next(t).Data, []byte("changed")))
}

func TestAFailedOperationIsNotJoined(t *testing.T) {
	m := newTight(t, Limits{})
	query := "query @live " + rows("labels")
	m.subscribe(t, query) // It never reads, and so never leaves.
	witness := m.subscribe(t, query)
	witness.next(t)
	require.Eventually(t, func() bool { return m.accounts.memory.Usage().Streams > 3*streamBytes }, patience, time.Millisecond)
	drop := m.fillStreams(t, memory.High, 0)
	m.relabel(1000, strings.Repeat("x", 60))
	wantFailure(t, <-witness.responses, code.LimitExceeded, "memory for streams")
	drop()
	m.subscribe(t, query).next(t)
}

func TestAnOperationWhoseFirstSubscriberLeftCountsAsOpen(t *testing.T) {
	m := newTight(t, Limits{})
	full := m.fillOperations(t)
	query := "query @live " + wholePods(1)
	first := m.subscribe(t, query)
	m.awaitWaiting(t, 1)
	second := m.subscribe(t, query)
	time.Sleep(200 * time.Millisecond) // For it to join.
	first.leave()
	full.Release()
	second.next(t)
	time.Sleep(200 * time.Millisecond) // For its response to be let go.
	defer m.fillStreams(t, memory.Low, 0)()
	m.relabel(10, "changed")
	assert.True(t, bytes.Contains(second.next(t).Data, []byte("changed")))
}

func TestChangesThatThereIsNoMemoryToKeepAreCaughtUpWith(t *testing.T) {
	m := newTight(t, Limits{})
	s := m.subscribe(t, "subscription { pods { synced changes { object { a: json b: json c: json } } } }")
	for synced := false; !synced; {
		synced = bytes.Contains(s.next(t).Data, []byte(`"synced":true`))
	}
	defer m.fillStreams(t, memory.Normal, 3<<20)()
	m.relabel(1000, "relabelled")
	for seen := 0; seen < 3*1000; {
		seen += bytes.Count(s.next(t).Data, []byte("relabelled"))
	}
}

func TestUnreadAnswersHoldUpOnlyTheirCaller(t *testing.T) {
	m := newTight(t, Limits{QueueTime: patience})
	m.accounts.authenticated = true
	resume := m.stall(wholePods(2))
	served := make(chan int64)
	go func() { served <- m.ask(queryBody(wholePods(2))).Get("data.pods.items.#").Int() }()
	m.awaitWaiting(t, 1)

	other := m.accounts.open("other")
	defer other.close()
	turn := other.newTurn()
	assert.Nil(t, turn.reserve(t.Context(), 12<<20))
	turn.end()
	resume()
	assert.EqualValues(t, 1000, <-served)
}

func TestAnUnfinishedMessageHoldsOnlyItsBuffers(t *testing.T) {
	m := newTight(t, Limits{})
	lease := m.accounts.memory.NewLease()
	defer lease.Release()
	text := strings.Repeat("{", 50_000)
	message := m.accounts.reserveMessage(t.Context(), strings.NewReader(text), lease)
	_, err := io.ReadFull(message, make([]byte, len(text)))
	require.NoError(t, err)
	assert.EqualValues(t, bufferFactor*len(text), m.accounts.memory.Usage().Operations)
	_, err = io.ReadAll(message)
	require.NoError(t, err)
	assert.Equal(t, textMemory([]byte(text)), m.accounts.memory.Usage().Operations)
}

func TestASocketsOperationsCountWithTheirIDs(t *testing.T) {
	const size = 500_000
	budget := memory.NewBudget(memory.Unlimited)
	y := startToy(t, Options{Memory: budget, Limits: Limits{CallerOperations: 1, QueueTime: time.Hour}})
	defer close(y.proceed)
	c := y.connect(t, transportWS)
	c.start("busy", "{ slow }")
	y.awaitRunning(t, 1)
	c.start(strings.Repeat("x", size), "{ hello }")
	c.send(`{"type":"ping"}`)
	c.expect(`{"type":"pong"}`)
	assert.Greater(t, budget.Usage().Operations, int64(size))
}
