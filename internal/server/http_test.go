package server

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

func TestPlainQueries(t *testing.T) {
	y := startToy(t, Options{})
	const hello = `{"data":{"hello":"streaming false"}}`
	for _, body := range []string{
		queryBody("{ hello }"),
		queryBody("mutation { hello }"),
		"\ufeff" + queryBody("{ hello }") + "\r\n",
		`{"query":"query A { broken } query B { hello }","operationName":"B","variables":null}`,
	} {
		wantText(t, y.post(t, body).text(t), hello)
	}
	get := url.Values{"query": {"query($n: Int!) { echo(n: $n) }"}, "variables": {`{"n":7}`}}
	wantText(t, y.request(t, http.MethodGet, "/graphql?"+get.Encode(), "").text(t), `{"data":{"echo":7}}`)
	y.awaitRunning(t, 0)
}

func TestEveryTransportGivesEveryErrorACode(t *testing.T) {
	y := startToy(t, Options{})
	const echo = `{"query":"query($n: Int!) { echo(n: $n) }"`
	for _, c := range []struct{ body, code, message string }{
		{queryBody("{ hello"), "GRAPHQL_PARSE_FAILED", "Expected Name"},
		{queryBody("{ nothing }"), "GRAPHQL_VALIDATION_FAILED", "nothing"},
		{queryBody("query A { hello } query B { hello }"), "GRAPHQL_VALIDATION_FAILED", "name one in operationName"},
		{queryBody("{ echo(n: [" + strings.Repeat("1 ", 15_000) + "]) }"), "LIMIT_EXCEEDED", "15000"},
		{queryBody("{ echo(n: " + strings.Repeat("[", 1001)), "LIMIT_EXCEEDED", "depth of 1000"},
		{queryBody("{" + strings.Repeat(" hello", 1001) + "}"), "LIMIT_EXCEEDED", "steps to validate"},
		{echo + `}`, "BAD_USER_INPUT", "variable.n: must be defined"},
		{echo + `,"variables":{"n":true}}`, "BAD_USER_INPUT", "variable.n"},
		{echo + `,"variables":{"n":4294967296}}`, "BAD_USER_INPUT", "4294967296"},
		{echo + `,"variables":[]}`, "BAD_REQUEST", "cannot be a JSON array"},
		{`[]`, "BAD_REQUEST", "want a JSON object"},
		{queryBody("{ denied }"), "FORBIDDEN", "not yours"},
		{queryBody("{ broken }"), "INTERNAL", "no code"},
		{queryBody("{ uncoded }"), "INTERNAL", "made by hand"},
		{queryBody("{ unencodable }"), "INTERNAL", "could not be encoded"},
		{queryBody("{ panics }"), "INTERNAL", "internal error"},
	} {
		answers := []string{y.post(t, c.body).text(t), y.post(t, c.body, "Accept", transport.MediaEvents).text(t)}
		for _, p := range []protocol{transportWS, legacyWS} {
			client := y.connect(t, p)
			client.send(`{"id":"1","type":"` + p.start + `","payload":` + c.body + `}`)
			answers = append(answers, client.read())
		}
		for _, answer := range answers {
			wantParts(t, answer, `"extensions":{"code":"`+c.code+`"}`, c.message)
			if strings.Contains(answer, "private") {
				t.Errorf("a panic's value reached the client: %s", answer)
			}
		}
	}
	if !y.log.contains("a private detail") {
		t.Error("the panic was not logged")
	}
}

func TestStatuses(t *testing.T) {
	y := startToy(t, Options{})
	strict := []string{"Accept", "application/json;q=0.9, " + transport.MediaResponse}
	for _, c := range []struct {
		method, query, body string
		headers             []string
		status              int
		want                string
	}{
		{"POST", "", `{"query":`, nil, 400, "invalid JSON"},
		{"POST", "", `{"query":"{hello}"} {}`, nil, 400, "text follows"},
		{"POST", "", ``, nil, 400, "got nothing"},
		{"POST", "", `null`, nil, 400, "BAD_REQUEST"},
		{"POST", "", queryBody("{hello}"), []string{"Content-Type", "text/plain"}, 415, "BAD_REQUEST"},
		{"POST", "", queryBody("{hello}" + strings.Repeat(" ", 1<<20)), nil, 413, "LIMIT_EXCEEDED"},
		{"PUT", "", queryBody("{hello}"), nil, 405, "BAD_REQUEST"},
		{"GET", "", "", nil, 400, "/graphiql"},
		{"GET", "?query=%zz", "", nil, 400, "malformed URL"},
		{"GET", "?query={hello}&variables=1", "", nil, 400, "malformed variables"},
		{"GET", "?query=mutation{hello}", "", nil, 405, "needs POST"},
		{"GET", "?query=mutation{hello}", "", []string{"Accept", transport.MediaEvents}, 405, "needs POST"},
		{"GET", "?query=subscription{idle}", "", nil, 200, "need a websocket"},
		{"POST", "", queryBody("subscription { idle }"), nil, 200, "need a websocket"},
		{"POST", "", queryBody("query @live { hello }"), nil, 200, "need a websocket"},
		{"POST", "", queryBody("{ nothing }"), nil, 200, "VALIDATION"},
		{"POST", "", queryBody("{ nothing }"), strict, 400, "VALIDATION"},
		{"POST", "", queryBody("{ denied }"), strict, 200, `"data":{"denied":null}`},
		{"POST", "", queryBody("{ panics }"), strict, 500, "INTERNAL"},
	} {
		reply := y.request(t, c.method, "/graphql"+c.query, c.body, c.headers...)
		if reply.status != c.status {
			t.Errorf("%s %s %.50s: status %d, want %d", c.method, c.query, c.body, reply.status, c.status)
		}
		wantParts(t, reply.text(t), c.want, `"code":`)
	}
}

func TestOtherRoutes(t *testing.T) {
	var ready atomic.Bool
	y := startToy(t, Options{Ready: ready.Load})
	if status := y.request(t, http.MethodGet, "/readyz", "").status; status != http.StatusServiceUnavailable {
		t.Errorf("/readyz before it is ready: status %d", status)
	}
	wantText(t, y.request(t, http.MethodGet, "/healthz", "").text(t), "ok\n")
	ready.Store(true)
	for path, want := range map[string]string{"/readyz": "ok", "/metrics": "go_goroutines", "/": "dashboard/main.js", "/graphiql": "GraphiQL", "/nothing": "404"} {
		wantParts(t, y.request(t, http.MethodGet, path, "").text(t), want)
	}
}

func TestSlowQueryOutlastsClientTimeoutAndFinishesDuringShutdown(t *testing.T) {
	const timeout = 300 * time.Millisecond
	y := startToy(t, Options{Limits: admission.Limits{ClientTimeout: timeout}})
	go func() {
		for y.running.Load() == 0 && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		time.AfterFunc(2*timeout, func() { close(y.proceed) })
		y.stop()
	}()
	wantText(t, y.post(t, queryBody("{ slow }")).text(t), `{"data":{"slow":null}}`)
}
