package server

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/peer"
)

// keepToOwner has srv refuse every account but the gateway's own and root, where
// callers get the gateway's rights without a token. A listener that is not TCP
// is a pipe within this process.
func (s *Server) keepToOwner(srv *http.Server, ln net.Listener) error {
	addr, isTCP := ln.Addr().(*net.TCPAddr)
	if s.gate.Mode() != access.ModeNone || !isTCP {
		return nil
	}
	if err := peer.Probe(addr.AddrPort().Addr()); err != nil {
		return fmt.Errorf("--auth none cannot keep other accounts out on this system, so use --auth kubernetes or oidc: %w", err)
	}
	next, withConn := srv.Handler, srv.ConnContext
	srv.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return peer.NewContext(withConn(ctx, conn), conn)
	}
	srv.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := peer.Check(r.Context()); err != nil {
			w.Header().Set("Connection", "close")
			s.refuse(w, r, refusef(http.StatusForbidden, "%v; to serve others, use --auth kubernetes or oidc", err))
			return
		}
		next.ServeHTTP(w, r)
	})
	return nil
}
