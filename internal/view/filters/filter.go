// Package filters parses and validates a list's filter, and compiles it into
// conditions for the planner.
//
// To add a filter, add its field to [Filter] and to the schema's input type, add its function
// to compilers, and run make generate. That function adds a test, and may add index terms to
// speed it up. If the test reads other objects, it adds a [scopes.Dependency] too.
// A field that is a list must also be sorted in [Parse].
package filters

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/discovery"
	"github.com/fleetgraph/fleetgraph/internal/view/edges"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// Filter narrows a list. All parts must hold; a nil part always does, and an
// empty list never does.
type Filter struct {
	Clusters        []string `json:"clusters"`
	ClusterSelector *string  `json:"clusterSelector"`
	// ResourceGroups matches the clusters of any of these groups.
	ResourceGroups []string `json:"resourceGroups"`
	// Namespaces also matches the Namespace objects of these names.
	Namespaces    []string        `json:"namespaces"`
	Names         []string        `json:"names"`
	Search        *string         `json:"search"`
	LabelSelector *string         `json:"labelSelector"`
	Health        []health.Status `json:"health"`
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

// compilers has a function for each field of a [Filter]. Tests run in this order, so the cheap ones come first.
var compilers = []func(*Query) error{
	compileLocation,
	compileNames,
	compileSearch,
	compileLabelSelector,
	compileImages,
	compileStatuses,
	compileNodes,
	compileHealth,
	// These two decode each object.
	compileFieldSelector,
	compileCEL,
}

// matchAll is shared by all lists without a filter. It has no test, so it never fails.
var matchAll = &Query{}

// Parse compiles a filter, which may be nil. Whether it fits the kinds of a list is for [Query.Validate] to say.
func Parse(filter *Filter) (*Query, error) {
	if filter == nil {
		return matchAll, nil
	}
	q := &Query{Filter: *filter}
	f := &q.Filter
	for _, list := range []*[]string{&f.Clusters, &f.ResourceGroups, &f.Namespaces, &f.Names, &f.Nodes, &f.Statuses, &f.Kinds, &f.Images} {
		*list = sorted.Set(*list)
	}
	f.Health = sorted.Set(f.Health)
	for _, compile := range compilers {
		if err := compile(q); err != nil {
			return nil, err
		}
	}
	return q, nil
}

// Query is a compiled filter. It holds no view, so a stream can apply it to one snapshot after another.
type Query struct {
	// Filter has its lists sorted and without duplicates.
	Filter     Filter
	Conditions planner.Conditions

	// validators check the filter against the kinds of the list.
	validators []func([]*kinds.Kind) error
	readsClock bool
	// failure is the first error of a test. Nothing matches after it.
	failure atomic.Pointer[error]
}

func (q *Query) addTest(test func(view.Object) bool) {
	q.Conditions.Tests = append(q.Conditions.Tests, test)
}

// Validate rejects a filter that names an unknown kind, or a field that none of the plan's kinds has.
func (q *Query) Validate(plan *planner.Plan) error {
	err := discovery.CheckNames(plan.View, "filter", q.Filter.Kinds)
	for _, validate := range q.validators {
		err = cmp.Or(err, validate(plan.Kinds()))
	}
	return err
}

// ReadsClock reports whether time alone can change what matches.
func (q *Query) ReadsClock() bool { return q.readsClock }

// CanFail reports whether testing an object can end in an error, which [Query.Err] then returns.
func (q *Query) CanFail() bool { return q.Filter.Cel != nil }

// Err returns the first error of a test, or nil.
func (q *Query) Err() error {
	if failure := q.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// compileLocation handles the fields that choose clusters, namespaces and kinds, which the planner applies itself.
func compileLocation(q *Query) (err error) {
	f, c := &q.Filter, &q.Conditions
	c.Clusters, c.ResourceGroups, c.Namespaces, c.Kinds = f.Clusters, f.ResourceGroups, f.Namespaces, f.Kinds
	if f.ClusterSelector == nil {
		return nil
	}
	c.ClusterSelector, err = labels.Parse(*f.ClusterSelector)
	if err != nil {
		return view.BadInput("bad cluster selector %.200q: %v", *f.ClusterSelector, err)
	}
	return nil
}

func compileNames(q *Query) error {
	if names := q.Filter.Names; names != nil {
		q.Conditions.Names = names
		q.addTest(func(o view.Object) bool { return sorted.Has(names, o.Name) })
	}
	return nil
}

func compileSearch(q *Query) error {
	if q.Filter.Search != nil {
		q.addTest(scopes.NameContains(*q.Filter.Search))
	}
	return nil
}

func compileLabelSelector(q *Query) error {
	text := q.Filter.LabelSelector
	if text == nil {
		return nil
	}
	requirements, err := labels.ParseToRequirements(*text)
	if err != nil {
		return view.BadInput("bad label selector %.200q: %v", *text, err)
	}
	for _, requirement := range requirements {
		if terms := scopes.LabelTerms(requirement); terms != nil {
			q.Conditions.Terms = append(q.Conditions.Terms, terms)
		} else {
			q.addTest(func(o view.Object) bool { return requirement.Matches(o.SharedFields) })
		}
	}
	return nil
}

func compileImages(q *Query) error {
	if q.Filter.Images == nil {
		return nil
	}
	images, err := newImageMatcher(q.Filter.Images)
	if err != nil {
		return err
	}
	q.addTest(func(o view.Object) bool {
		for image := range o.Suffixes(kinds.ImagePrefix) {
			if images.matches(o.View(), image) {
				return true
			}
		}
		return false
	})
	return nil
}

func compileStatuses(q *Query) error {
	if statuses := q.Filter.Statuses; statuses != nil {
		q.addTest(func(o view.Object) bool {
			return slices.ContainsFunc(statuses, func(status string) bool { return strings.EqualFold(status, o.Status) })
		})
	}
	return nil
}

func compileNodes(q *Query) error {
	nodes, c := q.Filter.Nodes, &q.Conditions
	if nodes == nil {
		return nil
	}
	var terms []string
	for _, node := range nodes {
		terms = append(terms, cache.NodeTerm(node))
	}
	c.PodTerms, c.Dependencies = append(c.PodTerms, terms), append(c.Dependencies, edges.PodDependency{})
	q.addTest(func(o view.Object) bool { return isOnNode(o, nodes) })
	return nil
}

func isOnNode(o view.Object, nodes []string) bool {
	switch {
	case o.Kind == kinds.Pod:
		return sorted.Has(nodes, o.Node)
	case o.Kind == kinds.Node:
		return sorted.Has(nodes, o.Name)
	case o.IsWorkload():
		for pod := range edges.PlanPods(o).All() {
			if sorted.Has(nodes, pod.Node) {
				return true
			}
		}
	}
	return false
}

func compileHealth(q *Query) error {
	wanted, c := q.Filter.Health, &q.Conditions
	if wanted == nil {
		return nil
	}
	// The index has one term for the degraded pods and those of unknown health.
	if !slices.ContainsFunc(wanted, func(s health.Status) bool { return s != health.Degraded && s != health.Unknown }) {
		c.PodTerms = append(c.PodTerms, []string{cache.UnhealthyTerm})
	}
	c.Dependencies = append(c.Dependencies, health.Dependency{})
	q.addTest(func(o view.Object) bool { return sorted.Has(wanted, health.Of(o)) })
	return nil
}

func compileFieldSelector(q *Query) error {
	text := q.Filter.FieldSelector
	if text == nil {
		return nil
	}
	selector, err := parseFieldSelector(*text)
	if err == nil && selector.fields != nil {
		q.addTest(selector.matches)
		q.validators = append(q.validators, selector.validate)
	}
	return err
}

func compileCEL(q *Query) error {
	if q.Filter.Cel == nil {
		return nil
	}
	predicate, err := expression.Compile(*q.Filter.Cel)
	if err != nil {
		return err
	}
	q.readsClock = predicate.ReadsClock()
	q.validators = append(q.validators, func(among []*kinds.Kind) error { return validateCEL(predicate, among) })
	q.addTest(func(o view.Object) bool {
		if q.failure.Load() != nil {
			return false
		}
		matches, err := evalCEL(predicate, o)
		if err != nil {
			q.failure.CompareAndSwap(nil, new(err))
		}
		return matches
	})
	return nil
}
