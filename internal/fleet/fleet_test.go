package fleet

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// load builds a fleet that never runs, and so contacts nothing.
func load(t *testing.T, path string, opts Options) *Fleet {
	t.Helper()
	opts.Logger = slog.New(slog.DiscardHandler)
	opts.Providers = append(opts.Providers, fromFiles(t, opts.Logger, path))
	f, err := New(cache.NewStore(cache.Options{}), opts)
	check(t, err)
	return f
}

func TestBrokenContextIsOneUnreachableCluster(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "config"), `
clusters:
- {name: good, cluster: {server: "https://127.0.0.1:1"}}
- {name: proxied, cluster: {server: "https://127.0.0.1:1", proxy-url: "ftp://me:hunter2@127.0.0.1:2"}}
users:
- {name: certified, user: {client-certificate: gone.crt, client-key: gone.key}}
contexts:
- {name: good, context: {cluster: good}}
- {name: no-cluster, context: {cluster: other}}
- {name: no-user, context: {cluster: good, user: nobody}}
- {name: no-file, context: {cluster: good, user: certified}}
- {name: bad-proxy, context: {cluster: proxied}}
`)
	f := load(t, path, Options{Labels: map[string]map[string]string{"good": {"env": "prod"}}})
	snapshot := f.store.Snapshot()
	for name, cause := range map[string]string{
		"no-cluster": `cluster "other" is not defined`, "no-user": `user "nobody" is not defined`, "no-file": "gone.crt", "bad-proxy": "proxy-url",
	} {
		c := snapshot.Cluster(name)
		if _, usable := f.Config(name); usable || c.State != cache.Unreachable || strings.Contains(c.Message, "hunter2") {
			t.Errorf("%s: usable %t, state %d, %q", name, usable, c.State, c.Message)
		}
		wantText(t, c.Message, path, cause)
	}
	good := snapshot.Cluster("good")
	if good.State != cache.Syncing || good.Labels["env"] != "prod" || f.Ready() {
		t.Errorf("got %+v, ready %t", good.ClusterStatus, f.Ready())
	}
	for _, kind := range kinds.BuiltIn() {
		if table := good.Table(kind.GroupKind); (table != nil && table.State == cache.TableSyncing) != (kind.Watch == kinds.Always) {
			t.Errorf("%s: got the table %v", kind.Kind, table)
		}
	}
}

func TestConfigIsACopy(t *testing.T) {
	f := load(t, writeFile(t, filepath.Join(t.TempDir(), "config"), `
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: login}}}]
contexts: [{name: prod, context: {cluster: c, user: u}}]
`), Options{})
	config, _ := f.Config("prod")
	config.Impersonate.UserName, config.ExecProvider.Command = "someone", "other"
	config, _ = f.Config("prod")
	if config.Impersonate.UserName != "" || config.ExecProvider.Command != "login" {
		t.Errorf("got %v", config)
	}
	if _, ok := f.Config("other"); ok {
		t.Error("an unknown cluster has a configuration")
	}
}

// changing is a provider whose list the test replaces.
type changing struct{ source.Provider }

func TestTheFirstProviderKeepsItsNames(t *testing.T) {
	listing := func(from cache.Source, names ...string) source.Provider {
		var clusters []source.Cluster
		for _, name := range names {
			clusters = append(clusters, source.Cluster{Name: name, Config: cache.ClusterConfig{Source: from}, Target: connection.NewTarget(&rest.Config{}, "", nil)})
		}
		return source.Static(clusters...)
	}
	first, log := &changing{listing(cache.FromKubeconfig, "own")}, &logBuffer{}
	f, err := New(cache.NewStore(cache.Options{}), Options{
		Providers: []source.Provider{first, listing(cache.FromRegistry, "own", "later", "other")}, Logger: slog.New(slog.NewTextHandler(log, nil)),
	})
	check(t, err)
	assert.Equal(t, sets.New("own"), f.NamesExcept(cache.FromRegistry))

	first.Provider = listing(cache.FromKubeconfig, "later")
	f.Sync()
	assert.Nil(t, f.store.Snapshot().Cluster("own"), "a name from the start stays reserved")
	assert.Equal(t, cache.FromKubeconfig, f.store.Snapshot().Cluster("later").Config.Source)
	assert.Equal(t, sets.New("own", "later"), f.Reserved())
	assert.Equal(t, sets.New("other"), f.NamesExcept(cache.FromKubeconfig))
	assert.Equal(t, 2, strings.Count(log.String(), "is not served"), "each clash is logged once")
}
