package executor

import (
	"bytes"
	"slices"
)

const (
	segmentBytes = 256 << 10
	// maxPooledBytes bounds the buffers that are reused.
	maxPooledBytes = 2 * segmentBytes
	// reportBytes is how far the output may run ahead of what the meter was told.
	reportBytes = 32 << 10
)

// output is JSON text under construction. It is appended to one buffer, which
// is emptied into a segment whenever it is full. Growing the buffer to the size of a
// large response would copy it repeatedly, and leave several times its size as garbage.
type output struct {
	meter Meter
	// The text is the segments, which have segmented bytes in all, and then out.
	segments  [][]byte
	segmented int
	out       []byte
	// reported is how many bytes the meter has been told of.
	reported int
}

func (o *output) size() int { return o.segmented + len(o.out) }

// null replaces what was written from start on.
func (o *output) null(start int) {
	for start < o.segmented {
		last := len(o.segments) - 1
		o.out = o.segments[last]
		o.segments = slices.Delete(o.segments, last, last+1)
		o.segmented -= len(o.out)
	}
	o.out = append(o.out[:start-o.segmented], "null"...)
}

// report tells the meter of new text.
func (o *output) report() {
	if size := o.size(); size > o.reported {
		o.meter.AddOutput(size - o.reported)
		o.reported = size
	}
}

// flush empties the buffer into a segment, if it is full.
func (o *output) flush() {
	if len(o.out) < segmentBytes {
		return
	}
	o.segments, o.segmented = append(o.segments, bytes.Clone(o.out)), o.size()
	o.out = o.out[:0]
	if cap(o.out) > maxPooledBytes {
		o.out = nil
	}
}

// appendReported appends the text of another output, which has reported it.
func (o *output) appendReported(text []byte) {
	o.reported += len(text)
	if len(text) < segmentBytes {
		o.out = append(o.out, text...)
		o.flush()
		return
	}
	o.segments, o.segmented = append(o.segments, bytes.Clone(o.out), text), o.size()+len(text)
	o.out = o.out[:0]
}

// join returns the whole text, in buffer if it fits, or no text once the meter has stopped.
func (o *output) join(buffer []byte) []byte {
	o.report()
	if o.meter.Stopped() {
		return buffer[:0]
	}
	buffer = slices.Grow(buffer[:0], o.size())
	for _, segment := range o.segments {
		buffer = append(buffer, segment...)
	}
	return append(buffer, o.out...)
}
