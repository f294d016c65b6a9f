package resolvers

import (
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/actions/logs"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func (subscription) Logs(ctx context.Context, id, cluster, group, kind, namespace, name, container *string, tail, sinceSeconds *int, sinceTime *time.Time) (<-chan *logs.Batch, error) {
	target := logs.Target{ID: id, Cluster: cluster, Group: group, Kind: kind, Namespace: namespace, Name: name}
	opts := logs.Options{Container: container, Tail: tail, SinceSeconds: sinceSeconds, SinceTime: sinceTime}
	return live.Open(ctx, func(v *view.View) (live.Source[*logs.Batch], error) {
		return logs.Follow(ctx, v, target, opts)
	})
}
