package registry

import (
	"context"
	"errors"
)

// ErrConflict says that the stored document is no longer the version that a change was based on.
var ErrConflict = errors.New("someone else changed the registry first")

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
