package paths

import (
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// selector says what to read: a route, and the form to give its value. It has none of a predicate's
// constants, so that predicates which differ only in those share a column.
type selector struct {
	*route
	form form
	// inner has what to read of each element, for the form tuples.
	inner []*selector
}

// form is what a selector makes of the value at its route's end.
type form string

const (
	// plain is the scalar itself.
	plain form = ""
	// meaning is the scalar, with a string that holds a quantity or a time read as one.
	meaning form = "meaning"
	// lowerCase is the scalar, with a string in lower case.
	lowerCase form = "lower"
	// presence is true if there is a value, and absent otherwise.
	presence form = "exists"
	// tuples is the set of a list's elements, each as a list of the inner selectors' values.
	tuples form = "tuples"
	// flat is the set of all the scalars that the route leads to, through any lists.
	flat form = "flat"
)

// String returns a text that is the same for selectors that read the same.
func (s *selector) String() string {
	var text strings.Builder
	for i := range s.hops {
		text.WriteString(s.hops[i].String())
	}
	text.WriteString("{" + string(s.form))
	for _, inner := range s.inner {
		text.WriteString(" " + inner.String())
	}
	return text.String() + "}"
}

// is reports whether the selector reads the plain value at these names.
func (s *selector) is(names ...string) bool {
	return s.form == plain && slices.EqualFunc(s.hops, names, func(h hop, name string) bool { return h.index == noIndex && h.name == name })
}

// label returns the key, if the selector reads the plain value of a label.
func (s *selector) label() (key string, ok bool) {
	if len(s.hops) != 2 {
		return "", false
	}
	return s.hops[1].name, s.is("labels", s.hops[1].name)
}

// read returns the selector's value, from the start of its route.
func (s *selector) read(v *view.View, c cursor) value.Value {
	if s.form == flat {
		var found valueSet
		spread(v, c, s.hops, &found)
		return found.list()
	}
	for i := range s.hops {
		c = c.move(v, &s.hops[i])
	}
	switch {
	case c.shape == nil:
		return unknown(c.gap)
	case s.form == tuples:
		return s.readTuples(v, c)
	case s.form == presence && c.exists():
		return value.OfBool(true)
	case s.form == presence:
		return value.Value{}
	default:
		return s.form.convert(c.scalar())
	}
}

func (f form) convert(v value.Value) value.Value {
	switch {
	case f == meaning:
		return expression.Meaning(v)
	case f == lowerCase && v.Kind == value.Text:
		return value.OfText(strings.ToLower(v.Text))
	default:
		return v
	}
}

func (s *selector) readTuples(v *view.View, list cursor) value.Value {
	if !list.isList() {
		return value.Value{}
	}
	var found valueSet
	tuple := make([]value.Value, len(s.inner))
	list.elements(v, func(element cursor) {
		if element.gap != nil {
			found.add(unknown(element.gap))
			return
		}
		v.Spend(len(s.inner))
		for i, inner := range s.inner {
			tuple[i] = inner.read(v, element)
		}
		found.add(value.OfList(tuple...))
	})
	return found.list()
}

// spread adds the scalars that some hops lead to, going on in every element at a list.
func spread(v *view.View, c cursor, hops []hop, found *valueSet) {
	switch {
	case c.isList() && (len(hops) == 0 || hops[0].spreadsOver(c.shape)):
		c.elements(v, func(element cursor) { spread(v, element, hops, found) })
	case len(hops) > 0:
		spread(v, c.move(v, &hops[0]), hops[1:], found)
	default:
		found.add(c.scalar())
	}
}

// valueSet collects values, and ignores absent ones. Neither order nor repetition matters
// to a test or a group, and without them more objects have the same value.
type valueSet struct {
	values []value.Value
	// distinct is how many values were left by the last compaction.
	distinct int
}

func (s *valueSet) add(v value.Value) {
	if v.Kind != value.Absent {
		s.values = append(s.values, v)
	}
	if len(s.values) > 2*s.distinct+64 {
		s.compact()
	}
}

func (s *valueSet) compact() {
	slices.SortFunc(s.values, value.Compare)
	s.values = slices.Compact(s.values)
	s.distinct = len(s.values)
}

// list returns the values in order, which puts unknown ones last.
func (s *valueSet) list() value.Value {
	s.compact()
	return value.OfList(s.values...)
}
