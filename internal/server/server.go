// Package server serves a GraphQL schema over HTTP, websockets and
// server-sent events, beside the dashboard, GraphiQL and the health and metrics routes.
//
// The transports are its own, on top of gqlgen's executor: gqlgen's have no
// write deadlines and no cap on operations, send errors without a code, and
// encode again the bytes that subscribers share.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/telemetry"
	"github.com/fleetgraph/fleetgraph/web"
)

const (
	// shutdownGrace is how long requests under way may take to finish.
	shutdownGrace = 3 * time.Second
	idleTimeout   = 2 * time.Minute
)

// Parts of the process's memory limit.
const (
	// callerStreamsDivisor gives one caller's streams about half of what all streams may hold.
	callerStreamsDivisor = 6
	// documentsDivisor gives the text of cached documents, which take up to a hundred times as much parsed.
	documentsDivisor = 2000
)

// Options configures a Server. Only Schema is required.
type Options struct {
	// Schema is what /graphql executes.
	Schema graphql.ExecutableSchema
	// Extensions wrap every operation, the first outermost.
	Extensions []graphql.HandlerExtension
	// Ready answers /readyz. By default the server is always ready.
	Ready func() bool
	// AllowOrigins lists the web origins, besides the server's own, whose
	// pages may call it, such as "http://localhost:5173".
	AllowOrigins []string
	// Gate authenticates callers. By default everyone is the local caller.
	Gate Gate
	// TLSCertFile and TLSKeyFile, if set, make Serve speak HTTPS. They are read again when they change.
	TLSCertFile, TLSKeyFile string
	// Limits bounds what one client may cost.
	Limits Limits
	// Memory admits requests, operations and streams by their size. By default there is no limit.
	Memory *memory.Budget
	// Queries keeps automatic persisted queries. By default the most recently used are kept in memory.
	Queries QueryStore
	// AllowList, if set, is the file or directory of the only documents that may run.
	AllowList string
	// Observer is told of every operation. By default nobody reads what it counts.
	Observer *telemetry.Operations
	// Metrics answers /metrics. The default has those of the Go runtime.
	Metrics http.Handler
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Server is an http.Handler for every route of the gateway.
type Server struct {
	handler  http.Handler
	executor *executor.Executor
	gate     Gate
	tls      *tls.Config
	limits   Limits
	log      *slog.Logger
	observer *telemetry.Operations

	accounts  *accounts
	failures  *failures
	documents *documents
	persisted QueryStore
	// allowed is nil if any document may run.
	allowed *allowList

	// closing ends when shutdown starts, and every stream with it.
	closing     context.Context
	stopStreams context.CancelFunc
	// open is read-locked by each request, so that locking it waits for them
	// all. http.Server does not wait for websockets.
	open sync.RWMutex
}

// New returns a Server, or an error if an option is malformed.
func New(opts Options) (*Server, error) {
	guard, err := newGuard(opts.AllowOrigins)
	if err != nil {
		return nil, err
	}
	graphiql, err := web.GraphiQL(opts.Gate != nil && opts.Gate.Mode() != access.ModeNone)
	if err != nil {
		return nil, err
	}
	s := &Server{log: cmp.Or(opts.Logger, slog.Default())}
	s.observer = cmp.Or(opts.Observer, telemetry.NewOperations(telemetry.OperationOptions{}))
	s.gate = cmp.Or[Gate](opts.Gate, noGate{})
	guard.anyHost = s.gate.Mode() != access.ModeNone
	if err := s.setLimits(opts); err != nil {
		return nil, err
	}
	if opts.TLSCertFile != "" {
		if s.tls, err = newTLSConfig(opts.TLSCertFile, opts.TLSKeyFile, s.log); err != nil {
			return nil, err
		}
	}
	s.closing, s.stopStreams = context.WithCancel(context.Background())
	s.executor = s.newExecutor(opts.Schema, opts.Extensions)

	mux := http.NewServeMux()
	mux.HandleFunc("/graphql", s.serveGraphQL)
	mux.Handle("GET /graphiql", graphiql)
	mux.Handle("GET /graphiql/", graphiql)
	mux.HandleFunc("GET /{$}", web.Dashboard)
	mux.HandleFunc("GET /dashboard/", web.Dashboard)
	mux.Handle("GET /healthz", probe(nil))
	mux.Handle("GET /readyz", probe(opts.Ready))
	mux.Handle("GET /metrics", cmp.Or(opts.Metrics, promhttp.Handler()))
	s.handler = guard.wrap(compressed(mux), s.refuse)
	return s, nil
}

func (s *Server) setLimits(opts Options) (err error) {
	authenticated := s.gate.Mode() != access.ModeNone
	s.limits = opts.Limits.WithDefaults(authenticated)
	budget := cmp.Or(opts.Memory, memory.NewBudget(memory.Unlimited))
	if opts.Limits.StreamBytes == 0 && authenticated {
		s.limits.StreamBytes = min(s.limits.StreamBytes, budget.Limit()/callerStreamsDivisor)
	}
	s.accounts, s.failures = newAccounts(&s.limits, budget, authenticated), newFailures(s.limits.AuthFailures)
	parsed := newSizedCache[*ast.QueryDocument](int(min(cachedBytes, budget.Limit()/documentsDivisor)))
	s.documents = &documents{schema: opts.Schema.Schema(), limits: &s.limits, cache: parsed}
	s.persisted = cmp.Or(opts.Queries, newMemoryQueries())
	if opts.AllowList != "" {
		if s.allowed, err = readAllowList(opts.AllowList, s.documents); err != nil {
			return fmt.Errorf("--allow-list: %w", err)
		}
	}
	return nil
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.open.TryRLock() {
		// Clients retry after a broken connection, but not after an error status.
		panic(http.ErrAbortHandler)
	}
	defer s.open.RUnlock()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.handler.ServeHTTP(w, r)
}

// Serve answers on ln until ctx ends. It then tells streaming clients to
// reconnect, lets other requests finish, and returns once all are gone.
// Stop whatever feeds the streams only after that: a stream whose source ends
// first is reported as complete, and its client does not come back.
// A Server serves once.
func (s *Server) Serve(ctx context.Context, ln net.Listener) error {
	srv := &http.Server{
		Handler:      s,
		ReadTimeout:  s.limits.ClientTimeout,
		WriteTimeout: s.limits.ClientTimeout,
		IdleTimeout:  idleTimeout,
		ErrorLog:     slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ConnContext:  withConn,
		TLSConfig:    s.tls,
	}
	if err := s.keepToOwner(srv, ln); err != nil {
		return errors.Join(err, ln.Close())
	}
	var stopped sync.WaitGroup
	defer stopped.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopped.Go(func() {
		<-ctx.Done()
		s.shutDown(context.WithoutCancel(ctx), srv)
	})
	serve := srv.Serve
	if s.tls != nil {
		serve = func(ln net.Listener) error { return srv.ServeTLS(ln, "", "") }
	}
	if err := serve(ln); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP: %w", err)
	}
	return nil
}

func (s *Server) shutDown(ctx context.Context, srv *http.Server) {
	s.stopStreams()
	ctx, cancel := context.WithTimeout(ctx, shutdownGrace)
	defer cancel()
	if srv.Shutdown(ctx) != nil {
		_ = srv.Close() // It can only fail on the listener, which is closed already.
	}
	s.open.Lock() // Never unlocked: no request starts after this.
}

// probe answers 200 while ok holds, and 503 otherwise. A nil ok always holds.
func probe(ok func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if ok != nil && !ok() {
			http.Error(w, "clusters are still syncing", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
