package wire

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Fields names fields of Kubernetes' Go types.
type Fields map[reflect.Type][]string

// Mask removes fields from a protobuf message. It is indexed by field number. An empty mask removes nothing.
type Mask []struct {
	drop bool
	// inner applies to a field that is a message itself.
	inner Mask
}

// MaskOf returns the mask that removes the dropped fields from a type, at any depth.
func MaskOf(message reflect.Type, dropped ...Fields) (m Mask) {
	for message.Kind() == reflect.Pointer || message.Kind() == reflect.Slice {
		message = message.Elem()
	}
	if message.Kind() != reflect.Struct {
		return nil
	}
	for field := range message.Fields() {
		number, stored := fieldNumber(field)
		if !stored {
			continue
		}
		drop := slices.ContainsFunc(dropped, func(f Fields) bool { return slices.Contains(f[message], field.Name) })
		if inner := MaskOf(field.Type, dropped...); drop || inner != nil {
			m = append(m, make(Mask, max(0, number+1-len(m)))...)
			m[number].drop, m[number].inner = drop, inner
		}
	}
	return m
}

// fieldNumber returns the number of a field, from a tag such as bytes,17,rep,name=managedFields.
func fieldNumber(field reflect.StructField) (number int, ok bool) {
	_, rest, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
	digits, _, _ := strings.Cut(rest, ",")
	number, err := strconv.Atoi(digits)
	return number, err == nil
}

// lengthBytes is the size of each length that Apply writes. A varint may be
// padded, which saves moving a message once its length is known.
const lengthBytes = 4

var errTooLong = errors.New("a field is longer than 256 MiB")

// Apply appends to dst the message without the masked fields.
func (m Mask) Apply(dst, message []byte) ([]byte, error) {
	// The first kept bytes of message are yet to be appended.
	for kept := 0; ; {
		if kept == len(message) {
			return append(dst, message...), nil
		}
		number, kind, tag := protowire.ConsumeTag(message[kept:])
		if tag < 0 {
			return nil, protowire.ParseError(tag)
		}
		value := message[kept+tag:]
		size := protowire.ConsumeFieldValue(number, kind, value)
		switch {
		case size < 0:
			return nil, protowire.ParseError(size)
		case int(number) >= len(m) || !m[number].drop && (m[number].inner == nil || kind != protowire.BytesType):
			kept += tag + size
			continue
		case m[number].drop:
			dst = append(dst, message[:kept]...)
		default:
			inner, _ := protowire.ConsumeBytes(value)
			var err error
			dst, err = m[number].inner.applyWithLength(append(dst, message[:kept+tag]...), inner)
			if err != nil {
				return nil, err
			}
		}
		message, kept = value[size:], 0
	}
}

func (m Mask) applyWithLength(dst, message []byte) ([]byte, error) {
	start := len(dst) + lengthBytes
	dst, err := m.Apply(append(dst, make([]byte, lengthBytes)...), message)
	if err != nil {
		return nil, err
	}
	n := len(dst) - start
	if n >= 1<<(7*lengthBytes) {
		return nil, errTooLong
	}
	copy(dst[start-lengthBytes:], []byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)})
	return dst, nil
}
