package admission

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// Estimates of memory, in bytes.
const (
	// connectionBytes is for a connection's buffers and goroutines, and streamBytes for a stream's goroutines and bookkeeping.
	connectionBytes, streamBytes = 48 << 10, 24 << 10
	// shortMessageBytes is the part of each of those that covers one short message.
	shortMessageBytes = 8 << 10
	// bufferFactor is for each byte of a request, in the buffers that read it.
	bufferFactor = 3
	// headerBytes is for an HTTP header, apart from its text.
	headerBytes = 100
	// errorBytes is for an error with its path and extensions, apart from its message.
	errorBytes = 1 << 10
)

// MaxCopiedBytes is the most response data that a transport may copy into a message, to send it in one write.
// Larger data must be written from the shared response, because it is counted only once.
const MaxCopiedBytes = 32 << 10

// ConnectionMemory estimates what a request's connection, URL and headers take.
func ConnectionMemory(r *http.Request) int64 {
	bytes := connectionBytes + len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			bytes += headerBytes + len(name) + len(value)
		}
	}
	return int64(bytes)
}

// JSONMemory estimates what a request's JSON takes, both in the buffers that read it and decoded.
func JSONMemory(text []byte) int64 { return int64(bufferFactor*len(text) + memory.DecodedJSON(text)) }

// EnvelopeMemory estimates what a response takes besides its data, while it is encoded and written.
func EnvelopeMemory(resp *graphql.Response) int64 {
	patch, _ := resp.Extensions["patch"].(json.RawMessage)
	bytes := 3 * len(patch)
	for _, err := range resp.Errors {
		bytes += ErrorMemory(err.Message)
	}
	return int64(bytes)
}

// ErrorMemory estimates what an error takes, both itself and as text in an encoded response.
func ErrorMemory(message string) int { return errorBytes + 4*len(message) }

// reservingReader reserves [JSONMemory] for what it reads: the buffers as text arrives, and the decoded form
// only at the end. That can be hundreds of times larger, and a client must not hold it by sending slowly.
type reservingReader struct {
	text    io.Reader
	reserve func(bytes int64) error
	// decoded is the estimate for the text so far.
	decoded int64
}

func (r *reservingReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	bytes := int64(bufferFactor * n)
	r.decoded += int64(memory.DecodedJSON(p[:n]))
	if errors.Is(err, io.EOF) {
		bytes, r.decoded = bytes+r.decoded, 0
	}
	if bytes > 0 {
		if err := r.reserve(bytes); err != nil {
			return 0, err
		}
	}
	return n, err
}
