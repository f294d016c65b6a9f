package property_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// truth is three-valued: and is the minimum, or the maximum, and not the negation.
type truth int

const no, maybe, yes truth = -1, 0, 1

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// clause is a filter or a predicate, with its naive evaluation.
type clause struct {
	input object
	test  func(row any) truth
}

func inputs(clauses []clause) []object {
	all := []object{}
	for _, c := range clauses {
		all = append(all, c.input)
	}
	return all
}

func allHold(clauses []clause, row any) truth {
	result := yes
	for _, c := range clauses {
		result = min(result, c.test(row))
	}
	return result
}

// merged returns one input with the fields of all the clauses. Of those that set the same field, it keeps the first.
func merged(clauses []clause) clause {
	input, kept := object{}, []clause{}
	for _, c := range clauses {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(c.input)), func(name string) bool { return input[name] != nil }) {
			maps.Copy(input, c.input)
			kept = append(kept, c)
		}
	}
	return clause{input, func(row any) truth { return allHold(kept, row) }}
}

func several(n int, next func() clause) (clauses []clause) {
	for range n {
		clauses = append(clauses, next())
	}
	return clauses
}

func (r random) filter(t table, depth int) clause {
	return merged(several(pick(r, 1, 1, 1, 2), func() clause { return r.filterField(t, depth) }))
}

func (r random) filterField(t table, depth int) clause {
	nested := func() clause { return r.filter(t, depth-1) }
	switch choice := r.IntN(4 + 4*min(depth, 1)); choice {
	case 0:
		return r.shorthand(t.list)
	case 4:
		all := several(r.IntN(3), nested)
		return clause{object{"and": inputs(all)}, func(row any) truth { return allHold(all, row) }}
	case 5, 6:
		alternatives := several(pick(r, 0, 1, 2, 2, 2, 3, 3), nested)
		return clause{object{"or": inputs(alternatives)}, func(row any) truth {
			result := no
			for _, c := range alternatives {
				result = max(result, c.test(row))
			}
			return result
		}}
	case 7:
		negated := nested()
		return clause{object{"not": negated.input}, func(row any) truth { return -negated.test(row) }}
	default:
		all := several(pick(r, 1, 1, 1, 2), func() clause { return r.predicate(t.fields, t.rows) })
		return clause{object{"where": inputs(all)}, func(row any) truth { return allHold(all, row) }}
	}
}

// shorthand returns one of the filters that have no path, most of which have an index.
func (r random) shorthand(l *list) clause {
	is := func(name string, argument any, path string, values ...any) clause {
		f := at(path, text)
		return clause{object{name: argument}, func(row any) truth { return truthOf(slices.Contains(values, f.of(row))) }}
	}
	choices := []clause{
		is("clusters", []string{"one"}, "cluster.name", "one"),
		is("namespaces", []string{"a-b", "b"}, "namespaceName", "a-b", "b"),
		is("names", []string{"k", "m", "p7"}, "name", "k", "m", "p7"),
		is("search", "M", "name", "m", "mm"),
		is("labelSelector", "app=x", "labels.app", "x"),
		is("labelSelector", "app!=x", "labels.app", "y", nil),
		is("health", []string{"DEGRADED"}, "health", "DEGRADED"),
		is("cel", `object.metadata.name in ["k", "n"]`, "name", "k", "n"),
	}
	if l == pods {
		choices = append(choices,
			is("nodes", []string{"k"}, "nodeName", "k"),
			is("statuses", []string{"CrashLoopBackOff"}, "statusText", "CrashLoopBackOff"),
			is("fieldSelector", "status.phase=Pending", "phase", "Pending"),
			is("cel", `object.spec.containers[0].image == "web:1"`, "containers[0].image", "web:1"))
	}
	return pick(r, choices...)
}

// predicate returns a test of one of the fields. Its constants are values of the rows, so that it often holds.
func (r random) predicate(fields []field, rows []any) clause {
	f := pick(r, fields...)
	var values []any
	for _, row := range rows {
		switch value := f.of(row).(type) {
		case nil, unknown:
		case []any:
			values = append(values, value...)
		default:
			values = append(values, value)
		}
	}
	if f.elements != nil {
		return r.quantifier(f, several(pick(r, 1, 1, 2), func() clause { return r.predicate(f.elements, values) }))
	}
	all := merged(several(pick(r, 1, 1, 1, 2), func() clause { return r.comparison(f.kind, values) }))
	all.input["path"] = f.path
	return clause{all.input, func(row any) truth {
		value := f.of(row)
		if value == (unknown{}) {
			return maybe
		}
		return all.test(value)
	}}
}

func (r random) quantifier(f field, tests []clause) clause {
	// Every element passes if none fails.
	name, sign := "some", yes
	if r.oneIn(2) {
		name, sign = "every", no
	}
	return clause{object{"path": f.path, name: inputs(tests)}, func(row any) truth {
		elements, known := f.of(row).([]any)
		if !known {
			return maybe
		}
		found := no
		for _, element := range elements {
			found = max(found, sign*allHold(tests, element))
		}
		return sign * found
	}}
}

var orderings = map[string]func(int) bool{
	"gt": func(c int) bool { return c > 0 }, "gte": func(c int) bool { return c >= 0 },
	"lt": func(c int) bool { return c < 0 }, "lte": func(c int) bool { return c <= 0 },
}

var comparisons = map[scalar][]string{
	text:     {"exists", "eq", "eq", "ne", "in", "contains", "matches", "gt", "lte"},
	number:   {"exists", "eq", "ne", "in", "gt", "gte", "lt", "lte"},
	instant:  {"exists", "eq", "ne", "gt", "gte", "lt", "lte"},
	quantity: {"exists", "eq", "ne", "gt", "lte"},
	boolean:  {"exists", "eq", "ne"},
	health:   {"eq", "ne", "in"},
}

// comparison returns a test of a known value, which may be absent.
func (r random) comparison(kind scalar, values []any) clause {
	name := pick(r, comparisons[kind]...)
	holds := func(argument any, test func(value any) bool) clause {
		return clause{object{name: argument}, func(value any) truth { return truthOf(test(value)) }}
	}
	if name == "exists" || len(values) == 0 {
		name = "exists"
		want := r.oneIn(2)
		return holds(want, func(value any) bool { return (value != nil) == want })
	}
	constant := pick(r, values...)
	switch name {
	case "eq", "ne":
		return holds(constant, func(value any) bool { return (value == constant) == (name == "eq") })
	case "in":
		set := []any{constant, pick(r, values...)}
		return holds(set, func(value any) bool { return slices.Contains(set, value) })
	case "contains":
		part := strings.ToUpper(constant.(string)[r.IntN(len(constant.(string))):])
		return holds(part, func(value any) bool { return value != nil && strings.Contains(strings.ToUpper(value.(string)), part) })
	case "matches":
		pattern := regexp.MustCompile("^" + regexp.QuoteMeta(constant.(string)[:1]) + "|2$")
		return holds(pattern.String(), func(value any) bool { return value != nil && pattern.MatchString(value.(string)) })
	default:
		return holds(constant, func(value any) bool { return value != nil && orderings[name](kind.compare(value, constant)) })
	}
}

// compare orders two values that are present.
func (kind scalar) compare(a, b any) int {
	switch kind {
	case number, quantity:
		return cmp.Compare(amount(a), amount(b))
	case health:
		return cmp.Compare(slices.Index(healths, a), slices.Index(healths, b))
	default:
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) // Times are in UTC and whole seconds, and false precedes true.
	}
}

func amount(value any) float64 {
	if written, ok := value.(string); ok {
		return new(resource.MustParse(written)).AsApproximateFloat64()
	}
	return value.(float64)
}
