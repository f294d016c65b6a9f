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
	decoded weak.Pointer[decodedBody]
}

// decodedBody is padded because making a weak pointer walks those of all the
// objects in the same span of the heap, and a span holds fewer large ones.
type decodedBody struct {
	object kinds.Object
	_      [112]byte
}

func (b *lazyBody) of(o view.Object) kinds.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	decoded := b.decoded.Value()
	if decoded != nil {
		return decoded.object
	}
	if b.charged {
		decoded = &decodedBody{object: o.DecodeAgain()}
	} else {
		decoded = &decodedBody{object: o.Decode()}
	}
	b.charged, b.decoded = true, weak.Make(decoded)
	return decoded.object
}
