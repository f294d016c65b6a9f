package resolvers

import (
	"context"

	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func (query) Resource(ctx context.Context, cluster, group, kind string, namespace *string, name string) (model.Resource, error) {
	ref := view.Ref{Cluster: cluster, Kind: cache.Kind{Group: group, Kind: kind}, Key: cache.Key{Namespace: ptr.Deref(namespace, ""), Name: name}}
	return model.Maybe(model.NewResource)(view.FromContext(ctx).GetResource(ref))
}

func (query) ResourceByFullName(ctx context.Context, fullName string) (model.Resource, error) {
	return model.Maybe(model.NewResource)(view.FromContext(ctx).LookupFullName(fullName))
}

func (query) Search(ctx context.Context, text string, filter *view.Filter, order *view.Order, first *int, after *string, last *int, before *string) (*model.ResourceConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return model.List(view.FromContext(ctx), view.Search(text, filter), filter, order, paging, model.NewResource)
}

func (query) Problems(ctx context.Context, filter *view.Filter, order *view.Order, first *int, after *string, last *int, before *string) (*model.ProblemConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return model.List(view.FromContext(ctx), view.Problems(), filter, order, paging, model.NewProblem)
}

func (query) Compare(ctx context.Context, namespace, name string, kind *string, clusters []string, clusterSelector *string) (*model.Comparison, error) {
	filter := view.Filter{Clusters: clusters, ClusterSelector: clusterSelector, Namespaces: []string{namespace}, Names: []string{name}}
	if kind != nil {
		filter.Kinds = []string{*kind}
	}
	comparison, err := view.FromContext(ctx).Compare(&filter)
	if err != nil {
		return nil, err
	}
	return model.NewComparison(comparison), nil
}

func (subscription) Search(ctx context.Context, text string, filter *view.Filter, since *string) (<-chan *model.ResourceChanges, error) {
	return subscribe(ctx, view.Search(text, filter), filter, since, model.NewResource)
}

func (subscription) Problems(ctx context.Context, filter *view.Filter, since *string) (<-chan *model.ProblemChanges, error) {
	return subscribe(ctx, view.Problems(), filter, since, model.NewProblem)
}
