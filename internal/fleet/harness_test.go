package fleet

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source/kubeconfig"
	"github.com/fleetgraph/fleetgraph/internal/fleet/watch"
	"github.com/fleetgraph/fleetgraph/lab"
)

// patience is how long a test waits for anything, on however busy a machine.
const patience = time.Minute

var (
	sharedCluster *lab.Cluster
	startShared   = sync.OnceValue(func() (err error) {
		// Without a watch cache, compaction expires watches on config maps.
		flags := []string{"--watch-cache-sizes=configmaps#0"}
		sharedCluster, err = lab.Start(context.Background(), lab.Options{APIServerFlags: flags})
		return err
	})
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(runner{m})
}

// runner stops the shared cluster before leaks are counted.
type runner struct{ m *testing.M }

func (r runner) Run() int {
	code := r.m.Run()
	if sharedCluster != nil {
		sharedCluster.Stop()
	}
	return code
}

// shared returns the API server that the tests have in common.
func shared(t *testing.T) *lab.Cluster {
	t.Helper()
	check(t, startShared())
	return sharedCluster
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// writeFile replaces a file in one step, and returns its path.
func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path+".new", []byte(content), 0o600))
	check(t, os.Rename(path+".new", path))
	return path
}

func kubeconfigOf(t *testing.T, endpoints ...lab.Endpoint) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	check(t, lab.WriteKubeconfig(path, endpoints...))
	return path
}

func via(config *rest.Config) lab.Context { return lab.Context{Name: "lab", Config: config} }

func kubectl(t *testing.T, c *lab.Cluster, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...)
	check(t, err)
	return out
}

// addPods creates a namespace with pods in it.
func addPods(t *testing.T, c *lab.Cluster, namespace string, names ...string) {
	t.Helper()
	manifests := fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}", namespace)
	for _, name := range names {
		manifests += fmt.Sprintf("\n---\napiVersion: v1\nkind: Pod\nmetadata: {namespace: %s, name: %s}\n", namespace, name)
		manifests += "spec: {containers: [{name: app, image: app}]}"
	}
	check(t, c.Apply(t.Context(), manifests))
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func fromFiles(t *testing.T, log *slog.Logger, paths ...string) source.Provider {
	t.Helper()
	provider, err := kubeconfig.New(kubeconfig.Options{Files: paths, ReloadInterval: 20 * time.Millisecond, Logger: log})
	check(t, err)
	return provider
}

// running is a fleet under test.
type running struct {
	*Fleet
	t    *testing.T
	log  *logBuffer
	stop func()
}

// start runs a fleet with short timings, which tune may change, until the test ends.
func start(t *testing.T, path string, tune ...func(*Options)) *running {
	t.Helper()
	r := &running{t: t, log: &logBuffer{}}
	opts := Options{
		Logger:        slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Config:        watch.Config{ProbeInterval: 500 * time.Millisecond, RefreshInterval: time.Second, FirstSyncTimeout: time.Hour},
		UsageInterval: 600 * time.Millisecond,
	}
	if path != "" {
		opts.Providers = []source.Provider{fromFiles(t, opts.Logger, path)}
	}
	for _, change := range tune {
		change(&opts)
	}
	var err error
	r.Fleet, err = New(cache.NewStore(cache.Options{}), opts)
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() { defer close(done); r.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		select {
		case <-done:
		case <-time.After(patience):
			t.Error("Run does not return")
		}
	})
	t.Cleanup(func() {
		r.stop()
		if t.Failed() {
			t.Log(r.log)
		}
	})
	return r
}

func (r *running) now(name string) *cache.Cluster { return r.store.Snapshot().Cluster(name) }

// await returns the cluster from the first snapshot seen in which it meets a condition.
func (r *running) await(name, what string, holds func(*cache.Cluster) bool) *cache.Cluster {
	r.t.Helper()
	for timeout := time.After(patience); ; {
		snapshot := r.store.Snapshot()
		c := snapshot.Cluster(name)
		if c != nil && holds(c) {
			return c
		}
		select {
		case <-snapshot.Superseded():
		case <-timeout:
			if c != nil {
				r.t.Logf("cluster: state %d, %q", c.State, c.Message)
				for kind, table := range c.Tables() {
					r.t.Logf("%s: %+v", kind, table.TableStatus)
				}
			}
			r.t.Fatalf("gave up waiting for %s in %s", what, name)
		}
	}
}

func (r *running) awaitState(name string, state cache.ClusterState) *cache.Cluster {
	r.t.Helper()
	return r.await(name, "the state "+stateNames[state], func(c *cache.Cluster) bool { return c.State == state })
}

// awaitTable waits for a state of a table in the cluster "lab".
func (r *running) awaitTable(kind cache.Kind, state cache.TableState) *cache.Table {
	r.t.Helper()
	return r.await("lab", fmt.Sprintf("%s in state %d", kind, state), func(c *cache.Cluster) bool {
		return c.Table(kind) != nil && c.Table(kind).State == state
	}).Table(kind)
}

// awaitNames waits until a ready table in the cluster "lab" holds just these objects in a namespace.
func (r *running) awaitNames(kind cache.Kind, namespace string, want ...string) *cache.Cluster {
	r.t.Helper()
	return r.await("lab", fmt.Sprintf("%s %q", kind, want), func(c *cache.Cluster) bool {
		table := c.Table(kind)
		return table != nil && table.State == cache.TableReady && slices.Equal(names(table, namespace), want)
	})
}

func names(table *cache.Table, namespace string) (all []string) {
	for r := range table.All(cache.Range{Namespace: namespace}) {
		all = append(all, r.Name)
	}
	return all
}

// changes describes what the log holds on a kind's records between two moments.
func changes(t *testing.T, from, to *cache.Cluster, kind cache.Kind) (all []string) {
	t.Helper()
	entries, ok := to.Since(from.Position)
	if !ok {
		t.Fatal("the log is broken")
	}
	for _, change := range entries {
		switch {
		case change.Kind != kind:
		case change.Type == cache.TableReloaded:
			all = append(all, "reloaded")
		case change.Type != cache.RecordChanged:
		case change.New == nil:
			all = append(all, "deleted "+change.Old.Name)
		case change.Old == nil:
			all = append(all, "added "+change.New.Name)
		default:
			all = append(all, "changed "+change.New.Name)
		}
	}
	return all
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// interceptor answers a request itself, or passes it to the API server.
type interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

// front is a reverse proxy that serves an API server under a path, and notes every request.
type front struct {
	config    *rest.Config
	intercept atomic.Pointer[interceptor]
	requests  logBuffer
}

func newFront(t *testing.T, c *lab.Cluster) *front {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	check(t, err)
	tlsConfig, err := rest.TLSConfigFor(c.Config)
	check(t, err)
	transport := &http.Transport{TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = transport, -1, log.New(io.Discard, "", 0)

	f := &front{}
	f.pass()
	const prefix = "/clusters/one"
	server := httptest.NewUnstartedServer(http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(&f.requests, r.URL.RequestURI(), r.Header.Get("Accept"))
		(*f.intercept.Load())(w, r, proxy)
	})))
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.StartTLS()
	t.Cleanup(func() {
		server.Close()
		transport.CloseIdleConnections()
	})
	f.config = rest.CopyConfig(c.Config)
	f.config.Host = server.URL + prefix
	f.config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return f
}

func (f *front) set(intercept interceptor) { f.intercept.Store(&intercept) }

func (f *front) pass() {
	f.set(func(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) })
}

// divert answers the requests that match, and passes the others on.
func (f *front) divert(match func(*http.Request) bool, answer http.HandlerFunc) {
	f.set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if match(r) {
			server = answer
		}
		server.ServeHTTP(w, r)
	})
}

// count returns the number of requests so far that have all the parts.
func (f *front) count(parts ...string) (n int) {
	for line := range strings.Lines(f.requests.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			n++
		}
	}
	return n
}

func uriHas(part string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.Contains(r.URL.RequestURI(), part) }
}

func refuse(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "refused by the test", code) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
