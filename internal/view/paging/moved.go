// Package paging orders and pages lists.
package paging

import "github.com/fleetgraph/fleetgraph/internal/view"

type (
	Order = view.Order
	Args  = view.Paging
)

const MaxSize = view.MaxPageSize
