package model

import (
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/actions/logs"
)

// Logs fetches a container's log. It waits for a cluster, so unlike other
// fields it takes a context, and gets a goroutine.
func (m *Pod) Logs(ctx context.Context, container *string, tail, sinceSeconds *int, sinceTime *time.Time, previous bool) (*logs.Log, error) {
	opts := logs.Options{Container: container, Tail: tail, SinceSeconds: sinceSeconds, SinceTime: sinceTime}
	return logs.Fetch(ctx, m.obj, opts, previous)
}
