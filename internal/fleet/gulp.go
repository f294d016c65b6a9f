package fleet

import (
	"bufio"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
)

// frameHeader is the size of the length that precedes each event of a watch.
const frameHeader = 4

var gulps = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 128<<10) }}

func startGulp(from io.Reader) *bufio.Reader {
	buffer := gulps.Get().(*bufio.Reader)
	buffer.Reset(from)
	return buffer
}

func endGulp(buffer *bufio.Reader) {
	buffer.Reset(nil)
	gulps.Put(buffer)
}

// gulpingFramer reads all the events that have arrived at once. HTTP/2 answers
// each read of some 4 kB with a write, which would be one for every pod.
type gulpingFramer struct{ runtime.Framer }

// NewFrameReader implements [runtime.Framer].
func (f gulpingFramer) NewFrameReader(body io.ReadCloser) io.ReadCloser {
	return f.Framer.NewFrameReader(&gulper{ReadCloser: body})
}

// gulper holds a buffer only while that has something in it, as most watches are idle.
type gulper struct {
	io.ReadCloser
	buffer *bufio.Reader
}

// Read implements [io.Reader].
func (g *gulper) Read(p []byte) (int, error) {
	if g.buffer == nil {
		if len(p) <= frameHeader {
			return g.ReadCloser.Read(p)
		}
		g.buffer = startGulp(g.ReadCloser)
	}
	n, err := g.buffer.Read(p)
	// A body repeats the error that ended it, so none is lost with the buffer.
	if g.buffer.Buffered() == 0 {
		endGulp(g.buffer)
		g.buffer = nil
	}
	return n, err
}
