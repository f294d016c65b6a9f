package transport

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// writeChunk is how much a client must read within its timeout. Renewing the
// deadline for each chunk lets a large response cross a slow link.
const writeChunk = 256 << 10

// Reply sends resp as the whole body of an HTTP response.
func (b *Base) Reply(w http.ResponseWriter, r *http.Request, status int, resp *graphql.Response) {
	buffer := memory.GetBuffer()
	defer buffer.Free()
	body := b.Encode(buffer.Bytes, resp, "")
	buffer.Bytes = body[0]
	size := 0
	for _, part := range body {
		size += len(part)
	}
	w.Header().Set("Content-Type", cmp.Or(ParseAccept(r).JSON, MediaJSON)+"; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	b.Write(w, r, body...)
}

// Write sends and flushes the parts of a message. It reports false if the client has left or stopped reading.
func (b *Base) Write(w http.ResponseWriter, r *http.Request, parts ...[]byte) bool {
	err := write(w, parts, b.Admission.Limits().ClientTimeout)
	if err != nil {
		b.Log.Debug("client dropped", "client", r.RemoteAddr, "error", err)
	}
	return err == nil
}

func write(w http.ResponseWriter, parts [][]byte, timeout time.Duration) error {
	control := http.NewResponseController(w)
	for _, part := range parts {
		for chunk := range slices.Chunk(part, writeChunk) {
			// This fails on a dead connection, which the write reports, and on a writer that has no connection.
			_ = control.SetWriteDeadline(time.Now().Add(timeout))
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
	}
	return control.Flush()
}
