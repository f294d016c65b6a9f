package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// A release wrote this file. Never write it again: every later one must open it.
const versionOne = "testdata/state-v1.json"

func fixture(t *testing.T) []byte {
	content, err := os.ReadFile(versionOne)
	require.NoError(t, err)
	return content
}

func openContent(t *testing.T, content []byte, key string) (*Registry, error) {
	path := filepath.Join(t.TempDir(), "state.json")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return tryOpen(t, fileAt(t, path), key)
}

func TestVersionOneOpens(t *testing.T) {
	windows := append([]byte("\ufeff"), bytes.ReplaceAll(fixture(t), []byte("\n"), []byte("\r\n"))...)
	for _, content := range [][]byte{fixture(t), windows} {
		r, err := openContent(t, content, "\ufeff"+testKey+"\r\n")
		require.NoError(t, err)
		c, g := r.State().Clusters[0], r.State().Groups[0]
		assert.Equal(t, []string{"prod", testHost, "production", "EKS", "<shop> & café", "fast", "shop"},
			[]string{c.Name, c.Host, c.Environment, c.Provider, c.Description, c.DefaultStorageClass, c.Namespace})
		assert.Equal(t, map[string]string{"region": "eu"}, c.Labels)
		assert.Len(t, c.ID, 36)
		assert.True(t, c.CreatedAt.After(time.Unix(0, 0)))
		assert.Equal(t, untrusted.Settings{Credentials: untrusted.Credentials{Token: secret.New(testToken)}, ServerName: "api.example.test", Insecure: true, Proxy: secret.New("http://proxy.example.test")}, c.settings)
		assert.Equal(t, untrusted.Credentials{Username: "ops", Password: secret.New("hush-password")}, r.State().Clusters[1].settings.Credentials)
		assert.Equal(t, []string{"Payments", "production", "AWS", "Takes money"}, []string{g.Name, g.Environment, g.Infrastructure, g.Description})
		assert.Equal(t, []string{"own", "prod"}, g.Clusters)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	good := bytes.TrimSpace(fixture(t))
	path := filepath.Join(t.TempDir(), "state.json")
	load := func(content []byte) ([]byte, uint64, error) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return NewFile(path).Load(t.Context())
	}
	for i := range good {
		_, _, err := load(good[:i])
		require.ErrorContains(t, err, "damaged", "cut at %d", i)
		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		_, _, err = load(flipped)
		require.Error(t, err, "flipped at %d", i)
	}
}

func TestRefusedAtOpen(t *testing.T) {
	_, err := openContent(t, fixture(t), testKey+"!")
	require.ErrorContains(t, err, "wrong key")
	_, err = openContent(t, fixture(t), "")
	require.ErrorContains(t, err, "--state-key-file")
	_, err = openContent(t, []byte(`{"format": 2, "document": "anything"}`), testKey)
	require.ErrorContains(t, err, "newer release")
	_, err = tryOpen(t, &memory{document: []byte(`{"format": 2, "clusters": 7}`)}, testKey)
	require.ErrorContains(t, err, "newer release")
	_, err = NewKey(secret.New("short\n"))
	require.ErrorContains(t, err, "at least 32")
}

func TestCredentialsAreBoundToIDAndHost(t *testing.T) {
	var e envelope
	require.NoError(t, json.Unmarshal(fixture(t), &e))
	for _, edit := range [][2]string{{"a.example.test", "b.example.test"}, {`"id": "`, `"id": "0`}} {
		_, err := tryOpen(t, &memory{document: bytes.Replace(e.Document, []byte(edit[0]), []byte(edit[1]), 1)}, testKey)
		require.ErrorContains(t, err, "does not open", edit)
	}
}

func TestFileIsPrivateAndMadeOnFirstWrite(t *testing.T) {
	file := tempFile(t)
	r := open(t, file)
	require.NoDirExists(t, filepath.Dir(file.path))
	require.NoError(t, r.Register(t.Context(), request, "a", withToken(testHost)))
	info, err := os.Stat(file.path)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
	content, err := os.ReadFile(file.path)
	require.NoError(t, err)
	require.NotContains(t, string(content), testToken)
	require.Equal(t, r.State().Clusters, open(t, fileAt(t, file.path)).State().Clusters)
}

func TestOneWriterAtATime(t *testing.T) {
	file := tempFile(t)
	first, second := open(t, file), open(t, fileAt(t, file.path))
	require.NoError(t, first.Register(t.Context(), request, "a", withToken(testHost)))
	requireUserError(t, second.Register(t.Context(), request, "b", withToken(testHost)), "", code.Unavailable, "another process")
	require.Empty(t, second.State().Clusters)

	require.NoError(t, file.Close())
	require.NoError(t, second.Register(t.Context(), request, "b", withToken(testHost)))
	require.Len(t, second.State().Clusters, 2, "the first one's change is kept")
}

func TestFileDamagedWhileRunningIsNotOverwritten(t *testing.T) {
	file := tempFile(t)
	r := open(t, file)
	require.NoError(t, r.Register(t.Context(), request, "a", withToken(testHost)))
	require.NoError(t, os.WriteFile(file.path, []byte("oops"), 0o600))
	requireUserError(t, r.Remove(t.Context(), request, "a"), "", code.Unavailable, "damaged")

	require.NoError(t, os.Remove(file.path))
	require.NoError(t, r.Register(t.Context(), request, "b", withToken(testHost)))
	require.Len(t, open(t, fileAt(t, file.path)).State().Clusters, 2, "a deleted file is written again, whole")
}

func TestReplacingKeepsALinkAndLeavesNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target.json"), filepath.Join(dir, "link.json")
	require.NoError(t, os.WriteFile(target, fixture(t), 0o644))
	require.NoError(t, os.Symlink(target, link))
	require.NoError(t, os.CopyFS(filepath.Join(dir, ".target.json.tmp"), os.DirFS("testdata")), "as a crash leaves it")
	require.NoError(t, open(t, fileAt(t, link)).Remove(t.Context(), request, "prod"))

	info, err := os.Lstat(target)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
	assert.Len(t, open(t, fileAt(t, target)).State().Clusters, 1)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 3, "the link, its target and the lock")
	assert.Equal(t, os.ModeSymlink, entries[0].Type())
}

func TestSealedSettingsKeepTheirFormat(t *testing.T) {
	r, err := openContent(t, fixture(t), testKey)
	require.NoError(t, err)
	for _, c := range r.State().Clusters {
		stored, err := r.opts.Key.aead.Open(nil, nil, c.Sealed, c.binding())
		require.NoError(t, err)
		assert.Equal(t, string(stored), string(c.settings.Reveal()))
	}
}

func TestPrintingShowsNoCredential(t *testing.T) {
	r, err := openContent(t, fixture(t), testKey)
	require.NoError(t, err)
	for _, c := range r.State().Clusters {
		for _, value := range []any{c, c.settings, r.Target(c), r.opts, *r.opts.Key} {
			assert.NotRegexp(t, "hush|"+testKey, fmt.Sprintf("%v %+v %#v", value, value, value))
		}
	}
}
