package paths

import (
	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// reader returns the reader of a selector's values.
func (it *item) reader(s *selector) *view.Reader {
	return &view.Reader{Key: it.shape.name + s.String(), Read: func(o view.Object) value.Value {
		return s.read(o.View(), cursor{shape: it.shape, value: fields.Object(it.wrap(o))})
	}}
}

func (it *item) condition(t *term) view.Condition {
	return &view.Comparison{Reader: it.reader(t.selector), Test: t.test, Slow: t.slow}
}
