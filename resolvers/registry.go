package resolvers

import (
	"context"

	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func (mutation) ClusterRemove(context.Context, string) (*model.RemovePayload, error) {
	return nil, view.BadInput("this gateway has no registry")
}
