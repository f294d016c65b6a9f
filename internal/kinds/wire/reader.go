// Package wire reads and trims Kubernetes' protobuf without decoding it. Field
// numbers are those of each API package's generated.proto, and never change.
package wire

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// EnvelopePrefix precedes the runtime.Unknown in which an API server wraps each protobuf response.
const EnvelopePrefix = "k8s\x00"

// The field numbers of that envelope, and of any list.
const (
	EnvelopeTypeMeta = 1
	EnvelopeRaw      = 2
	ListMeta         = 1
	ListItems        = 2
)

// Reader reads protobuf, and keeps the first error.
type Reader struct{ Err error }

// Check keeps err, unless there is an error already.
func (r *Reader) Check(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

// Fields yields a message's strings and inner messages, by their numbers.
func (r *Reader) Fields(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, size := protowire.ConsumeTag(rest)
			if size >= 0 {
				rest = rest[size:]
				size = protowire.ConsumeFieldValue(number, kind, rest)
			}
			if size < 0 {
				r.Check(protowire.ParseError(size))
				return
			}
			if kind == protowire.BytesType {
				if value, _ := protowire.ConsumeBytes(rest); !yield(number, value) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}

// Field returns a string or an inner message, which is empty if it is absent.
func (r *Reader) Field(message []byte, number protowire.Number) (last []byte) {
	for n, value := range r.Fields(message) {
		if n == number {
			last = value
		}
	}
	return last
}
