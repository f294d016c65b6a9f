// Package gqlws serves GraphQL over websockets, under the subprotocols graphql-transport-ws and graphql-ws.
// A socket is authenticated by its first message, and each of its operations is then admitted like a request.
package gqlws

import (
	"context"
	"net"
	"net/http"

	"github.com/coder/websocket"

	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
)

type handler struct {
	*transport.Base
	pipeline *pipeline.Pipeline
}

// New returns the handler of a pipeline's websocket upgrades. It returns once a socket and all of its operations have ended.
func New(base *transport.Base, p *pipeline.Pipeline) http.Handler { return &handler{base, p} }

type connKey struct{}

// ConnContext is for [http.Server.ConnContext]. It lets a socket disconnect a client that does not acknowledge a close.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	release, err := h.Admission.AdmitConnection(r)
	if err != nil {
		h.Reject(w, r, err)
		return
	}
	defer release()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{transportWS.name, legacyWS.name},
		InsecureSkipVerify: true, // The server has checked Origin, for every route.
	})
	if err != nil {
		h.Log.Debug("upgrade refused", "client", r.RemoteAddr, "error", err)
		return
	}
	conn.SetReadLimit(-1) // socket.read applies the limit, to close with a reason of its own.

	ctx, cancel := context.WithCancel(pipeline.WithStreaming(context.WithoutCancel(r.Context())))
	sock := &socket{handler: h, request: r, conn: conn, cancel: cancel}
	switch conn.Subprotocol() {
	case transportWS.name:
		newSession(sock, transportWS).run(ctx)
	case legacyWS.name:
		newSession(sock, legacyWS).run(ctx)
	default:
		sock.close(closeBadSubprotocol, "ask for the subprotocol graphql-transport-ws or graphql-ws")
	}
}
