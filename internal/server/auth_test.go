package server

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

// burstSeconds is how many seconds' worth of a rate may be used at once.
const burstSeconds = 10

type tokenError string

func (e tokenError) Error() string { return strings.Repeat("no é ", 40) } // Too long for a close frame.
func (e tokenError) Code() string  { return string(e) }

// toyAuthenticator takes "good-NAME-ANYTHING" for NAME's token.
type toyAuthenticator struct {
	checks atomic.Int32
}

func (*toyAuthenticator) Mode() access.Mode { return access.ModeOIDC }

func (g *toyAuthenticator) Authenticate(_ context.Context, token secret.Value) (*access.Caller, error) {
	g.checks.Add(1)
	switch parts := strings.Split(token.Reveal(), "-"); parts[0] {
	case "good":
		return &access.Caller{Identity: access.Identity{User: parts[1]}}, nil
	case "unknowable":
		return nil, tokenError(code.Unavailable)
	}
	return nil, tokenError(code.Unauthenticated)
}

func (*toyAuthenticator) WatchToken(ctx context.Context, token secret.Value, _ *access.Caller) (context.Context, context.CancelFunc) {
	if strings.HasSuffix(token.Reveal(), "-brief") {
		return context.WithTimeoutCause(ctx, time.Second, tokenError(code.Unauthenticated))
	}
	return context.WithCancel(ctx)
}

func (y *toy) postAs(t *testing.T, token, query string, headers ...string) httpReply {
	t.Helper()
	return y.post(t, queryBody(query), append(headers, "Authorization", "Bearer "+token)...)
}

func (y *toy) connectAs(t *testing.T, token string) socketClient {
	t.Helper()
	c := y.dial(t, transportWS)
	c.send(`{"type":"connection_init","payload":{"Authorization":"Bearer ` + token + `"}}`)
	c.expect(`{"type":"connection_ack"}`)
	return c
}

func wantStatus(t *testing.T, reply httpReply, status int, parts ...string) {
	t.Helper()
	text := reply.text(t)
	if reply.status != status {
		t.Errorf("got status %d, want %d: %.300s", reply.status, status, text)
	}
	wantParts(t, text, parts...)
}

func TestTokensOverHTTP(t *testing.T) {
	y := startToy(t, Options{Authenticator: &toyAuthenticator{}})
	for _, accept := range []string{transport.MediaJSON, transport.MediaEvents} {
		for _, authorization := range []string{"", "Bearer bad", "Basic good-ana", "good-ana"} {
			reply := y.post(t, "not even JSON", "Accept", accept, "Authorization", authorization)
			wantParts(t, reply.header.Get("WWW-Authenticate"), "Bearer")
			wantStatus(t, reply, 401, code.Unauthenticated)
		}
		wantStatus(t, y.postAs(t, "unknowable", "{hello}", "Accept", accept), 503, code.Unavailable)
		wantStatus(t, y.post(t, queryBody("{hello}"), "Accept", accept, "Authorization", "bearer  good-ana"), 200, `"hello"`)
	}
	wantStatus(t, y.postAs(t, "good-ana", "{hello}", "Host", "gateway.example", "Origin", "https://gateway.example"), 200)
	wantStatus(t, y.postAs(t, "good-ana", "{hello}", "Origin", "https://other.example"), 403)
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/graphiql", "/", "/dashboard/main.js"} {
		wantStatus(t, y.request(t, http.MethodGet, path, ""), 200)
	}
}

func TestTokensOverSockets(t *testing.T) {
	y := startToy(t, Options{Authenticator: &toyAuthenticator{}})
	for payload, want := range map[string]string{
		`{"AUTHORIZATION":"Bearer good-ana"}`:             "connection_ack",
		`{"headers":{"authorization":"Bearer good-ana"}}`: "connection_ack",
		`{"Authorization":"Bearer bad"}`:                  "closed 4403",
		`{"Authorization":7}`:                             "closed 4403",
		`null`:                                            "closed 4403",
		`{"Authorization":"Bearer unknowable"}`:           "closed 1013",
	} {
		c := y.dial(t, transportWS)
		c.send(`{"type":"connection_init","payload":` + payload + `}`)
		wantParts(t, c.read(), want)
	}
	old := y.dial(t, legacyWS)
	old.send(`{"type":"connection_init"}`)
	wantParts(t, old.read(), "connection_error", code.Unauthenticated)
	old.expect("closed 4403")

	c := y.connectAs(t, "good-ana-brief")
	c.start("a", "subscription {idle}")
	c.expectNext("a", `{"data":{"idle":1}}`)
	c.expect("closed 4403")
	y.awaitRunning(t, 0)
}

// untilRefused returns the first reply with status 429, and how many came before it.
func untilRefused(t *testing.T, send func() httpReply) (httpReply, int) {
	t.Helper()
	for n := range 200 {
		reply := send()
		if reply.status == http.StatusTooManyRequests {
			return reply, n
		}
		reply.text(t)
	}
	t.Fatal("nothing was refused")
	return httpReply{}, 0
}

func TestBadTokensAreLimitedByAddress(t *testing.T) {
	authenticator := &toyAuthenticator{}
	y := startToy(t, Options{Authenticator: authenticator, Limits: admission.Limits{AuthFailures: 1}})
	wantStatus(t, y.postAs(t, "good-ana", "{hello}"), 200)
	reply, before := untilRefused(t, func() httpReply { return y.postAs(t, "bad", "{hello}") })
	wantStatus(t, reply, 429, code.LimitExceeded, "bad tokens")
	if checks := int(authenticator.checks.Load()); before < burstSeconds || checks != 1+before {
		t.Errorf("%d tokens were checked, and %d bad ones answered", checks, before)
	}
	wantStatus(t, y.postAs(t, "good-ana", "{hello}"), 200)
}

func TestRateIsByUser(t *testing.T) {
	y := startToy(t, Options{Authenticator: &toyAuthenticator{}, Limits: admission.Limits{Rate: 1}})
	token := "good-ana-"
	reply, before := untilRefused(t, func() httpReply { token += "x"; return y.postAs(t, token, "{hello}") })
	wantText(t, reply.header.Get("Retry-After"), "1")
	wantStatus(t, reply, 429, code.LimitExceeded)
	if before < burstSeconds {
		t.Errorf("refused after only %d", before)
	}
	wantStatus(t, y.postAs(t, "good-bo", "{hello}"), 200)

	c := y.connectAs(t, "good-ana")
	for i := 0; ; i++ {
		c.start("a", "{nothing}")
		if strings.Contains(c.read(), "operations a second") {
			break
		} else if i == burstSeconds {
			t.Fatal("the socket has a rate of its own")
		}
	}
}

func TestOperationsAtOnce(t *testing.T) {
	y := startToy(t, Options{Authenticator: &toyAuthenticator{}, Limits: admission.Limits{Operations: 2, CallerOperations: 1, QueueTime: 300 * time.Millisecond}})
	ana, bo := y.connectAs(t, "good-ana"), y.connectAs(t, "good-bo")
	ana.start("a", "{slow}")
	y.awaitRunning(t, 1)
	wantStatus(t, y.postAs(t, "good-ana", "{hello}"), 429, "you are at the limit of 1")
	wantStatus(t, y.postAs(t, "good-bo", "{hello}"), 200, `"hello"`)
	y.awaitRunning(t, 1)
	bo.start("b", "{slow}")
	y.awaitRunning(t, 2)
	wantStatus(t, y.postAs(t, "good-cy", "{hello}"), 429, "the gateway is at its limit of 2")
	close(y.proceed)
	y.awaitRunning(t, 0)
	// No way of ending keeps a slot.
	for _, query := range []string{"{", "{panics}", "", "subscription {idle}", "{hello}"} {
		for _, token := range []string{"good-ana", "good-cy"} {
			if reply := y.postAs(t, token, query); reply.status == http.StatusTooManyRequests {
				t.Errorf("%s: %s", query, reply.text(t))
			}
		}
	}
}

func TestSubscriptionsAreCountedAcrossTransports(t *testing.T) {
	y := startToy(t, Options{Authenticator: &toyAuthenticator{}, Limits: admission.Limits{Subscriptions: 2, CallerOperations: 1, StreamBytes: 1000}})
	first, second := y.connectAs(t, "good-ana"), y.connectAs(t, "good-ana")
	first.start("a", "subscription {idle}")
	y.postAs(t, "good-ana", "subscription {idle}", "Accept", transport.MediaEvents)
	y.awaitRunning(t, 2)
	second.start("b", "subscription {idle}")
	wantParts(t, second.read(), code.LimitExceeded, "limit of 2 subscriptions")
	second.expect(`{"id":"b","type":"complete"}`)
	wantStatus(t, y.postAs(t, "good-ana", "subscription {twice}", "Accept", transport.MediaEvents), 200, code.LimitExceeded)
	wantStatus(t, y.postAs(t, "good-bo", "subscription {twice}", "Accept", transport.MediaEvents), 200, `{"twice":2}`)
	wantStatus(t, y.postAs(t, "good-bo", "subscription {flood}", "Accept", transport.MediaEvents), 200, "limit of 1000 bytes")

	third := y.dial(t, transportWS)
	third.send(`{"type":"connection_init","payload":{"Authorization":"Bearer good-ana"}}`)
	third.expect("closed 1013")

	first.send(`{"id":"a","type":"complete"}`)
	for deadline := time.Now().Add(waitTimeout); ; {
		if text := y.postAs(t, "good-ana", "subscription {twice}", "Accept", transport.MediaEvents).text(t); strings.Contains(text, `{"twice":2}`) {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("an ended subscription still counts: %s", text)
		}
	}
}
