package fleet

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/lab"
)

func shortWatches(o *Options) { o.WatchTimeout = 3 * time.Second }

// lists counts the lists so far, streamed or paged.
func (f *front) lists() int { return f.count("sendInitialEvents") + f.count("limit=500") }

// muted drops what is written while it is set, and then holds the response open, as a stuck proxy does.
type muted struct {
	http.ResponseWriter
	set *atomic.Bool
}

func (m muted) Write(p []byte) (int, error) {
	if m.set.Load() {
		return len(p), nil
	}
	return m.ResponseWriter.Write(p)
}

func (m muted) Unwrap() http.ResponseWriter { return m.ResponseWriter }

func TestSilentWatch(t *testing.T) {
	t.Parallel()
	c := shared(t)
	addPods(t, c, "muted", "a", "b")
	f := newFront(t, c)
	var stuck atomic.Bool
	f.set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path != "/api/v1/pods" || !r.URL.Query().Has("watch") {
			server.ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(muted{w, &stuck}, r)
		if stuck.Load() {
			hang(w, r)
		}
	})
	r := start(t, kubeconfigOf(t, via(f.config)), shortWatches, func(o *Options) { o.StallTimeout = 2 * time.Second })
	r.awaitNames(pods, "muted", "a", "b")

	// Every watch of pods is silent from here on, so only a list can tell.
	stuck.Store(true)
	kubectl(t, c, "delete", "-n", "muted", "pod/b")
	addPods(t, c, "muted", "c")
	r.awaitNames(pods, "muted", "a", "c")
}

func TestWatchesAreRenewedWithoutAList(t *testing.T) {
	t.Parallel()
	c := shared(t)
	addPods(t, c, "renewed", "a")
	kubectl(t, c, "create", "secret", "generic", "a", "-n", "renewed", "--from-literal=key=value")
	leases := cache.Kind{Group: "coordination.k8s.io", Kind: "Lease"}
	f := newFront(t, c)
	r := start(t, kubeconfigOf(t, via(f.config)), shortWatches, func(o *Options) { o.WatchSecrets = true })
	r.awaitState("lab", cache.Ready)
	for _, kind := range []cache.Kind{secrets, leases} {
		r.Want("lab", kind)
		r.awaitTable(kind, cache.TableReady)
	}
	lists := f.lists()
	eventually(t, "three renewals", func() bool { return f.count("/leases?", "timeoutSeconds") >= 3 })
	addPods(t, c, "renewed", "b")
	r.awaitNames(pods, "renewed", "a", "b")
	if f.lists() != lists {
		t.Errorf("listed again:\n%s", &f.requests)
	}
}

// cutOff has a front end its open requests when the returned function is called, and pass later ones to next.
func (f *front) cutOff(t *testing.T, next interceptor) (cut func()) {
	open, cut := context.WithCancel(t.Context())
	f.set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if open.Err() != nil {
			next(w, r, server)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(open, cancel)()
		server.ServeHTTP(w, r.WithContext(ctx))
	})
	return cut
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	c := shared(t)
	addPods(t, c, "throttled", "a", "b")
	f := newFront(t, c)
	const retryAfter = 5 * time.Second
	var refusals logBuffer
	var until atomic.Int64
	cut := f.cutOff(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if time.Now().UnixNano() > until.Load() {
			server.ServeHTTP(w, r)
			return
		}
		_, _ = refusals.Write([]byte(r.URL.Path + "\n"))
		w.Header().Set("Retry-After", "5")
		refuse(http.StatusTooManyRequests)(w, r)
	})
	r := start(t, kubeconfigOf(t, via(f.config)))
	before := r.awaitState("lab", cache.Ready)
	lists := f.lists()

	until.Store(time.Now().Add(retryAfter).UnixNano())
	cut()
	wantList(t, names(r.awaitTable(pods, cache.TableFailed), "throttled"), "a", "b")
	kubectl(t, c, "delete", "-n", "throttled", "pod/b")
	addPods(t, c, "throttled", "c")
	after := r.awaitNames(pods, "throttled", "a", "c")

	if f.lists() != lists || after.Position.Epoch != before.Position.Epoch {
		t.Errorf("listed again:\n%s", &f.requests)
	}
	seen := map[string]bool{}
	for path := range strings.Lines(refusals.String()) {
		// A probe and a watcher can ask for namespaces at the same moment.
		if seen[path] && path != "/api/v1/namespaces\n" {
			t.Errorf("asked again before the time was up: %s", path)
		}
		seen[path] = true
	}
}

func TestRotatedTokenCausesNoList(t *testing.T) {
	t.Parallel()
	c := shared(t)
	addPods(t, c, "rotated", "a")
	for _, name := range []string{"file", "kubeconfig"} {
		f := newFront(t, c)
		var valid atomic.Value
		valid.Store("first")
		f.set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Header.Get("Authorization") == "Bearer "+valid.Load().(string) {
				r.Header.Set("Authorization", "Bearer "+c.Config.BearerToken)
			}
			server.ServeHTTP(w, r)
		})
		f.config.BearerToken = "first"
		path := kubeconfigOf(t, via(f.config))
		rotate := func() {
			f.config.BearerToken = "second"
			check(t, lab.WriteKubeconfig(path, via(f.config)))
		}
		if name == "file" {
			token := writeFile(t, filepath.Join(t.TempDir(), "token"), "first")
			path = editKubeconfig(t, path, func(config *clientcmdapi.Config) { config.AuthInfos["lab"] = &clientcmdapi.AuthInfo{TokenFile: token} })
			rotate = func() { writeFile(t, token, "second") }
		}
		r := start(t, path, shortWatches)
		r.awaitState("lab", cache.Ready)
		lists := f.lists()

		// The old token stops working before the new one arrives.
		valid.Store("second")
		r.awaitState("lab", cache.Stale)
		addPods(t, c, "rotated", name)
		rotate()
		r.await("lab", "the new pod", func(c *cache.Cluster) bool {
			return c.State == cache.Ready && c.Table(pods).Get(cache.Key{Namespace: "rotated", Name: name}) != nil
		})
		r.stop()
		if f.lists() != lists {
			t.Errorf("%s: listed again:\n%s", name, &f.requests)
		}
	}
}

func TestIdleNamespaceIsDropped(t *testing.T) {
	t.Parallel()
	c := shared(t)
	user := c.Users[3]
	for _, namespace := range []string{"home", "visited"} {
		addPods(t, c, namespace, namespace)
		kubectl(t, c, "create", "rolebinding", "own", "-n", namespace, "--clusterrole=cluster-admin", "--user="+user.Name)
	}
	r := start(t, kubeconfigOf(t, lab.Context{Name: "lab", Config: c.ConfigFor(user), Namespace: "home"}),
		func(o *Options) { o.IdleTimeout = 2 * time.Second })
	if identity := r.awaitState("lab", cache.Ready).Identity; identity == "" || cache.HasUID(identity) {
		t.Errorf("got the identity %q, where only the authority can be known", identity)
	}
	eventually(t, "the namespace", func() bool {
		r.Want("lab", pods, "visited")
		return r.now("lab").Table(pods).Current("visited")
	})
	if table := r.awaitNames(pods, "", "home").Table(pods); table.Current("visited") {
		t.Errorf("its pods are gone, but it counts as watched: %+v", table.TableStatus)
	}
}

func TestMetricsAPIAnswersWithNothing(t *testing.T) {
	t.Parallel()
	c := shared(t)
	check(t, c.Apply(t.Context(), "{apiVersion: v1, kind: Node, metadata: {name: unmeasured}}"))
	for _, body := range []string{"", "{}", `{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "NodeMetricsList", "items": []}`} {
		f := newFront(t, c)
		f.divert(uriHas("/metrics.k8s.io/v1beta1/nodes"), func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(body))
		})
		r := start(t, kubeconfigOf(t, via(f.config)))
		samples := r.await("lab", "a poll", func(c *cache.Cluster) bool {
			return c.Table(nodes).Samples.State == cache.SamplesFresh || c.Table(nodes).Samples.Message != ""
		}).Table(nodes).Samples
		r.stop()
		if samples.State == cache.SamplesFresh {
			t.Errorf("%q counts as fresh samples", body)
		}
	}
}

func TestMetricsAPIStopsMeasuring(t *testing.T) {
	t.Parallel()
	f := newFront(t, shared(t))
	var second atomic.Int32
	f.divert(uriHas("/metrics.k8s.io/v1beta1/pods"), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList",
			"items": [{"metadata": {"namespace": "default", "name": "a"}, "timestamp": "2020-01-01T00:00:0%dZ"}]}`, second.Load())
	})
	r := start(t, kubeconfigOf(t, via(f.config)), func(o *Options) { o.UsageInterval = 100 * time.Millisecond })
	wantText(t, r.awaitSamples(cache.SamplesStale).Samples.Message, "no new sample since 2020-01-01T00:00:00Z")
	second.Store(1)
	r.awaitSamples(cache.SamplesFresh)
}
