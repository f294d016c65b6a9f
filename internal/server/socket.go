package server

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

// maxCloseReason is the bytes that a close frame has room for.
const maxCloseReason = 123

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// socket carries the messages of one websocket. It is safe for concurrent use,
// except that one goroutine reads.
type socket struct {
	server  *Server
	request *http.Request
	conn    *websocket.Conn
	// cancel ends the context of everything that runs on the socket.
	cancel  context.CancelFunc
	closed  sync.Once
	writing sync.Mutex
}

// serveSocket upgrades the request and returns once the socket and all of its
// operations have ended.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{transportWS.name, legacyWS.name},
		InsecureSkipVerify: true, // The guard has checked Origin.
	})
	if err != nil {
		s.log.Debug("upgrade refused", "client", r.RemoteAddr, "error", err)
		return
	}
	conn.SetReadLimit(-1) // read applies the limit, to close with a reason of its own.

	ctx, cancel := context.WithCancel(withStreaming(context.WithoutCancel(r.Context())))
	sock := &socket{server: s, request: r, conn: conn, cancel: cancel}
	switch conn.Subprotocol() {
	case transportWS.name:
		newSession(sock, transportWS).run(ctx)
	case legacyWS.name:
		newSession(sock, legacyWS).run(ctx)
	default:
		sock.close(closeBadSubprotocol, "ask for the subprotocol graphql-transport-ws or graphql-ws")
	}
}

// read returns the next message, or false once the socket is closed. Its memory is added to lease.
func (k *socket) read(ctx context.Context, lease *memory.Lease) ([]byte, bool) {
	// The library cuts the connection when a read is cancelled, which would
	// keep the close code from the client.
	_, reader, err := k.conn.Reader(context.WithoutCancel(ctx))
	if err != nil {
		k.drop(err)
		return nil, false
	}
	limit := k.server.limits.RequestBytes
	reserving := k.server.accounts.reserveMessage(ctx, io.LimitReader(reader, limit+1), lease)
	text, err := io.ReadAll(reserving)
	switch {
	case reserving.refused != nil:
		k.close(websocket.StatusTryAgainLater, code.LimitExceeded+": "+reserving.refused.message)
	case err != nil:
		k.drop(err)
	case int64(len(text)) > limit:
		k.close(websocket.StatusMessageTooBig, fmt.Sprintf("%s: the message is over the limit of %d bytes", code.LimitExceeded, limit))
	}
	return text, ctx.Err() == nil
}

// write sends what encode returns, unless that is nil or ctx has ended. Encoding waits for
// the writer's turn, so a client that does not read holds one encoded message.
func (k *socket) write(ctx context.Context, encode func() pieces) {
	k.writing.Lock()
	defer k.writing.Unlock()
	if ctx.Err() != nil {
		return
	}
	text := encode()
	if text == nil {
		return
	}
	// Ending one operation must not cut the connection in mid-message.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), k.server.limits.ClientTimeout)
	defer cancel()
	if err := k.writePieces(ctx, text); err != nil {
		k.drop(err)
	}
}

// writePieces sends one message, with a frame for each piece.
func (k *socket) writePieces(ctx context.Context, text pieces) error {
	if len(text) == 1 {
		return k.conn.Write(ctx, websocket.MessageText, text[0])
	}
	message, err := k.conn.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for _, piece := range text {
		if _, err := message.Write(piece); err != nil {
			return err
		}
	}
	return message.Close()
}

// ping drops the client unless it answers. Browsers and libraries answer ping
// frames by themselves, under either protocol and in a throttled tab.
func (k *socket) ping(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), k.server.limits.ClientTimeout)
	defer cancel()
	// A ping that fails early was stuck behind a write, which has its own deadline.
	if err := k.conn.Ping(ctx); err != nil && ctx.Err() != nil {
		k.drop(err)
	}
}

// close tells the client why the socket ends. Only the first close or drop counts.
func (k *socket) close(code websocket.StatusCode, reason string) {
	k.closed.Do(func() {
		k.cancel()
		// The library would wait ten seconds for a client that is not listening.
		if raw, ok := k.request.Context().Value(connKey{}).(net.Conn); ok {
			defer time.AfterFunc(closeGrace, func() { _ = raw.Close() }).Stop()
		}
		reason = strings.ToValidUTF8(reason[:min(len(reason), maxCloseReason)], "")
		_ = k.conn.Close(code, reason) // The connection is closed either way.
	})
}

// drop cuts off a client that has left or cannot be told anything.
func (k *socket) drop(cause error) {
	k.closed.Do(func() {
		k.cancel()
		if websocket.CloseStatus(cause) < 0 {
			k.server.log.Debug("client dropped", "client", k.request.RemoteAddr, "error", cause)
		}
		_ = k.conn.CloseNow()
	})
}
