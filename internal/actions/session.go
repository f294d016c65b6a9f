package actions

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Session is one execution's access to the clusters, and what it has used of
// its limits. It is safe for concurrent use.
type Session struct {
	configs  Configs
	caller   *access.Caller
	deadline time.Time
	// slots holds a token for each fetch under way.
	slots          chan struct{}
	fetches, bytes atomic.Int64
}

type sessionKey struct{}

// NewContext returns a context with a new session for its caller. Nil configs
// turn logs off. Executions that subscribers share must not have one.
func NewContext(ctx context.Context, configs Configs) context.Context {
	s := &Session{configs: configs, caller: access.FromContext(ctx), deadline: time.Now().Add(fetchTime), slots: make(chan struct{}, concurrentFetches)}
	return context.WithValue(ctx, sessionKey{}, s)
}

func sessionOf(ctx context.Context) (*Session, error) {
	s, ok := ctx.Value(sessionKey{}).(*Session)
	switch {
	case !ok:
		return nil, view.BadInput("Pod.logs cannot be kept live: use the subscription `logs`, which follows a pod or a workload")
	case s.configs == nil:
		return nil, forbidden("logs are turned off on this gateway; --enable-logs turns them on")
	}
	return s, nil
}
