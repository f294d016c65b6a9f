package fields

import (
	"context"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/99designs/gqlgen/graphql"
)

// Value is the value of a field. It holds a string, a number or a pointer
// without allocating, which an interface could not. The zero Value is null.
type Value struct {
	// These are four words, the most that the compiler keeps in registers. To fit,
	// a string is its length in bits and its first byte in ref, as in log/slog.
	kind Kind
	bits uint64
	ref  any
}

// Kind says what a Value holds.
type Kind uint8

// Each kind but null has a constructor of the same name.
const (
	KindNull Kind = iota
	KindString
	KindInt
	KindFloat
	KindBool
	KindTime
	KindStringMap
	KindJSON
	KindMarshaler
	KindObject
	KindList
	KindStream
)

// String returns a String, an ID or an enum value.
func String(text string) Value {
	return Value{kind: KindString, bits: uint64(len(text)), ref: unsafe.StringData(text)}
}

// Int returns an Int or a Long.
func Int(n int64) Value { return Value{kind: KindInt, bits: uint64(n)} }

// Float returns a Float.
func Float(f float64) Value { return Value{kind: KindFloat, bits: math.Float64bits(f)} }

// Bool returns a Boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Time returns a Time, or null for nil.
func Time(t *time.Time) Value { return reference(KindTime, t, t == nil) }

// StringMap returns a StringMap, or null for nil.
func StringMap(entries map[string]string) Value {
	return reference(KindStringMap, entries, entries == nil)
}

// JSON returns a scalar that encoding/json can write, or null for nil.
func JSON(value any) Value { return reference(KindJSON, value, value == nil) }

// Marshaler returns any other scalar.
func Marshaler(m graphql.Marshaler) Value { return reference(KindMarshaler, m, m == nil) }

// Object returns an object, given a pointer to its model, or null for nil.
func Object(model any) Value {
	pointer := reflect.ValueOf(model)
	return reference(KindObject, model, model == nil || pointer.Kind() == reflect.Pointer && pointer.IsNil())
}

// List returns a list, given a slice of anything that [ValueOf] takes. A nil
// slice is null where the schema allows that, and empty elsewhere.
func List(slice any) Value { return Value{kind: KindList, ref: slice} }

// Stream returns a subscription's events, given a channel of anything that [ValueOf] takes.
func Stream(channel any) Value { return Value{kind: KindStream, ref: channel} }

func reference(kind Kind, ref any, isNil bool) Value {
	if isNil {
		return Value{}
	}
	return Value{kind: kind, ref: ref}
}

// ValueOf returns the Value of a Go value whose type is known only at run time.
func ValueOf(value any) Value {
	if m, ok := value.(graphql.Marshaler); ok {
		return Marshaler(m)
	}
	return valueOf(reflect.ValueOf(value))
}

func valueOf(v reflect.Value) Value {
	switch v.Kind() {
	case reflect.Invalid:
		return Value{}
	case reflect.String:
		return String(v.String())
	case reflect.Int, reflect.Int32, reflect.Int64:
		return Int(v.Int())
	case reflect.Float64:
		return Float(v.Float())
	case reflect.Bool:
		return Bool(v.Bool())
	case reflect.Slice:
		return List(v.Interface())
	case reflect.Chan:
		return Stream(v.Interface())
	case reflect.Interface:
		return valueOf(v.Elem())
	case reflect.Struct:
		return valueOf(addressOf(v))
	case reflect.Pointer:
		if v.Elem().Kind() != reflect.Struct {
			return valueOf(v.Elem())
		}
		model := v.Interface()
		if t, ok := model.(*time.Time); ok {
			return Time(t)
		}
		return Value{kind: KindObject, ref: model}
	default:
		if entries, ok := v.Interface().(map[string]string); ok {
			return StringMap(entries)
		}
		return JSON(v.Interface())
	}
}

func addressOf(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v.Addr()
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer
}

// Kind returns what v holds.
func (v Value) Kind() Kind { return v.kind }

// Text returns the content of a string, and "" for any other kind.
func (v Value) Text() string {
	if v.kind != KindString {
		return ""
	}
	return unsafe.String(v.ref.(*byte), v.bits)
}

// Int returns the content of an integer.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns the content of a float.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Bool returns the content of a Boolean.
func (v Value) Bool() bool { return v.bits != 0 }

// Any returns what the constructor was given, or nil for null.
func (v Value) Any() any {
	switch v.kind {
	case KindString:
		return v.Text()
	case KindInt:
		return v.Int()
	case KindFloat:
		return v.Float()
	case KindBool:
		return v.Bool()
	default:
		return v.ref
	}
}

// Elements is the content of a list.
type Elements struct{ slice reflect.Value }

// Elements returns the content of a list.
func (v Value) Elements() Elements { return Elements{reflect.ValueOf(v.ref)} }

// IsNil reports whether the list is a nil slice.
func (e Elements) IsNil() bool { return e.slice.IsNil() }

// Len returns the number of elements.
func (e Elements) Len() int { return e.slice.Len() }

// At returns one element.
func (e Elements) At(i int) Value { return valueOf(e.slice.Index(i)) }

// Receive waits for a stream's next event. It reports false once the stream or ctx has ended.
func (v Value) Receive(ctx context.Context) (Value, bool) {
	channel := reflect.ValueOf(v.ref)
	event, ok := channel.TryRecv() // Unlike Select, this does not allocate.
	if !event.IsValid() {
		_, event, ok = reflect.Select([]reflect.SelectCase{
			{Dir: reflect.SelectRecv, Chan: channel},
			{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ctx.Done())},
		})
	}
	return valueOf(event), ok
}
