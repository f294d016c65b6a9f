package fleet

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// kubeadm returns a kubeconfig whose cluster and user are named as kubeadm names them.
func kubeadm(server, token string, contexts ...string) string {
	text := fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
- {name: kubernetes, cluster: {server: %q}}
users:
- {name: admin, user: {token: %q}}
contexts:
`, server, token)
	for _, name := range contexts {
		text += fmt.Sprintf("- {name: %q, context: {cluster: kubernetes, user: admin}}\n", name)
	}
	return text
}

// load builds a fleet that never runs, and so contacts nothing.
func load(opts Options) (*Fleet, error) {
	opts.Logger = slog.New(slog.DiscardHandler)
	return New(cache.NewStore(cache.Options{}), opts)
}

// summary lists each cluster's name, server and token.
func summary(t *testing.T, opts Options) (all []string) {
	t.Helper()
	f, err := load(opts)
	check(t, err)
	for _, c := range f.store.Snapshot().Clusters {
		config, ok := f.Config(c.Name)
		if !ok {
			t.Fatalf("%s has no configuration: %s", c.Name, c.Message)
		}
		all = append(all, c.Name+" "+config.Host+" "+config.BearerToken)
	}
	return all
}

const one, two = "https://127.0.0.1:1", "https://127.0.0.1:2"

func TestKubeconfigAsUsersSaveIt(t *testing.T) {
	clean := kubeadm(one, "a", "arn:aws:eks:eu-west-1:1:cluster/prod")
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	check(t, err)
	for name, content := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean,
		"JSON": string(asJSON), "JSON with BOM": "\ufeff" + string(asJSON) + "\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := writeFile(t, filepath.Join(t.TempDir(), "config"), content)
			wantList(t, summary(t, Options{Kubeconfigs: []string{path}}), "arn:aws:eks:eu-west-1:1:cluster/prod "+one+" a")
		})
	}
}

func TestUnusableKubeconfig(t *testing.T) {
	good := kubeadm(one, "hunter2", "prod")
	for name, test := range map[string]struct{ content, context, want string }{
		"missing":         {want: "no such file"},
		"empty":           {content: "\n", want: "no contexts"},
		"malformed":       {content: good + "\tx: [", want: "line 9"},
		"another kind":    {content: "apiVersion: v1\nkind: Pod\n", want: `"Pod"`},
		"unknown context": {content: good, context: "prd", want: `no context "prd", only ["prod"]`},
		"repeated user":   {content: strings.Replace(good, "users:", "users:\n- {name: admin, user: {token: hunter2}}", 1), want: `duplicate name "admin"`},
		"template":        {content: strings.Replace(good, `"hunter2"`, "{{hunter2}}", 1), want: "invalid map key"},
		"alias":           {content: strings.Replace(good, `"hunter2"`, "*hunter2", 1), want: "unknown anchor"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "config")
			if test.content != "" {
				writeFile(t, path, test.content)
			}
			_, err := load(Options{Kubeconfigs: []string{path}, Contexts: strings.Fields(test.context)})
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("got %v, want an error without the token", err)
			}
			wantText(t, err.Error(), path, test.want)
		})
	}
}

func TestSeparateFilesStaySeparate(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "a.yaml", kubeadm(one, "a", "prod", "dev"))
	writeFile(t, "b.yaml", kubeadm(two, "b", "prod"))
	writeFile(t, "x/config", kubeadm(one, "x", "prod"))
	writeFile(t, "y/config", kubeadm(two, "y", "prod"))
	both := []string{"a.yaml", "b.yaml", "./a.yaml"}

	wantList(t, summary(t, Options{Kubeconfigs: both}), "a.yaml/prod "+one+" a", "b.yaml/prod "+two+" b", "dev "+one+" a")
	wantList(t, summary(t, Options{Kubeconfigs: both, Contexts: []string{"prod"}}), "a.yaml/prod "+one+" a", "b.yaml/prod "+two+" b")
	wantList(t, summary(t, Options{Kubeconfigs: both, Contexts: []string{"b.yaml/prod"}}), "b.yaml/prod "+two+" b")
	wantList(t, summary(t, Options{Kubeconfigs: []string{"x/config", "y/config"}}), "x/config/prod "+one+" x", "y/config/prod "+two+" y")
}

func TestUsualRules(t *testing.T) {
	dir := t.TempDir()
	first := writeFile(t, filepath.Join(dir, "first"), kubeadm(one, "a", "prod"))
	second := writeFile(t, filepath.Join(dir, "second"), kubeadm(two, "b", "dev"))
	missing := filepath.Join(dir, "missing")

	// As with kubectl, the first file to define a name wins.
	t.Setenv("KUBECONFIG", strings.Join([]string{first, missing, second}, string(os.PathListSeparator)))
	wantList(t, summary(t, Options{}), "dev "+one+" a", "prod "+one+" a")

	t.Setenv("KUBECONFIG", missing)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err := load(Options{})
	wantText(t, describe(err), missing, "--kubeconfig")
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
	f, err := load(Options{Kubeconfigs: []string{path}, Labels: map[string]map[string]string{"good": {"env": "prod"}}})
	check(t, err)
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

func TestHalfWrittenFileIsNotApplied(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "config"), kubeadm(one, "a", "dev", "prod"))
	provider, err := separateKubeconfigs([]string{path}, nil)
	check(t, err)
	for step, test := range []struct {
		contexts []string
		want     int
	}{{[]string{"dev", "prod"}, 2}, {[]string{"dev"}, 2}, {[]string{"dev", "prod", "new"}, 2}, {[]string{"dev", "prod", "new"}, 3}} {
		writeFile(t, path, kubeadm(one, "a", test.contexts...))
		if sources, err := provider.sources(); err != nil || len(sources) != test.want {
			t.Errorf("step %d: got %d clusters and %v, want %d", step, len(sources), err, test.want)
		}
	}
}

func TestConfigIsACopy(t *testing.T) {
	f, err := load(Options{Kubeconfigs: []string{writeFile(t, filepath.Join(t.TempDir(), "config"), `
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: login}}}]
contexts: [{name: prod, context: {cluster: c, user: u}}]
`)}})
	check(t, err)
	config, _ := f.Config("prod")
	config.Impersonate.UserName, config.ExecProvider.Command = "someone", "other"
	if config, _ = f.Config("prod"); config.Impersonate.UserName != "" || config.ExecProvider.Command != "login" {
		t.Errorf("got %v", config)
	}
	if _, ok := f.Config("other"); ok {
		t.Error("an unknown cluster has a configuration")
	}
}
