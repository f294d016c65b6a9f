package document

import (
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
)

// shapeChecker measures a document before it is validated. Validation cannot be
// cancelled, and compares every pair of fields that share a response key and
// every pair of fragments that meet. The checker counts those steps without
// taking them, and itself stops at the limit.
type shapeChecker struct {
	limits    *admission.Limits
	fragments map[string]*ast.FragmentDefinition
	steps     int
	aliases   int
}

// checkShape rejects a document that is too deep, too wide or too costly to validate.
func checkShape(doc *ast.QueryDocument, limits *admission.Limits) gqlerror.List {
	s := &shapeChecker{limits: limits, fragments: map[string]*ast.FragmentDefinition{}}
	for _, fragment := range doc.Fragments {
		if s.fragments[fragment.Name] != nil {
			return invalid(fragment.Position, "There can be only one fragment named %q.", fragment.Name)
		}
		s.fragments[fragment.Name] = fragment
	}
	entered := map[string]bool{}
	roots := make([]ast.SelectionSet, 0, len(doc.Operations)+len(doc.Fragments))
	for _, op := range doc.Operations {
		roots = append(roots, op.SelectionSet)
		s.steps += directivesWeight(op.Directives)
		for _, variable := range op.VariableDefinitions {
			s.steps += valueWeight(variable.DefaultValue, 1) + directivesWeight(variable.Directives)
		}
	}
	for _, fragment := range doc.Fragments {
		if spread := s.findCycle(fragment.SelectionSet, entered); spread != nil {
			return invalid(spread.Position, "Cannot spread fragment %q within itself.", spread.Name)
		}
		roots = append(roots, fragment.SelectionSet) // The validator also walks each by itself.
	}
	for _, root := range roots {
		s.aliases = 0
		if errs := s.descend([]ast.SelectionSet{root}, 1, 1); errs != nil {
			return errs
		}
	}
	return nil
}

func invalid(at *ast.Position, format string, args ...any) gqlerror.List {
	return gqlerror.List{gqlerr.WithCode(gqlerror.ErrorPosf(at, format, args...), errcode.ValidationFailed)}
}

// findCycle returns a spread that leads back to itself. In entered, the
// fragments on the current path are true, and those already searched are false.
func (s *shapeChecker) findCycle(set ast.SelectionSet, entered map[string]bool) (found *ast.FragmentSpread) {
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			found = s.findCycle(selection.SelectionSet, entered)
		case *ast.InlineFragment:
			found = s.findCycle(selection.SelectionSet, entered)
		case *ast.FragmentSpread:
			onPath, seen := entered[selection.Name]
			if onPath {
				return selection
			}
			if fragment := s.fragments[selection.Name]; !seen && fragment != nil {
				entered[selection.Name] = true
				found = s.findCycle(fragment.SelectionSet, entered)
				entered[selection.Name] = false
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// level is the selections that end up in one object of the response.
type level struct {
	// keys are in the document's order, so that one document always gets the same error.
	keys   []string
	byKey  map[string][]*ast.Field
	spread map[string]bool
	// nesting is how deep inline fragments go. Each has its contents compared again.
	fields, spreads, nesting int
}

func (s *shapeChecker) collect(l *level, set ast.SelectionSet, nesting int) {
	l.nesting = max(l.nesting, nesting)
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			l.fields++
			if l.byKey[selection.Alias] == nil {
				l.keys = append(l.keys, selection.Alias)
			}
			l.byKey[selection.Alias] = append(l.byKey[selection.Alias], selection)
			s.steps += visitWeight + directivesWeight(selection.Directives)
		case *ast.InlineFragment:
			s.steps += visitWeight + directivesWeight(selection.Directives)
			s.collect(l, selection.SelectionSet, nesting+1)
		case *ast.FragmentSpread:
			l.spreads++
			s.steps += visitWeight + directivesWeight(selection.Directives)
			if fragment := s.fragments[selection.Name]; fragment != nil && !l.spread[selection.Name] {
				l.spread[selection.Name] = true
				s.steps += directivesWeight(fragment.Directives)
				s.collect(l, fragment.SelectionSet, nesting)
			}
		}
	}
}

// descend measures selection sets that are merged into one object. Validation compares them the given number of times.
func (s *shapeChecker) descend(sets []ast.SelectionSet, depth, times int) gqlerror.List {
	if depth > s.limits.Depth {
		return gqlerr.List(code.LimitExceeded, "the operation is deeper than the limit of %d fields, counting through its fragments", s.limits.Depth)
	}
	l := &level{byKey: map[string][]*ast.Field{}, spread: map[string]bool{}}
	for _, set := range sets {
		s.collect(l, set, 0)
	}
	times += l.nesting
	s.steps += times * (len(sets) + l.spreads) * (l.fields + l.spreads)
	for _, key := range l.keys {
		var below []ast.SelectionSet
		aliased, fields := false, l.byKey[key]
		for _, field := range fields {
			weight := 1 + argumentsWeight(field.Arguments)
			s.steps += times * len(fields) * weight * max(1, len(field.Arguments)/4)
			aliased = aliased || field.Name != key
			if len(field.SelectionSet) > 0 {
				below = append(below, field.SelectionSet)
			}
		}
		if aliased {
			s.aliases++
		}
		errs := s.check()
		if errs == nil && below != nil {
			errs = s.descend(below, depth+1, times)
		}
		if errs != nil {
			return errs
		}
	}
	return s.check()
}

func (s *shapeChecker) check() gqlerror.List {
	switch {
	case s.aliases > s.limits.Aliases:
		return gqlerr.List(code.LimitExceeded, "the operation has more than the limit of %d aliases, counting through its fragments", s.limits.Aliases)
	case s.steps > s.limits.Validation:
		return gqlerr.List(code.LimitExceeded,
			"the document takes more than the limit of %d steps to validate: repeat fewer fields and fragments", s.limits.Validation)
	}
	return nil
}

const (
	// visitWeight is the steps for showing one node to every rule.
	visitWeight = 4
	// stepBytes is how much of a string makes a step.
	stepBytes = 16
)

func directivesWeight(directives ast.DirectiveList) (weight int) {
	for _, directive := range directives {
		weight += visitWeight + argumentsWeight(directive.Arguments)
	}
	return weight
}

func argumentsWeight(arguments ast.ArgumentList) (weight int) {
	for _, argument := range arguments {
		weight += valueWeight(argument.Value, 1)
	}
	return weight
}

// valueWeight grows with depth, since a value is converted again for each one that holds it.
func valueWeight(value *ast.Value, depth int) int {
	if value == nil {
		return 0
	}
	weight := depth + len(value.Raw)/stepBytes
	for _, child := range value.Children {
		weight += valueWeight(child.Value, depth+1)
	}
	return weight
}
