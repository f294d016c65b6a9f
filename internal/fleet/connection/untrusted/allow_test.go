package untrusted

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/secret"
)

const testToken = "hush-0123456789"

func allowList(t *testing.T, entries ...string) AllowList {
	t.Helper()
	list, err := ParseAllowList(entries)
	require.NoError(t, err)
	return list
}

// Nothing is dialled here.
func TestPermits(t *testing.T) {
	for _, c := range []struct {
		rule, host, at string
		want           bool
	}{
		{"a.example.test", "a.example.test", "192.0.2.1:443", true},
		{"A.Example.Test.", "a.EXAMPLE.test.", "10.1.2.3:443", true},
		{"a.example.test", "b.example.test", "192.0.2.1:443", false},
		{"a.example.test:6443", "a.example.test", "192.0.2.1:6443", true},
		{"a.example.test:6443", "a.example.test", "192.0.2.1:443", false},
		{"*.example.test", "a.b.example.test", "192.0.2.1:443", true},
		{"*.example.test", "example.test", "192.0.2.1:443", false},
		{"*.example.test", "badexample.test", "192.0.2.1:443", false},
		{"*.example.test", "a.example.test", "127.0.0.1:443", false},
		{"*.example.test", "a.example.test", "[::ffff:127.0.0.1]:443", false},
		{"*.example.test", "a.example.test", "169.254.1.1:443", false},
		{"*.example.test", "a.example.test", "0.0.0.0:443", false},
		{"*.example.test", "a.example.test", "[fe80::1%eth0]:443", false},
		{"*", "a.example.test", "192.0.2.1:443", true},
		{"*", "192.0.2.1", "192.0.2.1:443", false},
		{"*", "localhost", "127.0.0.1:443", false},
		{"localhost", "localhost", "[::1]:443", true},
		{"localhost", "a.example.test", "127.0.0.1:443", false},
		{"10.0.0.0/8", "a.example.test", "10.1.2.3:443", true},
		{"10.0.0.0/8", "a.example.test", "192.0.2.1:443", false},
		{"10.0.0.0/8:6443", "10.1.2.3", "10.1.2.3:443", false},
		{"10.1.2.3:443", "10.1.2.3", "[::ffff:10.1.2.3]:443", true},
		{"[fd12::/16]:443", "fd12::1", "[fd12::1]:443", true},
		{"fd12::/16", "fd12::1", "[fd12::1]:1", true},
		{"0.0.0.0/0", "192.0.2.1", "192.0.2.1:443", true},
		{"0.0.0.0/0", "169.254.1.1", "169.254.1.1:443", false},
		{"::/0", "::1", "[::1]:443", false},
		{"::1", "::1", "[::1]:443", true},
		{"127.0.0.0/8", "localhost", "127.0.0.1:443", true},
	} {
		assert.Equal(t, c.want, allowList(t, c.rule).permits(c.host, netip.MustParseAddrPort(c.at)), "%+v", c)
	}
}

func TestBadRules(t *testing.T) {
	for _, entry := range []string{"", "https://a.test", "a.test:0", "a.test:http", "a.*.test", "*a.test", "10.0.0.0/33", "10.0.0", "a.test/path"} {
		_, err := ParseAllowList([]string{entry})
		assert.Error(t, err, entry)
	}
}

func FuzzParseRule(f *testing.F) {
	for _, seed := range []string{"*.a.test:443", "[fd12::/16]:1", "10.0.0.0/8", "*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if r, err := parseRule(entry); err == nil {
			require.NotEqual(t, r.name != "", r.prefix.IsValid(), "a rule is a name or a prefix")
		}
	})
}

// counted is a loopback server that counts its connections.
type counted struct {
	*httptest.Server
	addr        string
	connections atomic.Int32
}

func serve(t *testing.T, start func(*httptest.Server), handler http.HandlerFunc) *counted {
	s := &counted{Server: httptest.NewUnstartedServer(handler)}
	s.addr = s.Listener.Addr().String()
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func serveTLS(t *testing.T, handler http.HandlerFunc) *counted {
	return serve(t, (*httptest.Server).StartTLS, handler)
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

// fetch uses a copy of the configuration, as the fleet's callers do.
func fetch(t *testing.T, host, proxy string, allow ...string) (string, error) {
	settings := Settings{Credentials: Credentials{Token: secret.New(testToken)}, Insecure: true, Proxy: secret.New(proxy)}
	config := settings.Target(host, "", allowList(t, allow...)).Config()
	client, err := rest.HTTPClientFor(rest.CopyConfig(config))
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, host, nil)
	require.NoError(t, err)
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestDialChecksTheResolvedAddress(t *testing.T) {
	s := serveTLS(t, hello)
	_, port, _ := net.SplitHostPort(s.addr)
	for _, allow := range [][]string{nil, {"127.0.0.1:1"}, {"*"}} {
		_, err := fetch(t, s.URL, "", allow...)
		require.ErrorContains(t, err, "--allow-host", allow)
		_, err = fetch(t, "https://localhost:"+port, "", allow...)
		require.ErrorContains(t, err, "--allow-host", allow)
	}
	require.Zero(t, s.connections.Load())
	body, err := fetch(t, s.URL, "", s.addr)
	require.NoError(t, err)
	require.Equal(t, "hello", body)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	other := serveTLS(t, hello)
	s := serveTLS(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP)
	_, err := fetch(t, s.URL, "", s.addr, other.addr)
	require.ErrorContains(t, err, "redirect")
	require.Zero(t, other.connections.Load())
}

func TestProxyAndHostMustBothBeAllowed(t *testing.T) {
	s := serveTLS(t, hello)
	proxy := serve(t, (*httptest.Server).Start, func(w http.ResponseWriter, _ *http.Request) {
		upstream, err := net.Dial("tcp", s.addr)
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = upstream.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = client.Close() }()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(upstream, client) }()
		_, _ = io.Copy(client, upstream)
	})
	for _, only := range []string{s.addr, proxy.addr} {
		_, err := fetch(t, s.URL, proxy.URL, only)
		require.ErrorContains(t, err, "--allow-host")
	}
	require.Zero(t, proxy.connections.Load()+s.connections.Load())
	body, err := fetch(t, s.URL, proxy.URL, s.addr, proxy.addr)
	require.NoError(t, err)
	require.Equal(t, "hello", body)
	require.EqualValues(t, 1, proxy.connections.Load())
}

// client-go turns to the environment only where Proxy is nil.
func TestEnvironmentProxyIsIgnored(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://proxy.example.test")
	choose := Settings{}.Target("https://a.example.test:6443", "", allowList(t, "*.example.test")).Config().Proxy
	require.NotNil(t, choose)
	proxy, err := choose(&http.Request{URL: &url.URL{Scheme: "https", Host: "a.example.test"}})
	require.NoError(t, err)
	require.Nil(t, proxy)
}

func TestQuotedCredentialsAreMasked(t *testing.T) {
	s := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	body, err := fetch(t, s.URL, "", s.addr)
	require.NoError(t, err)
	require.Equal(t, "refused: Bearer ***************\n", body)
}
