package paths

import (
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// ReaderFor returns the reader that groups a list of resources by a path, for the objects of one kind.
func (s *Schema) ReaderFor(kind *kinds.Kind, path string) (*view.Reader, error) {
	it := newItem(s.shapes["Resource"])
	selected, err := s.selectorFor(view.Grouping, path, shapes{it.narrowed([]*kinds.Kind{kind})})
	if err != nil {
		return nil, err
	}
	return it.builtInReader(selected, kind, func(o view.Object) value.Value { return it.read(selected, o, it.wrap(o)) }), nil
}

// PathsOf returns the paths from a kind to a scalar, up to some depth. They do not continue below another resource's own fields.
func (s *Schema) PathsOf(kind *kinds.Kind, depth int) []string {
	return s.pathsFrom(newItem(s.shapes["Resource"]).narrowed([]*kinds.Kind{kind}), depth)
}

func (s *Schema) pathsFrom(from *shape, depth int) (all []string) {
	for i := range from.members[0].Fields {
		field := &from.members[0].Fields[i]
		switch to := (shapes{s.results[field]}).flattened()[0]; {
		case refusal(from, field) != nil || field.Args != nil:
		case to.members == nil && to.class&scalars != 0:
			all = append(all, field.Name)
		case to.members != nil && to.members[0].Field("id") != nil:
			all = append(all, field.Name+".name")
		case to.members != nil && depth > 1:
			for _, rest := range s.pathsFrom(to, depth-1) {
				all = append(all, field.Name+"."+rest)
			}
		}
	}
	return all
}
