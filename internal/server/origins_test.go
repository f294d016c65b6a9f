package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

func TestOneAllowListForEveryTransport(t *testing.T) {
	y := startToy(t, Options{AllowOrigins: []string{"http://localhost:5173", "HTTPS://App.Example:443/"}})
	upgrade := []string{
		"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13",
		"Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA==", "Sec-WebSocket-Protocol", transportWS.name,
	}
	for _, c := range []struct {
		host, origin string
		allowed      bool
	}{
		{"", "", true},
		{"", y.url, true},
		{"", "http://localhost:5173", true},
		{"", "https://app.example", true},
		{"localhost:9", "http://localhost:9", true},
		{"[::1]:9", "", true},
		{"app.example", "https://app.example", true},
		{"", "http://localhost:5174", false},
		{"", "http://app.example", false},
		{"", "https://app.example.other.example", false},
		{"", "null", false},
		{"other.example", "", false},
		{"other.example:8080", "http://other.example:8080", false},
		{"localhost.other.example", "", false},
	} {
		headers := []string{"Host", c.host, "Origin", c.origin}
		for name, reply := range map[string]httpReply{
			"POST":    y.post(t, queryBody("{hello}"), headers...),
			"GET":     y.request(t, http.MethodGet, "/graphql?query={hello}", "", headers...),
			"SSE":     y.post(t, queryBody("{hello}"), append([]string{"Accept", transport.MediaEvents}, headers...)...),
			"upgrade": y.request(t, http.MethodGet, "/graphql", "", append(headers, upgrade...)...),
			"metrics": y.request(t, http.MethodGet, "/metrics", "", headers...),
		} {
			shared := reply.header.Get("Access-Control-Allow-Origin")
			if c.allowed && (reply.status > http.StatusOK || shared != c.origin) ||
				!c.allowed && (reply.status != http.StatusForbidden || shared != "" || !strings.Contains(reply.text(t), code.Forbidden)) {
				t.Errorf("%s with %+v: status %d, shared with %q", name, c, reply.status, shared)
			}
		}
	}

	preflight := y.request(t, http.MethodOptions, "/graphql", "", "Origin", "http://localhost:5173",
		"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
	wantText(t, preflight.header.Get("Access-Control-Allow-Headers"), "authorization,content-type")
}
