// Package lists resolves the elements of a GraphQL list. The generator puts it
// in place of gqlgen's way, which starts a goroutine for each element and keeps
// all their fields until the end, so that nested lists can exhaust memory.
package lists

import (
	"bytes"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
)

const (
	// SlowElement is longer than an element takes unless it waits for a cluster or holds long lists.
	SlowElement = 500 * time.Microsecond
	// maxListHelpers bounds the goroutines that help one list, and maxHelpers those of all lists.
	maxListHelpers, maxHelpers = 15, 256
	// maxKeptBytes bounds the buffers that are used again.
	maxKeptBytes = 256 << 10
)

var (
	helpers = make(chan struct{}, maxHelpers)
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

type element func(context.Context, int) graphql.Marshaler

// Marshal gives what [graphql.MarshalSliceConcurrently] does, and has its
// signature. It resolves the elements in turn, and calls in other goroutines
// only once one has been slow.
func Marshal(ctx context.Context, length int, _ int64, _ bool, each func(context.Context, int) graphql.Marshaler) graphql.Array {
	out := make(graphql.Array, length)
	for i := range out {
		began := time.Now()
		if out[i] = element(each).resolve(ctx, i); time.Since(began) > SlowElement {
			Share(i+1, length, unlimited{}, func(i int) { out[i] = element(each).resolve(ctx, i) })
			break
		}
	}
	return out
}

// Limiter decides how many goroutines may help one operation.
type Limiter interface {
	// AddWorker reports whether one more may start on an element. If so, RemoveWorker follows that element.
	AddWorker() bool
	RemoveWorker()
}

type unlimited struct{}

func (unlimited) AddWorker() bool { return true }
func (unlimited) RemoveWorker()   {}

// Share calls do with each number from one up to another, on this goroutine
// and as many others as are free and the limiter allows. It returns when all calls have.
func Share(from, to int, limiter Limiter, do func(int)) {
	var taken atomic.Int64
	doNext := func() (more bool) {
		i := from + int(taken.Add(1)) - 1
		if i < to {
			do(i)
		}
		return i < to-1
	}
	var helping sync.WaitGroup
	defer helping.Wait()
	for range min(maxListHelpers, to-from-1) {
		select {
		case helpers <- struct{}{}:
			helping.Go(func() {
				defer func() { <-helpers }()
				for more := true; more && limiter.AddWorker(); limiter.RemoveWorker() {
					more = doNext()
				}
			})
		default:
		}
	}
	for more := true; more; {
		more = doNext()
	}
}

func (e element) resolve(ctx context.Context, i int) (result graphql.Marshaler) {
	ctx = graphql.WithFieldContext(ctx, &graphql.FieldContext{Index: &i})
	defer func() {
		if value := recover(); value != nil {
			graphql.AddError(ctx, graphql.Recover(ctx, value))
			result = graphql.Null
		}
	}()
	// The caller looks for Null itself, to tell whether the whole list is null.
	if result = e(ctx, i); result == graphql.Null {
		return result
	}
	// An element's text is far smaller than the fields that would write it.
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	result.MarshalGQL(buffer)
	if buffer.Cap() <= maxKeptBytes {
		defer buffers.Put(buffer)
	}
	return &text{bytes.Clone(buffer.Bytes())}
}

type text struct{ json []byte }

// MarshalGQL implements [graphql.Marshaler].
func (t *text) MarshalGQL(w io.Writer) { _, _ = w.Write(t.json) }
