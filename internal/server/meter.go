package server

import (
	"context"
	"encoding/json"
	"io"
	"reflect"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/graph/direct"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// The cost of resolving, in the view's units.
const (
	costField = 10
	costError = 100
	// unitBytes is how many bytes of an answer or of an argument cost one unit.
	unitBytes = 8
	// shortValue is the bytes that a field's own cost covers. Most values are
	// no longer, and so touch no counter that goroutines share.
	shortValue = 64
	// errorBytes is about what an error takes besides its message and path.
	errorBytes = 80
)

// What an execution takes in memory.
const (
	// outputFactor is for each byte of the direct executor's output, which is joined from segments at the end.
	outputFactor = 2
	// gqlgenFactor is for each byte of gqlgen's, which is copied into buffers that double.
	// Its output is not seen as it grows, so a unit of work stands for gqlgenUnitBytes of short values.
	gqlgenFactor, gqlgenUnitBytes = 4, 2
	// modelBytes is for an item of a page, with its model.
	modelBytes = 250
)

// meter charges one execution's fields to its view, and stops resolving once the view has failed.
//
// A field that yields objects pays for their fields before any is resolved.
// So an answer that is too big is refused before it is built, and what is
// under way when an operation stops is never more than it had paid for.
type meter struct {
	view *view.View
	// bytes runs a little behind the answer's size, which is checked again at the end.
	bytes    atomic.Int64
	maxBytes int64

	*footprint
	// memory is this execution's part of the footprint.
	memory atomic.Int64
	// plan is nil if gqlgen executes. planBytes is how much of its size is not new.
	plan      *direct.Plan
	planBytes atomic.Int64
}

// unknownHelpers stands for gqlgen's goroutines, of which there may be one for each field.
const unknownHelpers = 1 << 20

// newMeter returns the meter of one execution, which must be closed.
func newMeter(v *view.View, f *footprint, plan *direct.Plan, maxBytes int64) *meter {
	m := &meter{view: v, maxBytes: maxBytes, footprint: f, plan: plan}
	m.planBytes.Store(int64(plan.Size()))
	if plan == nil {
		f.helpers.Add(unknownHelpers)
	}
	return m
}

// close takes the execution out of the footprint. Whoever keeps its response accounts for that.
func (m *meter) close() {
	m.use(-m.memory.Load())
	if m.plan == nil {
		m.helpers.Add(-unknownHelpers)
	}
}

// use waits for more memory, and fails the view if there is none.
func (m *meter) use(bytes int64) {
	m.memory.Add(bytes)
	if err := m.add(bytes); err != nil {
		m.view.Fail(err)
	}
}

// Wrote implements [direct.Meter]. The plan is compiled as output is written, so its growth is charged here too.
func (m *meter) Wrote(bytes int) {
	planBytes := int64(m.plan.Size())
	if !m.Stopped() {
		m.use(outputFactor*int64(bytes) + planBytes - m.planBytes.Swap(planBytes))
	}
}

// Holding implements [direct.Meter].
func (m *meter) Holding(models int) { m.use(int64(models) * modelBytes) }

type meterKey struct{}

func meterOf(ctx context.Context) *meter {
	m, _ := ctx.Value(meterKey{}).(*meter)
	return m
}

// charge reports whether the execution may go on.
func (m *meter) charge(units, bytes int) bool {
	m.checkSize(m.bytes.Add(int64(bytes)))
	if m.view.Spend(units+bytes/unitBytes) && m.plan == nil {
		m.use(gqlgenFactor * int64(bytes+gqlgenUnitBytes*units))
	}
	return !m.view.Stopped()
}

func (m *meter) checkSize(bytes int64) {
	if bytes > m.maxBytes {
		m.view.Fail(view.OverLimit("the response is over the limit of %d bytes: ask for smaller pages or fewer fields", m.maxBytes))
	}
}

// Stopped implements [direct.Meter].
func (m *meter) Stopped() bool { return m.view.Stopped() }

// Objects implements [direct.Meter].
func (m *meter) Objects(each direct.Price, n int) bool { return m.charge(n*each.Units, n*each.Bytes) }

// Text implements [direct.Meter].
func (m *meter) Text(text string) bool { return m.Encoded(textSize(text)) }

// Encoded implements [direct.Meter].
func (m *meter) Encoded(size int) bool { return size <= shortValue || m.charge(0, size) }

// Value implements [direct.Meter].
func (m *meter) Value(value any) bool {
	entries, isMap := value.(map[string]string)
	if !isMap {
		return m.Encoded(sizeOf(reflect.ValueOf(value)))
	}
	size := 1
	for key, text := range entries {
		size += 2 + textSize(key) + textSize(text)
	}
	return m.Encoded(size)
}

// resolve is the middleware of every field of an operation that gqlgen executes.
func (t *tariff) resolve(ctx context.Context, next graphql.Resolver) (any, error) {
	m, fc := meterOf(ctx), graphql.GetFieldContext(ctx)
	if m == nil {
		return next(ctx)
	}
	// gqlgen takes a marshaler in place of any value but a subscription's channel.
	stoppable := fc.Object != "Subscription"
	if m.view.Stopped() && stoppable {
		return graphql.Null, nil
	}
	result, err := next(ctx)
	if err != nil || result == nil {
		return result, err
	}
	if len(fc.Field.Selections) == 0 {
		return m.leaf(fc.Field.Definition.Type.Name(), result)
	}
	if !m.Objects(t.priceOf(fc.Field.Definition.Type.Name(), fc.Field.Selections), countOf(result)) && stoppable {
		return graphql.Null, nil
	}
	return result, nil
}

// encoded is JSON text.
type encoded []byte

// MarshalGQL implements [graphql.Marshaler].
func (e encoded) MarshalGQL(w io.Writer) { _, _ = w.Write(e) }

// leaf charges for the size of a scalar, or of a list of them.
func (m *meter) leaf(scalar string, result any) (any, error) {
	if scalar != "JSON" {
		if !m.Value(result) {
			return graphql.Null, nil
		}
		return result, nil
	}
	// Only encoding tells its size, so that is done here, once.
	text, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	if !m.Encoded(len(text)) {
		return graphql.Null, nil
	}
	return encoded(text), nil
}

func countOf(result any) int {
	switch value := reflect.ValueOf(result); {
	case value.Kind() == reflect.Slice:
		return value.Len()
	case value.Kind() == reflect.Pointer && value.IsNil():
		return 0
	}
	return 1
}

// sizeOf returns about how many bytes a value has as JSON.
func sizeOf(value reflect.Value) (size int) {
	switch value.Kind() {
	case reflect.String:
		return textSize(value.String())
	case reflect.Pointer, reflect.Interface:
		return sizeOf(value.Elem())
	case reflect.Slice:
		for i := range value.Len() {
			size += 1 + sizeOf(value.Index(i))
		}
	case reflect.Map:
		for entry := value.MapRange(); entry.Next(); {
			size += 2 + sizeOf(entry.Key()) + sizeOf(entry.Value())
		}
	default:
	}
	return size + 1
}

func textSize(text string) int {
	size := len(text) + len(`""`)
	if size > shortValue {
		for i := range len(text) {
			if c := text[i]; c < ' ' && c != '\n' && c != '\t' && c != '\r' {
				size += len(`u0000`)
			}
		}
	}
	return size
}
