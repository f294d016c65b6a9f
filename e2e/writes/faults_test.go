package writes_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// faultyProxy stands before an API server, and hands the next request for one path to a fault.
type faultyProxy struct {
	lab.Context
	upstream *httputil.ReverseProxy

	mu       sync.Mutex
	path     string
	fault    http.HandlerFunc
	arrivals []time.Time
}

func newFaultyProxy(t *testing.T, c *lab.Cluster) *faultyProxy {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	p := &faultyProxy{upstream: httputil.NewSingleHostReverseProxy(target)}
	p.upstream.ErrorLog = log.New(io.Discard, "", 0)
	p.upstream.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(p)
	server.EnableHTTP2, server.Config.ErrorLog = true, p.upstream.ErrorLog
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.Name, p.Config = c.Name, rest.CopyConfig(c.Config)
	p.Config.Host, p.Config.CAData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return p
}

func (p *faultyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	serve := p.upstream.ServeHTTP
	p.mu.Lock()
	if r.URL.Path == p.path {
		p.arrivals = append(p.arrivals, time.Now())
		if len(p.arrivals) == 1 {
			serve = p.fault
		}
	}
	p.mu.Unlock()
	serve(w, r)
}

func (p *faultyProxy) failOnce(path string, fault http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.path, p.fault, p.arrivals = path, fault, nil
}

// requests returns when each request for the path has come.
func (p *faultyProxy) requests() []time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.arrivals
}

func replyWith(status int, retryAfter, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if gjson.Valid(body) {
			w.Header().Set("Content-Type", "application/json")
		}
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (w writeTarget) scale(t *testing.T, g *h.Gateway, replicas int, dryRun bool) gjson.Result {
	return g.Query(t, `mutation($id: ID!, $n: Int!, $dry: Boolean!) { it: workloadScale(id: $id, replicas: $n, dryRun: $dry) { errors { field code message } } }`,
		h.Vars{"id": w.id, "n": replicas, "dry": dryRun}).Get("it")
}

func TestWriteOfUnknownOutcomeSaysSo(t *testing.T) {
	t.Parallel()
	w := newWriteTarget(t)
	proxy := newFaultyProxy(t, w.cluster)
	g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, proxy), "--enable-writes").Ready(t)
	const doubt = "may or may not have been made"

	for i, lostAnswer := range []http.HandlerFunc{
		replyWith(http.StatusBadGateway, "1", "<html>Bad Gateway</html>"),
		replyWith(http.StatusGatewayTimeout, "1", "<html>Gateway Timeout</html>"),
		replyWith(http.StatusServiceUnavailable, "1", "upstream connect error or disconnect/reset before headers"),
		replyWith(http.StatusGatewayTimeout, "1", `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 504, "reason": "Timeout", "message": "Timeout"}`),
		replyWith(http.StatusInternalServerError, "1", `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 500, "message": "etcdserver: request timed out"}`),
		replyWith(http.StatusOK, "1", "<html>Sign in</html>"),
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		proxy.failOnce(w.path+"/scale", func(reply http.ResponseWriter, r *http.Request) {
			proxy.upstream.ServeHTTP(httptest.NewRecorder(), r)
			lostAnswer(reply, r)
		})
		assertRefused(t, w.scale(t, g, 10+i, false), "UNAVAILABLE", "", doubt)
		assert.EqualValues(t, 10+i, w.replicas(t))
		assert.Len(t, proxy.requests(), 1, "it is not sent again")
	}

	proxy.failOnce(w.path+"/scale", replyWith(http.StatusBadGateway, "1", ""))
	dryRun := w.scale(t, g, 1, true)
	assertRefused(t, dryRun, "UNAVAILABLE", "", "502")
	assert.NotContains(t, dryRun.Raw, doubt)
	invalid := w.scale(t, g, -1, false)
	assert.Equal(t, "BAD_USER_INPUT", invalid.Get("errors.0.code").Str)
	assert.NotContains(t, invalid.Raw, doubt)
}

func TestActionsHonourRetryAfter(t *testing.T) {
	t.Parallel()
	w := newWriteTarget(t)
	h.Kubectl(t, w.cluster, "create", "secret", "generic", "s", "--namespace", w.namespace, "--from-literal=k=v")
	h.Create(t, w.cluster, fixture.PodsPath(w.namespace), `{metadata: {name: p}, spec: {nodeName: nowhere, containers: [{name: app, image: app}]}}`)
	proxy := newFaultyProxy(t, w.cluster)
	g := h.Start(t, nil, "--kubeconfig", h.Kubeconfig(t, proxy), "--enable-writes", "--enable-secret-values").Ready(t)
	const plain = "Too many requests, please try again later."
	assertWaited := func() {
		t.Helper()
		requests := proxy.requests()
		require.Len(t, requests, 2)
		assert.GreaterOrEqual(t, requests[1].Sub(requests[0]), 2*time.Second)
	}

	proxy.failOnce(w.path+"/scale", replyWith(http.StatusTooManyRequests, "2", plain))
	requireWritten(t, w.scale(t, g, 4, false))
	assertWaited()
	assert.EqualValues(t, 4, w.replicas(t))

	proxy.failOnce("/api/v1/namespaces/"+w.namespace+"/secrets/s",
		replyWith(http.StatusTooManyRequests, "2", `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 429, "reason": "TooManyRequests"}`))
	revealed := g.Query(t, `mutation($ns: String) { secretReveal(cluster: "bare", namespace: $ns, name: "s") { values { text } } }`, h.Vars{"ns": w.namespace})
	assert.Equal(t, "v", revealed.Get("secretReveal.values.0.text").Str)
	assertWaited()

	// The pod has no kubelet, so the second answer is the API server's own error.
	proxy.failOnce(fixture.PodsPath(w.namespace)+"/p/log", replyWith(http.StatusTooManyRequests, "2", plain))
	logs := g.Do(t, `query($ns: String!) { pods(filter: {namespaces: [$ns]}) { items { logs { container } } } }`, h.Vars{"ns": w.namespace})
	assert.Contains(t, logs.Get("errors.0.message").Str, "nowhere")
	assertWaited()

	proxy.failOnce(w.path+"/scale", replyWith(http.StatusTooManyRequests, "3600", plain))
	assertRefused(t, w.scale(t, g, 5, false), "UNAVAILABLE", "", "did not carry out this one; try again in 1h")
	assert.Len(t, proxy.requests(), 1)
	assert.EqualValues(t, 4, w.replicas(t))
}
