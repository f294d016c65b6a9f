package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/peer"
)

// publicMetrics returns the handler of /metrics on the main port. That needs no token, so with
// authentication it must not reveal the names of clusters.
func (g *gateway) publicMetrics() http.Handler {
	switch {
	case g.cfg.MetricsListen != "":
		return http.NotFoundHandler()
	case g.cfg.Auth != "none":
		return g.metrics.Nameless()
	default:
		return g.metrics.All()
	}
}

// listenForMonitoring opens the ports of --pprof and --metrics-listen, and serves them in the background.
func (g *gateway) listenForMonitoring() error {
	if g.cfg.PprofListen != "" {
		addr, err := peer.LoopbackAddress(g.cfg.PprofListen)
		if err != nil {
			return fmt.Errorf("--pprof %q: want a loopback HOST:PORT, such as 127.0.0.1:6060", g.cfg.PprofListen)
		}
		if err := g.listen(addr, "/debug/pprof/", profiles(), "serving profiles"); err != nil {
			return fmt.Errorf("--pprof: %w", err)
		}
	}
	if g.cfg.MetricsListen != "" {
		if err := g.listen(g.cfg.MetricsListen, "/metrics", g.metrics.All(), "serving metrics"); err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
	}
	return nil
}

func (g *gateway) listen(addr, path string, handler http.Handler, message string) error {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	g.logAddress(message, "http://"+ln.Addr().String()+path)
	mux := http.NewServeMux()
	mux.Handle(path, handler)
	// pprof extends the write deadline by a profile's length.
	srv := &http.Server{Handler: mux, ConnContext: peer.NewContext, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	g.background = append(g.background, func(ctx context.Context) error {
		defer context.AfterFunc(ctx, func() { _ = srv.Close() })()
		if err := srv.Serve(ln); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("%s: %w", message, err)
		}
		return nil
	})
	return nil
}

// profiles leaves out pprof's cmdline, which can hold the Redis password.
func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any other Host may be a DNS rebinding attack by a web page.
		if !peer.IsLoopbackHost(r.Host) {
			http.Error(w, "profiles are served to loopback names only", http.StatusForbidden)
			return
		}
		if err := peer.Check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}
