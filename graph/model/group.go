package model

import "github.com/fleetgraph/fleetgraph/internal/view"

// Group is the matches of a list that have one value in common.
type Group struct {
	Value      *string
	TotalCount int

	list *view.List
}

func groupsOf(list *view.List, by view.GroupField, key *string) ([]*Group, error) {
	groups, err := list.GroupBy(by, key)
	return each(groups, func(g *view.Group) *Group { return &Group{g.Value, g.Size, g.List} }), err
}

// GroupBy splits the matches on all pages.
func (c *Connection[T]) GroupBy(by view.GroupField, key *string) ([]*Group, error) {
	return groupsOf(c.list, by, key)
}

// GroupBy splits the group further.
func (m *Group) GroupBy(by view.GroupField, key *string) ([]*Group, error) {
	return groupsOf(m.list, by, key)
}

// Usage adds up the group.
func (m *Group) Usage() *view.Usage { return m.list.Usage() }
