package view

import (
	"context"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// LargeAllocation is the least that an [Allocator] is asked for. Every operation may take less unasked.
const LargeAllocation = 256 << 10

// Allocator waits until there is memory for something that its caller is about
// to build, and soon drops again. An error means that there is none.
type Allocator func(bytes int) error

type allocatorKey struct{}

// WithAllocator returns a context whose views ask allocate before they take much memory.
func WithAllocator(ctx context.Context, allocate Allocator) context.Context {
	return context.WithValue(ctx, allocatorKey{}, allocate)
}

// Allocate asks the allocator of ctx for bytes, if it has one and they are many.
func Allocate(ctx context.Context, bytes int) error {
	if bytes < LargeAllocation {
		return nil
	}
	allocate, ok := ctx.Value(allocatorKey{}).(Allocator)
	if !ok {
		return nil
	}
	return allocate(bytes)
}

// Allocate reports whether there is memory to build something of so many bytes. If not, the view fails.
func (v *View) Allocate(bytes int) bool {
	if v.opts.Context == nil {
		return true
	}
	err := Allocate(v.opts.Context, bytes)
	if err != nil {
		v.Fail(err)
	}
	return err == nil
}

// decodedSize estimates what an object takes while it is decoded, searched or printed.
func decodedSize(kind *kinds.Kind, body []byte) int {
	const protobufFactor, textFactor = 12, 4
	if kind.Version != "" {
		return protobufFactor * len(body)
	}
	return memory.DecodedJSON(body) + textFactor*len(body)
}

// pickedBytes is about what an item takes while its page is picked.
const pickedBytes = 400

// allocatePage reports whether there is memory to pick a page of the list.
func (l *List) allocatePage(size int) bool {
	if size*pickedBytes < LargeAllocation {
		return true
	}
	candidates := 0
	for i := 0; i < len(l.sources) && candidates < size; i++ {
		if s := &l.sources[i]; s.table == nil || s.keys != nil {
			candidates += max(1, len(s.keys))
		} else {
			candidates += s.table.CountUpTo(s.in, size)
		}
	}
	return l.v.Allocate(min(size, candidates) * pickedBytes)
}
