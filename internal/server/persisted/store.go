package persisted

import (
	"context"

	"github.com/fleetgraph/fleetgraph/internal/server/bytecache"
)

const (
	// memoryBytes bounds the texts kept in memory, and maxQueryBytes each text in any store.
	memoryBytes   = 16 << 20
	maxQueryBytes = 256 << 10
)

// Store keeps automatic persisted queries by the SHA-256 of their text, in lower-case hex.
// It is a cache, and must bound its own size: a miss or a failure only makes the client
// send the text. It must be safe for concurrent use.
type Store interface {
	Get(ctx context.Context, hash string) (text string, ok bool)
	Put(ctx context.Context, hash, text string)
}

type memoryStore struct{ texts *bytecache.Cache[string] }

func (m memoryStore) Get(_ context.Context, hash string) (string, bool) { return m.texts.Get(hash) }
func (m memoryStore) Put(_ context.Context, hash, text string)          { m.texts.Add(hash, text, len(text)) }
