package registry

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

const (
	testKey   = "a key for tests, which seals nothing real"
	testToken = "hush-0123456789"
	testHost  = "https://a.example.test:6443"
)

// request comes from a gateway with one cluster of its own.
var request = Request{User: "me", Reserved: sets.New("own"), Unregistered: sets.New("own")}

// memory is a storage that several registries can share.
type memory struct {
	mu       sync.Mutex
	document []byte
	version  uint64
	broken   error
}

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

// sharedMemory is a memory whose changes the test announces.
type sharedMemory struct {
	*memory
	changed chan struct{}
}

func (sharedMemory) Ping(context.Context) error         { return nil }
func (sharedMemory) CheckDurable(context.Context) error { return nil }

func (m sharedMemory) Watch(ctx context.Context, changed async.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.changed:
			changed.Send()
		}
	}
}

func tryOpen(t testing.TB, storage Storage, key string, allow ...string) (*Registry, error) {
	t.Helper()
	opts := Options{Storage: storage, Allow: allowList(t, allow...), Logger: slog.New(slog.DiscardHandler)}
	if key != "" {
		var err error
		opts.Key, err = NewKey(secret.New(key))
		require.NoError(t, err)
	}
	return Open(t.Context(), opts)
}

// open allows hosts by name alone, so that nothing is looked up.
func open(t testing.TB, storage Storage) *Registry {
	t.Helper()
	r, err := tryOpen(t, storage, testKey, "*.example.test")
	require.NoError(t, err)
	return r
}

func allowList(t testing.TB, entries ...string) untrusted.AllowList {
	t.Helper()
	list, err := untrusted.ParseAllowList(entries)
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
	return ClusterInput{Host: &host, Credentials: &CredentialsInput{Token: secret.New(testToken)}}
}

// requireUserError checks that err is one user error, and that it does not quote a secret.
func requireUserError(t *testing.T, err error, field, errorCode, part string) {
	t.Helper()
	errs, _ := errors.AsType[code.UserErrors](err)
	require.Len(t, errs, 1, "%v", err)
	require.Equal(t, [2]string{field, errorCode}, [2]string{errs[0].Field, errs[0].Code}, errs[0].Message)
	require.Contains(t, errs[0].Message, part)
	require.NotContains(t, errs[0].Message, "hush")
}
