package direct

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/99designs/gqlgen/graphql"
)

// String writes what [graphql.MarshalString] does.
func (r *Run) String(text string) bool {
	if !r.meter.Text(text) {
		return false
	}
	r.out = appendString(r.out, text)
	return true
}

// Strings writes a list of strings or of an enum's values.
func Strings[T ~string](r *Run, list []T) bool {
	if !r.meter.Value(list) || list == nil && !r.step().definition.Type.NonNull {
		return false
	}
	r.out = append(r.out, '[')
	for i, text := range list {
		if i > 0 {
			r.out = append(r.out, ',')
		}
		r.out = appendString(r.out, string(text))
	}
	r.out = append(r.out, ']')
	return true
}

func appendString(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			return appendMarshaled(dst, graphql.MarshalString(text))
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

func appendMarshaled(dst []byte, marshaler graphql.Marshaler) []byte {
	buffer := bytes.NewBuffer(dst)
	marshaler.MarshalGQL(buffer)
	return buffer.Bytes()
}

// Int writes a whole number.
func (r *Run) Int(n int64) bool {
	r.out = strconv.AppendInt(r.out, n, 10)
	return true
}

// Bool writes a Boolean.
func (r *Run) Bool(b bool) bool {
	r.out = strconv.AppendBool(r.out, b)
	return true
}

// Float writes what encoding/json does, which has no exponent in this range.
func (r *Run) Float(f float64) bool {
	if size := math.Abs(f); size == 0 || size >= 1e-6 && size < 1e21 {
		r.out = strconv.AppendFloat(r.out, f, 'f', -1, 64)
		return true
	}
	return r.encode(f)
}

// encode writes a value that only a bug could make unfit for JSON.
func (r *Run) encode(value any) bool {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	r.out = append(r.out, text...)
	return true
}

// Time writes what [graphql.MarshalTime] does.
func (r *Run) Time(t time.Time) bool {
	if t.IsZero() {
		return r.Marshaled(t, graphql.Null)
	}
	r.out = append(t.AppendFormat(append(r.out, '"'), time.RFC3339Nano), '"')
	return true
}

// StringMap writes what encoding/json does.
func (r *Run) StringMap(entries map[string]string) bool {
	if !r.meter.Value(entries) {
		return false
	}
	keys := r.keys
	defer func() { clear(keys); r.keys = keys[:0] }()
	for key, value := range entries {
		if !plain(key) || !plain(value) {
			return r.encode(entries)
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	r.out = append(r.out, '{')
	for i, key := range keys {
		if i > 0 {
			r.out = append(r.out, ',')
		}
		r.out = appendString(append(appendString(r.out, key), ':'), entries[key])
	}
	r.out = append(r.out, '}')
	return true
}

// plain reports whether encoding/json would escape nothing in text.
func plain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return false
		}
	}
	return true
}

// JSON writes any value that encoding/json can.
func (r *Run) JSON(value any) bool {
	if value == nil {
		return r.nothing()
	}
	text, err := json.Marshal(value)
	if !r.OK(err) || !r.meter.Encoded(len(text)) {
		return false
	}
	r.out = append(r.out, text...)
	return true
}

// Marshaled writes any other scalar, given the marshaler that gqlgen has for it.
func (r *Run) Marshaled(value any, marshaler graphql.Marshaler) bool {
	if !r.meter.Value(value) {
		return false
	}
	if marshaler != graphql.Null {
		r.out = appendMarshaled(r.out, marshaler)
		return true
	}
	if t := r.step().definition.Type; t.NonNull {
		graphql.AddInvalidNullFromMarshaler(r.Context(), t.String())
	}
	return false
}
