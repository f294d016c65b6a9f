// Package listing runs lists.
package listing

import "github.com/fleetgraph/fleetgraph/internal/view"

type (
	List      = view.List
	Selection = view.Selection
	Cursor    = view.Mark
)

var ParseCursor = view.ParseMark

type Request struct {
	Scope  view.Scope
	Filter *view.Filter
}

func New(v *view.View, r Request) (*List, error) { return v.List(r.Scope, r.Filter, nil) }
