package executor

import (
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/graph/fields"
)

// maxProjectedFields bounds the fields below one selection whose paths are collected.
const maxProjectedFields = 200

// projector returns what makes stand-ins for a selection's models, or nil. Models of one type are alike in that.
func (p *Plan) projector(selected *selection, model any) fields.Projector {
	if known := selected.projector.Load(); known != nil {
		return *known
	}
	var projector fields.Projector
	// An interceptor could keep a value that points into a stand-in.
	if projectable, ok := model.(fields.Projectable); ok && !p.interceptFields {
		if paths, ok := p.pathsOf(selected); ok {
			projector = projectable.Projector(paths)
		}
	}
	selected.projector.Store(&projector)
	return projector
}

// pathsOf returns what a selection's fields copy from their object. It is false if one of them
// leads to a method, which may need the whole object. That is then decoded for all of them.
func (p *Plan) pathsOf(selected *selection) (_ [][]string, ok bool) {
	c := pathCollector{plan: p}
	for i := range selected.steps {
		if s := &selected.steps[i]; s.copies && !c.add(nil, s.entry, s.field) {
			return nil, false
		}
	}
	return c.paths, true
}

type pathCollector struct {
	plan    *Plan
	paths   [][]string
	visited int
}

func (c *pathCollector) add(prefix []string, entry *fields.Field, field graphql.CollectedField) (ok bool) {
	c.visited++
	if entry.Path == "" || c.visited > maxProjectedFields {
		return false
	}
	path, before := slices.Concat(prefix, strings.Split(entry.Path, ".")), len(c.paths)
	object := c.plan.table.Type(entry.Definition.Type.Name())
	if object != nil && slices.ContainsFunc(object.Fields, func(f fields.Field) bool { return f.Path != "" }) {
		for _, inner := range graphql.CollectFields(c.plan.op, field.Selections, object.Satisfies) {
			if inner.Name != "__typename" && !c.add(path, object.Field(inner.Name), inner) {
				return false
			}
		}
	}
	// A scalar needs all of its source, and so does a model that is written by hand.
	if len(c.paths) == before {
		c.paths = append(c.paths, path)
	}
	return true
}
