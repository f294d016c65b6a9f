package harness

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/lab"
)

// Route is one gateway's own way to an API server. Its kubeconfig names a URL that other gateways may have too,
// and an HTTP proxy that leads to the API server whatever the URL says. It is a [lab.Endpoint].
type Route struct {
	lab.Context
	// Proxy breaks and mends the route.
	*lab.Proxy
}

// NewRoute starts a route that stops when the test ends. The host must be on loopback, which the servers' certificates name.
func NewRoute(tb testing.TB, name, host string, to *rest.Config) *Route {
	tb.Helper()
	tunnels := httptest.NewServer(tunnelTo(strings.TrimPrefix(to.Host, "https://")))
	tb.Cleanup(tunnels.Close)
	proxy, err := lab.NewProxy(tunnels.Listener.Addr().String())
	require.NoError(tb, err)
	tb.Cleanup(proxy.Close)
	config := rest.CopyConfig(to)
	config.Host, config.Proxy = host, http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Addr()})
	return &Route{lab.Context{Name: name, Config: config}, proxy}
}

// tunnelTo answers every CONNECT request with a tunnel to one address.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		// A failure on either side ends both copies.
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}
