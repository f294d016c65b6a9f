// Package yamltext writes decoded JSON as the YAML that kubectl prints.
//
// kubectl's library encodes to JSON, parses that as YAML, and keeps an event for every
// value while it writes. That takes hundreds of times an object's size, and fails on
// characters that JSON leaves raw and YAML forbids. This package needs memory only
// for its output. Its tests hold it to the library's text.
package yamltext

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxBlockBytes is the longest text that is written in kubectl's block style. Only the
// indentation of absurd nesting takes an object of the API server's sizes beyond it.
const MaxBlockBytes = 16 << 20

const (
	indentStep = 2
	// lineWidth is the column after which a text is folded at its next space.
	lineWidth = 80
	// maxSimpleKey is the longest key, in bytes, that needs no question mark.
	maxSimpleKey = 128
)

// Marshal returns the YAML of an object that holds only what JSON decodes to. If that would be
// longer than [MaxBlockBytes], it returns the same value on one line, in flow style.
// It panics on a value of any other type.
func Marshal(object map[string]any) string {
	w := &writer{limit: MaxBlockBytes}
	w.block(object, 0)
	if w.full() {
		w = &writer{}
		w.flow(object)
	}
	w.startLine(0)
	return w.out.String()
}

// block writes a value whose entries, if it has any, begin in a column.
func (w *writer) block(value any, indent int) {
	switch value := value.(type) {
	case map[string]any:
		w.mapping(value, indent)
	case []any:
		w.sequence(value, indent)
	case string:
		w.text(value, indent, false)
	default:
		w.token(scalarText(value))
	}
}

func (w *writer) mapping(entries map[string]any, indent int) {
	if len(entries) == 0 {
		w.token("{}")
	}
	for _, key := range sortedKeys(entries) {
		if w.full() {
			return
		}
		value, valueIndent := entries[key], indent+indentStep
		w.startLine(indent)
		key = validUTF8(key)
		if isSimpleKey(key) {
			w.text(key, indent, true)
			w.write(":")
			if _, ok := value.([]any); ok {
				// A sequence's dashes stand directly below its key.
				valueIndent = indent
			}
		} else {
			w.marker("?")
			w.text(key, valueIndent, false)
			w.startLine(indent)
			w.marker(":")
		}
		w.block(value, valueIndent)
	}
}

func isSimpleKey(key string) bool {
	return len(key) <= maxSimpleKey && !strings.ContainsFunc(key, isLineBreak)
}

func (w *writer) sequence(items []any, indent int) {
	if len(items) == 0 {
		w.token("[]")
	}
	for _, item := range items {
		if w.full() {
			return
		}
		w.startLine(indent)
		w.marker("-")
		w.block(item, indent+indentStep)
	}
}

// flow writes a value without line breaks.
func (w *writer) flow(value any) {
	switch value := value.(type) {
	case map[string]any:
		w.write("{")
		for i, key := range sortedKeys(value) {
			if i > 0 {
				w.write(",")
			}
			if len(key) > maxSimpleKey {
				w.write("? ")
			}
			w.flow(key)
			w.write(": ")
			w.flow(value[key])
		}
		w.write("}")
	case []any:
		w.write("[")
		for i, item := range value {
			if i > 0 {
				w.write(",")
			}
			w.flow(item)
		}
		w.write("]")
	case string:
		w.doubleQuoted(validUTF8(value), 0, false)
	default:
		w.write(scalarText(value))
	}
}

// scalarText returns the text of a scalar other than a string.
func scalarText(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(value)
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return floatText(value)
	default:
		panic(fmt.Sprintf("yamltext: JSON does not decode to %T", value))
	}
}

// floatText writes a whole number that fits 64 bits as an integer, as it would come back from JSON.
func floatText(f float64) string {
	if f == 0 {
		return "0"
	}
	decimal := strconv.FormatFloat(f, 'f', -1, 64)
	if isInteger(decimal, 10) {
		return decimal
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}
