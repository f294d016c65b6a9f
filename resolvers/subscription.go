package resolvers

import (
	"context"

	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

type subscription struct{}

func subscribe[T any](ctx context.Context, scope view.Scope, filter *view.Filter, since *string, wrap func(view.Object) T) (<-chan *model.Changes[T], error) {
	return live.Subscribe(ctx, scope, filter, since, func(p *live.Payload) *model.Changes[T] { return model.NewChanges(p, wrap) })
}

func (subscription) Clusters(ctx context.Context, selector *string, resourceGroups []string, since *string) (<-chan *model.ClusterChanges, error) {
	return subscribe(ctx, view.Clusters(), &view.Filter{ClusterSelector: selector, ResourceGroups: resourceGroups}, since, model.NewCluster)
}

func (subscription) Workloads(ctx context.Context, filter *view.Filter, since *string) (<-chan *model.WorkloadChanges, error) {
	return subscribe(ctx, view.Workloads(), filter, since, model.NewWorkload)
}

func (subscription) Resources(ctx context.Context, group, kind string, filter *view.Filter, since *string) (<-chan *model.ResourceChanges, error) {
	return subscribe(ctx, view.Resources(group, kind), filter, since, model.NewResource)
}
