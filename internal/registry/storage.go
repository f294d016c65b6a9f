package registry

import (
	"context"
	"errors"
)

// ErrConflict says that the stored document is no longer the version that a change was based on.
var ErrConflict = errors.New("someone else changed the registry first")

var (
	// errAway says that a shared storage cannot be used just now, whatever it holds.
	errAway    = errors.New("the gateway cannot use Redis")
	errDamaged = errors.New("it is damaged")
)

// Storage keeps one JSON document. A registry calls Load and Swap one at a time.
type Storage interface {
	// Load returns the document and its version, or nil and 0 if there is none yet.
	Load(ctx context.Context) (document []byte, version uint64, err error)
	// Swap replaces the document if it is still at version, and else returns
	// [ErrConflict]. It returns the new version once the change would outlast a crash.
	Swap(ctx context.Context, version uint64, document []byte) (uint64, error)
	// Changed receives whenever another writer may have swapped the document.
	Changed() <-chan struct{}
}

// Shared is a [Storage] that other processes write too, and that may be away for a time.
type Shared interface {
	Storage
	// Reach fails if the storage is away. It may be called at any time.
	Reach(ctx context.Context) error
	// CheckDurable fails if the storage is known to lose what it takes. It may be called at any time.
	CheckDurable(ctx context.Context) error
	// Watch feeds Changed until ctx ends.
	Watch(ctx context.Context)
}
