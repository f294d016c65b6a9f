package executor

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/99designs/gqlgen/graphql"
)

// appendString appends what [graphql.MarshalString] writes.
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

// appendFloat appends what encoding/json writes, which has no exponent in this range.
func appendFloat(dst []byte, f float64) []byte {
	if size := math.Abs(f); size == 0 || size >= 1e-6 && size < 1e21 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	return mustAppendJSON(dst, f)
}

// mustAppendJSON appends a value that only a bug could make unfit for JSON.
func mustAppendJSON(dst []byte, value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return append(dst, text...)
}

// appendTime appends what [graphql.MarshalTime] writes for a time that is not zero.
func appendTime(dst []byte, t *time.Time) []byte {
	return append(t.AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

// appendStringMap appends what encoding/json writes. It sorts the keys in scratch, which it leaves empty.
func appendStringMap(dst []byte, entries map[string]string, scratch *[]string) []byte {
	keys := *scratch
	defer func() { clear(keys); *scratch = keys[:0] }()
	for key, value := range entries {
		if needsEscaping(key) || needsEscaping(value) {
			return mustAppendJSON(dst, entries)
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	dst = append(dst, '{')
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(append(appendString(dst, key), ':'), entries[key])
	}
	return append(dst, '}')
}

// needsEscaping reports whether encoding/json might escape anything in text.
func needsEscaping(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return true
		}
	}
	return false
}
