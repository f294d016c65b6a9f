package server

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

func TestSocketIsReadWhileAnOperationWaits(t *testing.T) {
	y := startToy(t, Options{Limits: admission.Limits{CallerOperations: 1, QueueTime: time.Hour}})
	defer close(y.proceed)
	c := y.connect(t, transportWS)
	c.start("stream", "subscription { idle }")
	c.expectNext("stream", `{"data":{"idle":1}}`)
	c.start("busy", "{ slow }")
	y.awaitRunning(t, 2)

	c.start("withdrawn", "mutation { write }")
	c.start("waits", "{ hello }")
	c.send(`{"id":"withdrawn","type":"complete"}`)
	c.send(`{"id":"stream","type":"complete"}`)
	c.send(`{"type":"ping"}`)
	c.expect(`{"type":"pong"}`)
	y.awaitRunning(t, 1)

	c.send(`{"id":"busy","type":"complete"}`)
	c.send(`{"type":"ping"}`)
	c.expect(`{"type":"pong"}`)
	y.proceed <- struct{}{}
	c.expectNext("waits", `{"data":{"hello":"streaming true"}}`)
	c.expect(`{"id":"waits","type":"complete"}`)
}

func TestWaitingOperationsAreBoundedByBytes(t *testing.T) {
	const size = 1 << 20
	y := startToy(t, Options{Limits: admission.Limits{CallerOperations: 1, QueueTime: time.Hour, RequestBytes: size, SocketOperations: 8}})
	defer close(y.proceed)
	c := y.connect(t, transportWS)
	c.start("busy", "{ slow }")
	y.awaitRunning(t, 1)
	for _, id := range []string{"a", "b", "c"} {
		c.start(id, "{ hello }"+strings.Repeat(" ", size-100))
	}
	wantParts(t, c.read(), `"id":"c","type":"error"`, code.LimitExceeded, "wait to start")
}

func TestLapsedTokenFailsOnlyMutations(t *testing.T) {
	y := startToy(t, Options{Authenticator: &toyAuthenticator{}})
	defer close(y.proceed)
	c := y.connectAs(t, "good-ana-brief")
	c.start("stream", "subscription { idle }")
	c.expectNext("stream", `{"data":{"idle":1}}`)
	c.start("query", "{ slow }")
	c.start("write", "mutation { slow }")
	wantParts(t, c.read(), `"id":"write","type":"error"`, code.Unauthenticated, "may or may not have been made")
	c.expect("closed 4403")
}

func TestLapsedTokenBreaksAnEventStream(t *testing.T) {
	y := startToy(t, Options{Authenticator: &toyAuthenticator{}})
	text := y.postAs(t, "good-ana-brief", "subscription { idle }", "Accept", transport.MediaEvents).text(t)
	wantParts(t, text, `{"idle":1}`, "\n: "+code.Unauthenticated)
	if strings.Count(text, "event:") != 1 {
		t.Errorf("the client would not subscribe again after %q", text)
	}

	// A mutation is left to finish, as it is over plain HTTP.
	reply := y.postAs(t, "good-ana-brief", "mutation { slow }", "Accept", transport.MediaEvents)
	time.AfterFunc(1500*time.Millisecond, func() { close(y.proceed) })
	wantParts(t, reply.text(t), `{"slow":null}`, "event: complete")
}

func TestASocketsOperationsCountWithTheirIDs(t *testing.T) {
	const size = 500_000
	budget := memory.NewBudget(memory.Unlimited)
	y := startToy(t, Options{Memory: budget, Limits: admission.Limits{CallerOperations: 1, QueueTime: time.Hour}})
	defer close(y.proceed)
	c := y.connect(t, transportWS)
	c.start("busy", "{ slow }")
	y.awaitRunning(t, 1)
	c.start(strings.Repeat("x", size), "{ hello }")
	c.send(`{"type":"ping"}`)
	c.expect(`{"type":"pong"}`)
	assert.Greater(t, budget.Usage().Operations, int64(size))
}
