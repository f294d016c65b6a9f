package view

import (
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Filter narrows a list. All parts must hold; a nil part always does, and an
// empty list never does.
type Filter struct {
	Clusters        []string `json:"clusters"`
	ClusterSelector *string  `json:"clusterSelector"`
	// ResourceGroups matches the clusters of any of these groups.
	ResourceGroups []string `json:"resourceGroups"`
	// Namespaces also matches the Namespace objects of these names.
	Namespaces    []string `json:"namespaces"`
	Names         []string `json:"names"`
	Search        *string  `json:"search"`
	LabelSelector *string  `json:"labelSelector"`
	Health        []Health `json:"health"`
	// Nodes matches these nodes, their pods, and the workloads with a pod on one.
	Nodes    []string `json:"nodes"`
	Statuses []string `json:"statuses"`
	// Kinds are written as Deployment or Deployment.apps, in any letter case.
	Kinds []string `json:"kinds"`
	// Images without a tag or digest match every version, and * matches any text.
	Images        []string `json:"images"`
	FieldSelector *string  `json:"fieldSelector"`
	Cel           *string  `json:"cel"`
}

// matcher is a filter made ready to run. The zero value matches everything.
type matcher struct {
	// filter has its lists sorted and without repeats.
	filter          Filter
	clusterSelector labels.Selector
	// choices are the conditions that the index can answer: an object must
	// have one term of each, and cannot have two.
	choices [][]string
	// fields are those that the field selector names.
	fields []string
	// predicate is the CEL expression, if there is one.
	predicate *expression.Predicate
	// failure is the first error of the CEL expression. Nothing matches after it.
	failure atomic.Pointer[error]
	checks  []func(Object) bool
}

func compile(filter *Filter) (*matcher, error) {
	if filter == nil {
		return &matcher{}, nil
	}
	m := &matcher{filter: *filter}
	f := &m.filter
	f.Clusters, f.Namespaces, f.Names, f.Health = asSet(f.Clusters), asSet(f.Namespaces), asSet(f.Names), asSet(f.Health)
	f.ResourceGroups = asSet(f.ResourceGroups)

	if f.ClusterSelector != nil {
		var err error
		if m.clusterSelector, err = labels.Parse(*f.ClusterSelector); err != nil {
			return nil, BadInput("bad cluster selector %.200q: %v", *f.ClusterSelector, err)
		}
	}
	if f.Names != nil {
		m.check(func(o Object) bool { return inSet(f.Names, o.Name) })
	}
	if f.Search != nil {
		part := strings.ToLower(*f.Search)
		m.check(func(o Object) bool { return strings.Contains(strings.ToLower(o.Name), part) })
	}
	if err := m.addLabelSelector(f.LabelSelector); err != nil {
		return nil, err
	}
	f.Images = asSet(f.Images)
	if err := m.addImages(f.Images); err != nil {
		return nil, err
	}
	m.addHotFields()
	// These two decode each object, so they come last.
	if err := m.addFieldSelector(f.FieldSelector); err != nil {
		return nil, err
	}
	if err := m.addCEL(f.Cel); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *matcher) addHotFields() {
	f := &m.filter
	f.Nodes, f.Statuses, f.Kinds = asSet(f.Nodes), asSet(f.Statuses), asSet(f.Kinds)
	if f.Statuses != nil {
		m.check(func(o Object) bool {
			return slices.ContainsFunc(f.Statuses, func(status string) bool { return strings.EqualFold(status, o.Status) })
		})
	}
	if f.Nodes != nil {
		m.check(func(o Object) bool { return o.onNode(f.Nodes) })
	}
	if f.Health != nil {
		m.check(func(o Object) bool { return inSet(f.Health, o.Health()) })
	}
}

// choicesFor returns the conditions that the index can answer for a kind.
func (m *matcher) choicesFor(kind *kinds.Kind) [][]string {
	choices := slices.Clip(m.choices)
	if kind != kinds.Pod {
		return choices
	}
	if m.filter.Nodes != nil {
		var terms []string
		for _, node := range m.filter.Nodes {
			terms = append(terms, cache.NodeTerm(node))
		}
		choices = append(choices, terms)
	}
	well := func(h Health) bool { return h != healthNames[cache.Degraded] && h != healthNames[cache.HealthUnknown] }
	if m.filter.Health != nil && !slices.ContainsFunc(m.filter.Health, well) {
		choices = append(choices, []string{cache.UnhealthyTerm})
	}
	return choices
}

func (m *matcher) check(holds func(Object) bool) { m.checks = append(m.checks, holds) }

func (m *matcher) addLabelSelector(text *string) error {
	if text == nil {
		return nil
	}
	requirements, err := labels.ParseToRequirements(*text)
	if err != nil {
		return BadInput("bad label selector %.200q: %v", *text, err)
	}
	for _, requirement := range requirements {
		if terms := labelTerms(requirement); terms != nil {
			m.choices = append(m.choices, terms)
		} else {
			m.check(func(o Object) bool { return requirement.Matches(o.SharedFields) })
		}
	}
	return nil
}

// labelTerms returns the terms of which a match must have one, or nil if the index cannot tell.
func labelTerms(requirement labels.Requirement) (terms []string) {
	if op := requirement.Operator(); op == selection.Equals || op == selection.DoubleEquals || op == selection.In {
		for _, value := range asSet(requirement.ValuesUnsorted()) {
			terms = append(terms, cache.LabelTerm(requirement.Key(), value))
		}
	}
	return terms
}

// asSet returns values sorted and without repeats. Nil stays nil, and empty stays empty.
func asSet[T ~string](values []T) []T {
	values = slices.Clone(values)
	slices.Sort(values)
	return slices.Compact(values)
}

func inSet[T ~string](set []T, value T) bool {
	_, found := slices.BinarySearch(set, value)
	return found
}

// confine narrows a set, where nil is everything, to one value unless that is empty.
func confine(set []string, value string) []string {
	switch {
	case value == "":
		return set
	case set == nil || inSet(set, value):
		return []string{value}
	default:
		return []string{}
	}
}
