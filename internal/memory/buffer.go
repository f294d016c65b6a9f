package memory

import (
	"context"
	"sync"
)

// maxPooledBytes is the capacity above which a buffer is not reused.
const maxPooledBytes = 512 << 10

// Buffer is a pooled buffer for a response. Without the pool, responses would be most of the garbage.
type Buffer struct{ Bytes []byte }

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// GetBuffer returns an empty buffer from the pool.
func GetBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Free returns the buffer to the pool. Nothing that was written to it may be used afterwards.
func (b *Buffer) Free() {
	if cap(b.Bytes) <= maxPooledBytes {
		b.Bytes = b.Bytes[:0]
		buffers.Put(b)
	}
}

type bufferKey struct{}

// WithBuffer lends an operation a buffer for its data. A stream must not get one, since its data is shared and retained.
func WithBuffer(ctx context.Context, b *Buffer) context.Context {
	return context.WithValue(ctx, bufferKey{}, b)
}

// BufferFrom returns the buffer that was lent with [WithBuffer], or else a new one.
func BufferFrom(ctx context.Context) *Buffer {
	if b, ok := ctx.Value(bufferKey{}).(*Buffer); ok {
		return b
	}
	return new(Buffer)
}
