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
	// slowElement is longer than an element takes unless it waits for a cluster or holds long lists.
	slowElement = 500 * time.Microsecond
	// maxListHelpers bounds the goroutines that help one list, and maxHelpers those of all lists.
	maxListHelpers, maxHelpers = 15, 256
)

var (
	helpers = make(chan struct{}, maxHelpers)
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

type list struct {
	ctx     context.Context
	element func(context.Context, int) graphql.Marshaler
	out     graphql.Array
	taken   atomic.Int64
}

// Marshal gives what [graphql.MarshalSliceConcurrently] does, and has its
// signature. It resolves the elements in turn, and calls in other goroutines
// only once one has been slow.
func Marshal(ctx context.Context, length int, _ int64, _ bool, element func(context.Context, int) graphql.Marshaler) graphql.Array {
	l := &list{ctx: ctx, element: element, out: make(graphql.Array, length)}
	var helping sync.WaitGroup
	defer helping.Wait()
	for began, helped := time.Now(), false; l.next(); {
		if now := time.Now(); !helped && now.Sub(began) > slowElement {
			helped = true
			l.recruit(&helping)
		} else {
			began = now
		}
	}
	return l.out
}

func (l *list) recruit(helping *sync.WaitGroup) {
	for range min(maxListHelpers, len(l.out)-int(l.taken.Load())-1) {
		select {
		case helpers <- struct{}{}:
		default:
			return
		}
		helping.Go(func() {
			defer func() { <-helpers }()
			for more := true; more; {
				more = l.next()
			}
		})
	}
}

// next resolves an element, and reports whether there was one left.
func (l *list) next() bool {
	i := int(l.taken.Add(1)) - 1
	if i >= len(l.out) {
		return false
	}
	l.out[i] = l.resolve(i)
	return true
}

func (l *list) resolve(i int) (result graphql.Marshaler) {
	ctx := graphql.WithFieldContext(l.ctx, &graphql.FieldContext{Index: &i})
	defer func() {
		if value := recover(); value != nil {
			graphql.AddError(ctx, graphql.Recover(ctx, value))
			result = graphql.Null
		}
	}()
	// The caller looks for Null itself, to tell whether the whole list is null.
	if result = l.element(ctx, i); result == graphql.Null {
		return result
	}
	// An element's text is far smaller than the fields that would write it.
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	result.MarshalGQL(buffer)
	return &text{bytes.Clone(buffer.Bytes())}
}

type text struct{ json []byte }

// MarshalGQL implements [graphql.Marshaler].
func (t *text) MarshalGQL(w io.Writer) { _, _ = w.Write(t.json) }
