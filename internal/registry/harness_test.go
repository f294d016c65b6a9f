package registry

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	testKey   = "a key for tests, which seals nothing real"
	testToken = "hush-0123456789"
	testHost  = "https://a.example.test:6443"
)

// fakeFleet serves one cluster of its own, and contacts nothing.
type fakeFleet struct{ synced chan struct{} }

func (fakeFleet) Reserves(name string) bool { return name == "own" }
func (fakeFleet) Serves(name string) bool   { return name == "own" }
func (f fakeFleet) Sync() {
	select {
	case f.synced <- struct{}{}:
	default:
	}
}

// memory is a storage that several registries can share.
type memory struct {
	mu       sync.Mutex
	document []byte
	version  uint64
	broken   error
	changed  chan struct{}
}

func (m *memory) Changed() <-chan struct{} { return m.changed }

func (m *memory) Load(context.Context) ([]byte, uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.document, m.version, nil
}

func (m *memory) Swap(_ context.Context, version uint64, document []byte) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.broken != nil {
		return 0, m.broken
	}
	if version != m.version {
		return 0, ErrConflict
	}
	m.document, m.version = document, version+1
	return m.version, nil
}

func tryOpen(t testing.TB, storage Storage, secret string, allow ...string) (*Registry, error) {
	t.Helper()
	opts := Options{Storage: storage, Allow: allowList(t, allow...), Logger: slog.New(slog.DiscardHandler)}
	if secret != "" {
		var err error
		opts.Key, err = NewKey([]byte(secret))
		require.NoError(t, err)
	}
	r, err := Open(t.Context(), opts)
	if err == nil {
		r.Attach(fakeFleet{})
	}
	return r, err
}

// open allows hosts by name alone, so that nothing is looked up.
func open(t testing.TB, storage Storage) *Registry {
	t.Helper()
	r, err := tryOpen(t, storage, testKey, "*.example.test")
	require.NoError(t, err)
	return r
}

func allowList(t testing.TB, entries ...string) AllowList {
	t.Helper()
	list, err := ParseAllowList(entries)
	require.NoError(t, err)
	return list
}

func tempFile(t *testing.T) *File { return fileAt(t, filepath.Join(t.TempDir(), "new", "state.json")) }

func fileAt(t *testing.T, path string) *File {
	f := NewFile(path)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func withToken(host string) ClusterInput {
	return ClusterInput{Host: &host, Credentials: &CredentialsInput{Token: new(testToken)}}
}

// requireFault checks that err is one fault, and that it does not quote a secret.
func requireFault(t *testing.T, err error, field, code, part string) {
	t.Helper()
	faults, _ := errors.AsType[Faults](err)
	require.Len(t, faults, 1, "%v", err)
	require.Equal(t, [2]string{field, code}, [2]string{faults[0].Field, faults[0].Code}, faults[0].Message)
	require.Contains(t, faults[0].Message, part)
	require.NotContains(t, faults[0].Message, "hush")
}
