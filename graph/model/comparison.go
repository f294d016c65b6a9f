package model

import (
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/compare"
)

// Comparison is one workload across clusters.
type Comparison struct {
	Workloads   []Workload
	MissingFrom []string
	Differences []compare.Difference
	Coverage    view.Coverage
}

// NewComparison returns a comparison's model.
func NewComparison(c *compare.Comparison) *Comparison {
	return &Comparison{each(c.Workloads, func(o *view.Object) Workload { return NewWorkload(*o) }), c.MissingFrom, c.Differences, c.Coverage}
}
