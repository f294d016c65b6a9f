// Package install_test installs the gateway outside the checkout, as users do, and has it serve a lab cluster.
//
// Both ways build with -trimpath and without cgo, as a release does, so the second reuses the first's dependencies.
package install_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

const (
	module  = "github.com/fleetgraph/fleetgraph"
	version = "0.98.7"
)

// run returns the output of a command that must succeed.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return strings.TrimSpace(string(out))
}

// publish commits the checkout's files, as they are now, to a new repository and tags them. It returns that, and
// the variables under which git takes it for the module's home and reads none of the user's settings.
func publish(t *testing.T) (repository string, env []string) {
	t.Helper()
	root, err := lab.RepositoryRoot(t.Context())
	require.NoError(t, err)
	repository = t.TempDir()
	config := "[user]\nname = test\nemail = test@example.com\n[url \"file://" + repository + "\"]\ninsteadOf = https://" + module + "\n"
	env = []string{"GIT_CONFIG_GLOBAL=" + h.File(t, "gitconfig", config), "GIT_CONFIG_NOSYSTEM=1"}
	run(t, repository, env, "git", "init", "--quiet")
	// The new repository lists the files, so the checkout needs no history of its own.
	names := run(t, root, env, "git", "--git-dir", filepath.Join(repository, ".git"), "ls-files", "-z", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(strings.TrimRight(names, "\x00"), "\x00") {
		info, err := os.Lstat(filepath.Join(root, name))
		require.NoError(t, err)
		if !info.Mode().IsRegular() {
			continue
		}
		content, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(repository, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(repository, name), content, info.Mode()))
	}
	run(t, repository, env, "git", "add", "--all")
	run(t, repository, env, "git", "commit", "--quiet", "--message", "Release")
	run(t, repository, env, "git", "tag", "v"+version)
	run(t, repository, env, "git", "remote", "add", "origin", "git@github.com:fleetgraph/fleetgraph.git") // Only its name is read.
	return repository, env
}

// serves starts a binary with nothing but a home that holds a kubeconfig, checks it, and returns its URL.
func serves(t *testing.T, binary string) string {
	t.Helper()
	c, home := lab.New(t, lab.Options{}), t.TempDir()
	t.Chdir(home)
	assert.Contains(t, run(t, home, nil, binary, "version"), version)
	require.NoError(t, lab.WriteKubeconfig(filepath.Join(home, ".kube", "config"), c))
	p, err := lab.StartProcess(binary, []string{"serve", "--listen", "127.0.0.1:0"}, []string{"HOME=" + home}, filepath.Join(home, "log"))
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	url, err := lab.GatewayURL(t.Context(), p)
	require.NoError(t, err)

	g := (&h.Gateway{Process: p, URL: url, Header: http.Header{}}).Ready(t)
	h.Namespace(t, c)
	h.Eventually(t, func(t h.T) {
		got := g.Query(t, `{ namespaces { items { name } } }`, nil).Get("namespaces.items.#.name")
		assert.ElementsMatch(t, h.Strings(h.Get(t, c, "/api/v1/namespaces").Get("items.#.metadata.name")), h.Strings(got))
	})
	for _, page := range []string{"/", "/graphiql"} {
		assert.Contains(t, h.Page(t, url+page), "<title>", page)
	}
	return url
}

func TestReleaseArchiveServes(t *testing.T) {
	goreleaser, err := lab.InstallGoReleaser(t.Context(), os.Stderr)
	require.NoError(t, err)
	repository, env := publish(t)
	run(t, repository, env, goreleaser, "check")

	// Each further platform would take minutes.
	text, err := os.ReadFile(filepath.Join(repository, ".goreleaser.yaml"))
	require.NoError(t, err)
	var config map[string]any
	require.NoError(t, yaml.Unmarshal(text, &config))
	build, platform := config["builds"].([]any)[0].(map[string]any), runtime.GOOS+"_"+runtime.GOARCH
	require.Contains(t, build["targets"], platform)
	build["targets"] = []string{platform}
	text, err = yaml.Marshal(config)
	require.NoError(t, err)
	run(t, repository, env, goreleaser, "release", "--snapshot", "--config", h.File(t, "goreleaser.yaml", string(text)))

	archives, err := filepath.Glob(filepath.Join(repository, "dist", "fleetgraph_"+version+"*_"+platform+".tar.gz"))
	require.NoError(t, err)
	require.Len(t, archives, 1)
	unpacked := t.TempDir()
	run(t, unpacked, nil, "tar", "-xzf", archives[0])
	require.NoError(t, os.RemoveAll(repository))
	for _, name := range []string{"LICENSE", "docs/deploy.md", "deploy/member.yaml", "deploy/chart/Chart.yaml", "deploy/chart/templates/rbac.yaml"} {
		assert.FileExists(t, filepath.Join(unpacked, name))
	}
	url := serves(t, filepath.Join(unpacked, "fleetgraph"))
	assert.NotEmpty(t, h.Page(t, url+"/graphiql/bundle/main.js"), "GraphiQL is inside the binary")
}

func TestGoInstallServes(t *testing.T) {
	repository, env := publish(t)
	bin := t.TempDir()
	// A module cache of its own keeps the made-up version out of the user's, from which the dependencies come.
	run(t, repository, nil, "go", "mod", "download")
	setting := func(name string) string { return run(t, bin, nil, "go", "env", name) }
	run(t, bin, append(env,
		"GOBIN="+bin, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath "+setting("GOFLAGS"), "CGO_ENABLED=0",
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOSUMDB=off",
		"GOPROXY=file://"+setting("GOMODCACHE")+"/cache/download,"+setting("GOPROXY"),
	), "go", "install", module+"/cmd/fleetgraph@latest")
	require.NoError(t, os.RemoveAll(repository))
	serves(t, filepath.Join(bin, "fleetgraph"))
}
