package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// ToTheEnd is the size of a message that lasts as long as its stream.
const ToTheEnd = math.MaxInt32

// maxValue is the longest value that a stream holds at once. An API server stores no object over 1.5 MiB.
const maxValue = 16 << 20

var (
	errNotBytes     = errors.New("a protobuf field is a number, but a message was expected")
	errOverrun      = errors.New("a protobuf field is longer than its message")
	errValueTooLong = errors.New("a protobuf field is longer than 16 MiB")
)

// Stream reads a message that is too large to buffer, and that has only strings and nested messages, as a list
// has. It stops at the first error, and keeps it.
type Stream struct {
	From *bufio.Reader
	Reader

	read  int
	value []byte
}

// Fields yields the number and the size of each field of a message of the given size. The caller must consume each
// field, with Value or with Fields, before it continues.
func (s *Stream) Fields(size int) iter.Seq2[protowire.Number, int] {
	return func(yield func(protowire.Number, int) bool) {
		for end := s.read + size; s.read < end && s.Err == nil; {
			if _, err := s.From.Peek(1); size == ToTheEnd && errors.Is(err, io.EOF) {
				return
			}
			number, kind := protowire.DecodeTag(s.varint())
			switch length := s.varint(); {
			case s.Err != nil:
			case kind != protowire.BytesType:
				s.Err = errNotBytes
			case s.read > end || length > uint64(end-s.read):
				s.Err = errOverrun
			case !yield(number, int(length)):
				return
			}
		}
	}
}

// Value reads a field of the given size. The bytes are valid until the next call.
func (s *Stream) Value(size int) []byte {
	if size > maxValue {
		s.Check(errValueTooLong)
		return nil
	}
	s.value, s.read = slices.Grow(s.value[:0], size)[:size], s.read+size
	if _, err := io.ReadFull(s.From, s.value); err != nil {
		s.Check(err)
		return nil
	}
	return s.value
}

// ReadByte implements [io.ByteReader].
func (s *Stream) ReadByte() (byte, error) {
	s.read++
	return s.From.ReadByte()
}

func (s *Stream) varint() uint64 {
	n, err := binary.ReadUvarint(s)
	s.Check(err)
	return n
}
