package resolvers

import (
	"context"

	"github.com/fleetgraph/fleetgraph/graph/lists"
	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

type subscription struct{}

func subscribe[T any](ctx context.Context, scope scopes.Scope, filter *filters.Filter, since *string, wrap func(view.Object) T) (<-chan *lists.Changes[T], error) {
	paths := lists.PathsOf[T](view.FromContext(ctx))
	return live.Subscribe(ctx, scope, filter, paths, since, func(p *live.Payload) *lists.Changes[T] { return lists.NewChanges(p, wrap) })
}

func (subscription) Clusters(ctx context.Context, selector *string, resourceGroups []string, filter *filters.Filter, since *string) (<-chan *model.ClusterChanges, error) {
	filter, err := lists.ClusterFilter(selector, resourceGroups, filter)
	if err != nil {
		return nil, err
	}
	return subscribe(ctx, scopes.Clusters(), filter, since, model.NewCluster)
}

func (subscription) Workloads(ctx context.Context, filter *filters.Filter, since *string) (<-chan *model.WorkloadChanges, error) {
	return subscribe(ctx, scopes.Workloads(), filter, since, model.NewWorkload)
}

func (subscription) Resources(ctx context.Context, group, kind string, filter *filters.Filter, since *string) (<-chan *model.ResourceChanges, error) {
	return subscribe(ctx, scopes.Resources(group, kind), filter, since, model.NewResource)
}
