package gqlws

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

// closeGrace is how long a client has to acknowledge a close.
const closeGrace = time.Second

// maxCloseReason is the bytes that a close frame can hold.
const maxCloseReason = 123

// socket carries the messages of one websocket. It is safe for concurrent use,
// except that one goroutine reads.
type socket struct {
	*handler
	request *http.Request
	conn    *websocket.Conn
	// cancel ends the context of everything that runs on the socket.
	cancel  context.CancelFunc
	closed  sync.Once
	writing sync.Mutex
}

// read returns the next message, or false once the socket is closed. Its memory is added to lease.
func (s *socket) read(ctx context.Context, lease *memory.Lease) ([]byte, bool) {
	// The library cuts the connection when a read is cancelled, which would
	// keep the close code from the client.
	_, reader, err := s.conn.Reader(context.WithoutCancel(ctx))
	if err != nil {
		s.drop(err)
		return nil, false
	}
	limit := s.Admission.Limits().RequestBytes
	text, err := io.ReadAll(s.Admission.MessageReader(ctx, io.LimitReader(reader, limit+1), lease))
	switch {
	case code.Of(err) == code.LimitExceeded: // There is no memory for it.
		s.close(websocket.StatusTryAgainLater, code.LimitExceeded+": "+err.Error())
	case err != nil:
		s.drop(err)
	case int64(len(text)) > limit:
		s.close(websocket.StatusMessageTooBig, fmt.Sprintf("%s: the message is over the limit of %d bytes", code.LimitExceeded, limit))
	}
	return text, ctx.Err() == nil
}

// write sends what encode returns, unless that is nil or ctx has ended. Encoding waits for
// the write lock, so a client that does not read holds one encoded message.
func (s *socket) write(ctx context.Context, encode func() [][]byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if ctx.Err() != nil {
		return
	}
	text := encode()
	if text == nil {
		return
	}
	// Ending one operation must not cut the connection in mid-message.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Admission.Limits().ClientTimeout)
	defer cancel()
	if err := s.writeParts(ctx, text); err != nil {
		s.drop(err)
	}
}

// writeParts sends one message, with a frame for each part.
func (s *socket) writeParts(ctx context.Context, text [][]byte) error {
	if len(text) == 1 {
		return s.conn.Write(ctx, websocket.MessageText, text[0])
	}
	message, err := s.conn.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for _, part := range text {
		if _, err := message.Write(part); err != nil {
			return err
		}
	}
	return message.Close()
}

// ping drops the client unless it answers. Browsers and libraries answer ping
// frames by themselves, under either protocol and in a throttled tab.
func (s *socket) ping(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Admission.Limits().ClientTimeout)
	defer cancel()
	// A ping that fails early was stuck behind a write, which has its own deadline.
	if err := s.conn.Ping(ctx); err != nil && ctx.Err() != nil {
		s.drop(err)
	}
}

// close tells the client why the socket ends. Only the first close or drop counts.
func (s *socket) close(code websocket.StatusCode, reason string) {
	s.closed.Do(func() {
		s.cancel()
		// The library would wait ten seconds for a client that is not listening.
		if raw, ok := s.request.Context().Value(connKey{}).(net.Conn); ok {
			defer time.AfterFunc(closeGrace, func() { _ = raw.Close() }).Stop()
		}
		reason = strings.ToValidUTF8(reason[:min(len(reason), maxCloseReason)], "")
		_ = s.conn.Close(code, reason) // The connection is closed either way.
	})
}

// drop disconnects a client that has left or cannot be told anything.
func (s *socket) drop(cause error) {
	s.closed.Do(func() {
		s.cancel()
		if websocket.CloseStatus(cause) < 0 {
			s.Log.Debug("client dropped", "client", s.request.RemoteAddr, "error", cause)
		}
		_ = s.conn.CloseNow()
	})
}
