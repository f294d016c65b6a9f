package auth

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/peer"
)

// SameUser makes srv reject every account of this machine but the gateway's own and root. It is for a server whose
// callers get the gateway's rights without a token. A listener that is not TCP is a pipe within this process, and needs no check.
func SameUser(srv *http.Server, ln net.Listener, reject RejectFunc) error {
	addr, isTCP := ln.Addr().(*net.TCPAddr)
	if !isTCP {
		return nil
	}
	if err := peer.Probe(addr.AddrPort().Addr()); err != nil {
		return fmt.Errorf("--auth none cannot keep other accounts out on this system, so use --auth kubernetes or oidc: %w", err)
	}
	next, connContext := srv.Handler, srv.ConnContext
	srv.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return peer.NewContext(connContext(ctx, conn), conn)
	}
	srv.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := peer.Check(r.Context()); err != nil {
			w.Header().Set("Connection", "close")
			reject(w, r, code.Errorf(code.Forbidden, "%v; to serve others, use --auth kubernetes or oidc", err))
			return
		}
		next.ServeHTTP(w, r)
	})
	return nil
}
