package fleet

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/lab"
)

// A registered cluster need not name a namespace.
func TestSourceWithoutANamespaceFallsBackToDefault(t *testing.T) {
	t.Parallel()
	c := shared(t)
	config := c.ConfigFor(c.Users[3])
	r := start(t, "", func(o *Options) {
		o.Providers = []source.Provider{source.Static(source.Cluster{Name: "lab", Target: connection.NewTarget(config, "", nil)})}
	})
	wantList(t, r.awaitState("lab", cache.Ready).Table(pods).ConfiguredNamespaces(), "default")
}

// The front reports a deletion that the server knows nothing of, which is what a restore leaves behind.
func TestRestoreThatOnlyUndoesADeletion(t *testing.T) {
	t.Parallel()
	c := shared(t)
	addPods(t, c, "undeleted")
	kubectl(t, c, "create", "serviceaccount", "lost", "-n", "undeleted")
	lost := kubectl(t, c, "get", "serviceaccount", "lost", "-n", "undeleted", "-o", "json")
	accounts := cache.Kind{Kind: "ServiceAccount"}
	f := newFront(t, c)
	var reported atomic.Bool
	cut := f.cutOff(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path != "/api/v1/serviceaccounts" || !r.URL.Query().Has("timeoutSeconds") || reported.Swap(true) {
			server.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"type": "DELETED", "object": %s}`, lost)
	})
	r := start(t, kubeconfigOf(t, via(f.config)))
	r.awaitState("lab", cache.Ready)
	r.Want("lab", accounts)
	r.awaitTable(accounts, cache.TableReady)
	cut()
	eventually(t, "the restore to be noticed", func() bool { return strings.Contains(r.log.String(), "restore from a backup") })
	r.await("lab", "the account", func(c *cache.Cluster) bool {
		return c.State == cache.Ready && c.Table(accounts).Get(cache.Key{Namespace: "undeleted", Name: "lost"}) != nil
	})
}

func TestListThatAlwaysExpiresFailsAlone(t *testing.T) {
	t.Parallel()
	f := newFront(t, shared(t))
	f.divert(uriHas("/api/v1/pods"), refuse(http.StatusGone))
	r := start(t, kubeconfigOf(t, via(f.config)))
	if status := r.awaitState("lab", cache.Ready).Table(pods).TableStatus; status.State != cache.TableFailed {
		t.Errorf("got %+v", status)
	}
}

func TestClusterIsNotReadyWhileDiscoveryHoldsUpItsWatches(t *testing.T) {
	t.Parallel()
	f := newFront(t, shared(t))
	path := kubeconfigOf(t, via(f.config))
	r := start(t, path, func(o *Options) { o.StallTimeout = 2 * time.Second })
	r.awaitState("lab", cache.Ready)
	f.divert(func(r *http.Request) bool { return r.URL.Path == "/apis" }, hang)
	check(t, lab.WriteKubeconfig(path, lab.Context{Name: "lab", Config: f.config, Namespace: "other"}))
	// Discovery's own timeout would give another message.
	wantText(t, r.awaitState("lab", cache.Stale).Message, catchingUp)
}
