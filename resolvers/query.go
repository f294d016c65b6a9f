package resolvers

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

type query struct{}

func (query) Node(ctx context.Context, id string) (model.Node, error) {
	if g, isGroup := view.FromContext(ctx).LookupResourceGroup(id); g != nil {
		return model.NewResourceGroup(*g), nil
	} else if isGroup {
		return nil, view.FromContext(ctx).GroupsUnread()
	}
	return model.Maybe(model.NewNode)(view.FromContext(ctx).Lookup(id))
}

func (q query) NodesByIds(ctx context.Context, ids []string) ([]model.Node, error) { //nolint:revive // gqlgen names it.
	if len(ids) > view.MaxPageSize {
		return nil, view.OverLimit("there are %d ids, but one lookup takes at most %d", len(ids), view.MaxPageSize)
	}
	nodes := make([]model.Node, len(ids))
	for i, id := range ids {
		var err error
		// One ID's error goes to its own place, and leaves the others their answers.
		if nodes[i], err = q.Node(ctx, id); err != nil {
			graphql.AddError(graphql.WithPathContext(ctx, graphql.NewPathWithIndex(i)), err)
		}
	}
	return nodes, nil
}

func (query) Viewer(ctx context.Context) (*model.Viewer, error) {
	return model.NewViewer(view.FromContext(ctx)), nil
}

func (query) Cluster(ctx context.Context, name string) (*model.Cluster, error) {
	if c, ok := view.FromContext(ctx).Cluster(name); ok {
		return model.NewCluster(c.Object()), nil
	}
	return nil, view.FromContext(ctx).ClustersUnread()
}

func (query) Clusters(ctx context.Context, selector *string, resourceGroups []string, order *view.Order, first *int, after *string, last *int, before *string) (*model.ClusterConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return model.List(view.FromContext(ctx), view.Clusters(), &view.Filter{ClusterSelector: selector, ResourceGroups: resourceGroups}, order, paging, model.NewCluster)
}

func (query) Workloads(ctx context.Context, filter *view.Filter, order *view.Order, first *int, after *string, last *int, before *string) (*model.WorkloadConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return model.List(view.FromContext(ctx), view.Workloads(), filter, order, paging, model.NewWorkload)
}

func (query) Resources(ctx context.Context, group, kind string, filter *view.Filter, order *view.Order, first *int, after *string, last *int, before *string) (*model.ResourceConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return model.List(view.FromContext(ctx), view.Resources(group, kind), filter, order, paging, model.NewResource)
}
