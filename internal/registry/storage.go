package registry

import (
	"context"
	"errors"

	"github.com/fleetgraph/fleetgraph/internal/async"
)

// ErrConflict says that the stored document is no longer the version that a change was based on.
var ErrConflict = errors.New("someone else changed the registry first")

var (
	// errUnavailable says that a shared storage cannot be used just now, whatever it holds.
	errUnavailable = errors.New("the gateway cannot use Redis")
	errDamaged     = errors.New("it is damaged")
)

// Storage keeps one JSON document. A registry calls Load and Swap one at a time.
type Storage interface {
	// Load returns the document and its version, or nil and 0 if there is none yet.
	Load(ctx context.Context) (document []byte, version uint64, err error)
	// Swap replaces the document if it is still at version, and else returns
	// [ErrConflict]. It returns the new version once the change would survive a crash.
	Swap(ctx context.Context, version uint64, document []byte) (uint64, error)
}

// Shared is a [Storage] that other processes write too, and that may be unavailable for a time.
type Shared interface {
	Storage
	// Ping fails if the storage is unavailable. It may be called at any time.
	Ping(ctx context.Context) error
	// CheckDurable fails if the storage is known to lose what is written to it. It may be called at any time.
	CheckDurable(ctx context.Context) error
	// Watch signals whenever another writer may have replaced the document, until ctx ends.
	Watch(ctx context.Context, changed async.Signal)
}
