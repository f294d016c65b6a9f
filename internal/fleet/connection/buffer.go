package connection

import (
	"bufio"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
)

// frameHeader is the size of the length that precedes each event of a watch.
const frameHeader = 4

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 128<<10) }}

func getBuffer(from io.Reader) *bufio.Reader {
	buffer := buffers.Get().(*bufio.Reader)
	buffer.Reset(from)
	return buffer
}

func putBuffer(buffer *bufio.Reader) {
	buffer.Reset(nil)
	buffers.Put(buffer)
}

// bufferedFramer reads all watch events that have arrived in one call. HTTP/2 sends a
// window update after each read of about 4 kB, which would be one write for every pod.
type bufferedFramer struct{ runtime.Framer }

// NewFrameReader implements [runtime.Framer].
func (f bufferedFramer) NewFrameReader(body io.ReadCloser) io.ReadCloser {
	return f.Framer.NewFrameReader(&pooledReader{ReadCloser: body})
}

// pooledReader holds a buffer only while there is data in it, because most watches are idle.
type pooledReader struct {
	io.ReadCloser
	buffer *bufio.Reader
}

// Read implements [io.Reader].
func (r *pooledReader) Read(p []byte) (int, error) {
	if r.buffer == nil {
		if len(p) <= frameHeader {
			return r.ReadCloser.Read(p)
		}
		r.buffer = getBuffer(r.ReadCloser)
	}
	n, err := r.buffer.Read(p)
	// A body repeats the error that ended it, so none is lost with the buffer.
	if r.buffer.Buffered() == 0 {
		putBuffer(r.buffer)
		r.buffer = nil
	}
	return n, err
}
