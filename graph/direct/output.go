package direct

import (
	"bytes"
	"slices"
)

// A run appends to one buffer, and moves its text to a segment whenever that is
// full. Growing the buffer to the size of a large answer would copy it again
// and again, and leave several times its size as garbage.
const (
	segmentBytes = 256 << 10
	// maxKeptBytes bounds the buffers that are used again.
	maxKeptBytes = 2 * segmentBytes
	// reportBytes is how far the output may run ahead of what the meter was told.
	reportBytes = 32 << 10
)

// size returns how many bytes the run has written.
func (r *Run) size() int { return r.segmented + len(r.out) }

// truncate drops what was written from a size on.
func (r *Run) truncate(size int) {
	for size < r.segmented {
		last := len(r.segments) - 1
		r.out = r.segments[last]
		r.segments = slices.Delete(r.segments, last, last+1)
		r.segmented -= len(r.out)
	}
	r.out = r.out[:size-r.segmented]
}

// null replaces what was written from start on.
func (r *Run) null(start int) {
	r.truncate(start)
	r.out = append(r.out, "null"...)
}

// report tells the meter of new output.
func (r *Run) report() {
	if size := r.size(); size > r.reported {
		r.meter.Wrote(size - r.reported)
		r.reported = size
	}
}

// flush empties the buffer into a segment, if it is full.
func (r *Run) flush() {
	if len(r.out) < segmentBytes {
		return
	}
	r.segments, r.segmented = append(r.segments, bytes.Clone(r.out)), r.size()
	if r.out = r.out[:0]; cap(r.out) > maxKeptBytes {
		r.out = nil
	}
}

// adopt appends the text of another run, which has reported it.
func (r *Run) adopt(text []byte) {
	r.reported += len(text)
	if len(text) < segmentBytes {
		r.out = append(r.out, text...)
		r.flush()
		return
	}
	r.segments, r.segmented = append(r.segments, bytes.Clone(r.out), text), r.size()+len(text)
	r.out = r.out[:0]
}

// finish ends the run, and returns what it wrote, in room if that fits. It
// returns no text once the meter has stopped.
func (r *Run) finish(room []byte) []byte {
	r.report()
	room = room[:0]
	if !r.meter.Stopped() {
		room = slices.Grow(room, r.size())
		for _, segment := range r.segments {
			room = append(room, segment...)
		}
		room = append(room, r.out...)
	}
	if cap(r.out) <= maxKeptBytes {
		clear(r.path[:cap(r.path)])
		*r = Run{out: r.out[:0], path: r.path[:0], keys: r.keys}
		runs.Put(r)
	}
	return room
}
