package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/internal/peer"
	"github.com/fleetgraph/fleetgraph/internal/server"
	"github.com/fleetgraph/fleetgraph/internal/telemetry"
)

// monitorConfig holds the addresses that are for operators and not for callers.
type monitorConfig struct{ metrics, pprof string }

func (c *monitorConfig) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.metrics, "metrics-listen", "", "`ADDR` to serve /metrics on, in place of --listen's; with authentication, only this one names clusters")
	flags.StringVar(&c.pprof, "pprof", "", "loopback `ADDR` to serve Go's profiles on (default none)")
}

// mainMetrics returns what /metrics is on the port that callers use. It asks for no
// token, so it must not tell the names that only authenticated callers may know.
func (c *config) mainMetrics(metrics *telemetry.Metrics) http.Handler {
	switch {
	case c.monitor.metrics != "":
		return http.NotFoundHandler()
	case c.auth != "none":
		return metrics.Nameless()
	default:
		return metrics.All()
	}
}

// listen opens the addresses, and returns what serves each until a context ends.
func (c *monitorConfig) listen(metrics *telemetry.Metrics, log *slog.Logger) (tasks []task, err error) {
	if c.pprof != "" {
		addr, err := server.LoopbackAddress(c.pprof)
		if err != nil {
			return nil, fmt.Errorf("--pprof %q: want a loopback HOST:PORT, such as 127.0.0.1:6060", c.pprof)
		}
		serve, err := listenAside(addr, "/debug/pprof/", profiles(), "serving profiles", log)
		if err != nil {
			return nil, fmt.Errorf("--pprof: %w", err)
		}
		tasks = append(tasks, serve)
	}
	if c.metrics != "" {
		serve, err := listenAside(c.metrics, "/metrics", metrics.All(), "serving metrics", log)
		if err != nil {
			return nil, fmt.Errorf("--metrics-listen: %w", err)
		}
		tasks = append(tasks, serve)
	}
	return tasks, nil
}

func listenAside(addr, path string, handler http.Handler, message string, log *slog.Logger) (task, error) {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	logAddress(log, message, "http://"+ln.Addr().String()+path)
	mux := http.NewServeMux()
	mux.Handle(path, handler)
	// pprof extends the write deadline by a profile's length.
	srv := &http.Server{Handler: mux, ConnContext: peer.NewContext, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	return func(ctx context.Context) error {
		defer context.AfterFunc(ctx, func() { _ = srv.Close() })()
		if err := srv.Serve(ln); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("%s: %w", message, err)
		}
		return nil
	}, nil
}

// profiles leaves out pprof's cmdline, which can hold Redis' password.
func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Another Host is a web page that has pointed its own name at loopback.
		if !isLoopbackHost(r.Host) {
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
