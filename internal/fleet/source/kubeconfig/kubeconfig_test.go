package kubeconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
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

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// wantClusters compares each cluster's name, server and token.
func wantClusters(t *testing.T, opts Options, want ...string) {
	t.Helper()
	p, err := New(opts)
	require.NoError(t, err)
	var got []string
	for _, c := range p.List().Clusters {
		require.NoError(t, c.Target.Err)
		got = append(got, c.Name+" "+c.Target.Config().Host+" "+c.Target.Config().BearerToken)
	}
	assert.ElementsMatch(t, want, got)
}

const one, two = "https://127.0.0.1:1", "https://127.0.0.1:2"

func TestKubeconfigAsUsersSaveIt(t *testing.T) {
	clean := kubeadm(one, "a", "arn:aws:eks:eu-west-1:1:cluster/prod")
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean,
		"JSON": string(asJSON), "JSON with BOM": "\ufeff" + string(asJSON) + "\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := writeFile(t, filepath.Join(t.TempDir(), "config"), content)
			wantClusters(t, Options{Files: []string{path}}, "arn:aws:eks:eu-west-1:1:cluster/prod "+one+" a")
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
			_, err := New(Options{Files: []string{path}, Contexts: strings.Fields(test.context)})
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("got %v, want an error without the token", err)
			}
			assert.ErrorContains(t, err, path)
			assert.ErrorContains(t, err, test.want)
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

	wantClusters(t, Options{Files: both}, "a.yaml/prod "+one+" a", "b.yaml/prod "+two+" b", "dev "+one+" a")
	wantClusters(t, Options{Files: both, Contexts: []string{"prod"}}, "a.yaml/prod "+one+" a", "b.yaml/prod "+two+" b")
	wantClusters(t, Options{Files: both, Contexts: []string{"b.yaml/prod"}}, "b.yaml/prod "+two+" b")
	wantClusters(t, Options{Files: []string{"x/config", "y/config"}}, "x/config/prod "+one+" x", "y/config/prod "+two+" y")
}

func TestUsualRules(t *testing.T) {
	dir := t.TempDir()
	first := writeFile(t, filepath.Join(dir, "first"), kubeadm(one, "a", "prod"))
	second := writeFile(t, filepath.Join(dir, "second"), kubeadm(two, "b", "dev"))
	missing := filepath.Join(dir, "missing")

	// As with kubectl, the first file to define a name wins.
	t.Setenv("KUBECONFIG", strings.Join([]string{first, missing, second}, string(os.PathListSeparator)))
	wantClusters(t, Options{}, "dev "+one+" a", "prod "+one+" a")

	t.Setenv("KUBECONFIG", missing)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err := New(Options{})
	assert.ErrorContains(t, err, missing)
	assert.ErrorContains(t, err, "--kubeconfig")
}

func TestHalfWrittenFileIsNotApplied(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "config"), kubeadm(one, "a", "dev", "prod"))
	p, err := New(Options{Files: []string{path}})
	require.NoError(t, err)
	for step, test := range []struct {
		contexts []string
		want     int
	}{{[]string{"dev", "prod"}, 2}, {[]string{"dev"}, 2}, {[]string{"dev", "prod", "new"}, 2}, {[]string{"dev", "prod", "new"}, 3}} {
		writeFile(t, path, kubeadm(one, "a", test.contexts...))
		if err := p.(*provider).reload(); err != nil || len(p.List().Clusters) != test.want {
			t.Errorf("step %d: got %d clusters and %v, want %d", step, len(p.List().Clusters), err, test.want)
		}
	}
}
