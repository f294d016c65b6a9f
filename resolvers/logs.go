package resolvers

import (
	"context"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/actions"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func (subscription) Logs(ctx context.Context, id, cluster, group, kind, namespace, name, container *string, tail, sinceSeconds *int, sinceTime *time.Time) (<-chan *actions.Batch, error) {
	target := actions.Target{ID: id, Cluster: cluster, Group: group, Kind: kind, Namespace: namespace, Name: name}
	opts := actions.LogOptions{Container: container, Tail: tail, SinceSeconds: sinceSeconds, SinceTime: sinceTime}
	return live.Open(ctx, func(v *view.View) (live.Source[*actions.Batch], error) {
		return actions.FollowLogs(ctx, v, target, opts)
	})
}
