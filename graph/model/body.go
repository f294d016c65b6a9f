package model

import (
	"sync"
	"weak"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// lazyBody decodes an object when it is first needed. It holds the result
// weakly, since a page's models live until the whole page is written, and a
// decoded object is many times the size of its model. If the garbage collector
// takes it between two fields, it is decoded again at no further cost in work.
type lazyBody struct {
	mu      sync.Mutex
	charged bool
	decoded weak.Pointer[kinds.Object]
}

func (b *lazyBody) of(o view.Object) kinds.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	decoded := b.decoded.Value()
	if decoded != nil {
		return *decoded
	}
	if b.charged {
		decoded = new(o.DecodeAgain())
	} else {
		decoded = new(o.Decode())
	}
	b.charged, b.decoded = true, weak.Make(decoded)
	return *decoded
}
