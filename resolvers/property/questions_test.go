package property_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
)

// question is a random filter, order, grouping and statistic of one list.
type question struct {
	table
	filter  clause
	order   []sortKey
	grouped field
	summed  field
	// coverageFirst selects the coverage before the fields whose gaps it must report.
	coverageFirst bool
}

type sortKey struct {
	field
	descending bool
}

func (r random) question(t table) question {
	ofKind := func(wanted ...scalar) []field {
		return slices.DeleteFunc(slices.Clone(t.fields), func(f field) bool { return !slices.Contains(wanted, f.kind) })
	}
	scalars := ofKind(text, number, boolean, instant, health, quantity)
	q := question{
		table: t, filter: r.filter(t, r.IntN(4)), coverageFirst: r.oneIn(2),
		grouped: pick(r, slices.Concat(scalars, t.flattened, t.flattened)...), summed: pick(r, ofKind(number, quantity)...),
	}
	if r.oneIn(5) {
		q.filter = merged(nil)
	}
	for range r.IntN(4) {
		q.order = append(q.order, sortKey{pick(r, scalars...), r.oneIn(2)})
	}
	return q
}

const statsFields = `stats(path: $summed) { count sum min max mean percentile(p: 90) }`

// The parts of an answer, each with the variables that it uses.
var (
	pagePart = part{
		variables: `$order: Order, $first: Int, $after: String, $last: Int, $before: String`,
		arguments: `order: $order, first: $first, after: $after, last: $last, before: $before`,
		selection: `totalCount items { fullName } pageInfo { hasNextPage hasPreviousPage startCursor endCursor }`,
	}
	groupsPart = part{variables: `$grouped: String!, $summed: String!`, selection: `groupBy(by: PATH, key: $grouped) { value totalCount ` + statsFields + ` }`}
	statsPart  = part{variables: `$summed: String!`, selection: statsFields}
)

type part struct{ variables, arguments, selection string }

// request returns the query and the variables that ask for one part of the answer.
func (q question) request(p part, paging object) (string, object) {
	var order object
	for _, key := range slices.Backward(q.order) {
		order = object{"by": "PATH", "path": key.path, "descending": key.descending, "then": order}
	}
	variables := object{"filter": q.filter.input, "order": order, "grouped": q.grouped.path, "summed": q.summed.path}
	maps.Copy(variables, paging)
	selection := p.selection + " coverage { complete gaps { cluster reason message } }"
	if q.coverageFirst {
		selection = "coverage { complete } " + selection
	}
	return fmt.Sprintf(`query($filter: Filter, %s) { list: %s(filter: $filter %s) { %s } }`, p.variables, q.name, p.arguments, selection), variables
}

type answer struct {
	TotalCount int
	Items      []struct{ FullName string }
	PageInfo   struct {
		HasNextPage, HasPreviousPage bool
		StartCursor, EndCursor       string
	}
	GroupBy  []group
	Stats    stats
	Coverage struct{ Complete bool }

	// asked describes the request, for a failure's message.
	asked string
}

type group struct {
	Value      *string
	TotalCount int
	Stats      stats
}

type stats struct {
	Count                           int
	Sum, Min, Max, Mean, Percentile *float64
}

func (s session) ask(q question, p part, paging object) answer {
	query, variables := q.request(p, paging)
	response, _ := s.run(query, variables)
	var data struct{ List answer }
	data.List.asked = fmt.Sprintf("%s\n%s\nby a caller limited to %v\ngave %.1500s", query, toJSON(variables), s.caller.limits, response.Data)
	require.Empty(s.t, response.Errors, data.List.asked)
	require.NoError(s.t, json.Unmarshal(response.Data, &data))
	return data.List
}

// check compares every part of the answer with the naive one, and returns the number of matches and of unknown results.
func (s session) check(q question) (matched, undecided int) {
	var matches []any
	for _, row := range q.rows {
		switch q.filter.test(row) {
		case yes:
			matches = append(matches, row)
		case maybe:
			undecided++
		}
	}
	checkCoverage := func(a answer, read ...field) {
		lacking := undecided > 0 || slices.ContainsFunc(read, func(f field) bool { return hasUnknown(f, matches) })
		// A filter may exclude all that the whole list lacks.
		if lacking || q.complete && !s.judgesWithoutPods(q) {
			require.Equal(s.t, !lacking, a.Coverage.Complete, "coverage.complete of %s", a.asked)
		}
	}

	var keys []field
	for _, key := range q.order {
		keys = append(keys, key.field)
	}
	checkCoverage(s.checkPages(q, matches), keys...)

	a := s.ask(q, statsPart, nil)
	require.Equal(s.t, toJSON(statsOf(q.summed, matches)), toJSON(a.Stats), a.asked)
	checkCoverage(a, q.summed)

	a = s.ask(q, groupsPart, nil)
	require.Equal(s.t, toJSON(q.groupsOf(matches)), toJSON(a.GroupBy), a.asked)
	if !hasUnknown(q.summed, matches) || hasUnknown(q.grouped, matches) {
		checkCoverage(a, q.grouped)
	}
	return len(matches), undecided
}

// judgesWithoutPods reports whether a filter tests the health of workloads whose pods may be hidden. The list then has
// a gap, although every workload has a health.
func (s session) judgesWithoutPods(q question) bool {
	return q.name == "workloads" && strings.Contains(toJSON(q.filter.input), `"health"`) &&
		slices.ContainsFunc(s.fleet.Clusters, func(c *fakefleet.Cluster) bool { return s.caller.hidden(c.Name, "pods", "") })
}

func hasUnknown(f field, rows []any) bool {
	return slices.ContainsFunc(rows, func(row any) bool { return slices.Contains(flat(f.of(row)), any(unknown{})) })
}

// flat returns the elements of a list that are not absent, or else the one value. A list without any is absent.
func flat(value any) []any {
	elements, isList := value.([]any)
	if !isList {
		return []any{value}
	}
	elements = slices.DeleteFunc(slices.Clone(elements), func(element any) bool { return element == nil })
	if len(elements) == 0 {
		return []any{nil}
	}
	return elements
}

func present(value any) bool { return value != nil && value != unknown{} }

// checkPages walks through all pages in a random direction, and returns the last.
func (s session) checkPages(q question, matches []any) (a answer) {
	want := []string{}
	for _, row := range slices.SortedStableFunc(slices.Values(matches), q.compare) {
		want = append(want, child(row, "fullName").(string))
	}
	size, backward := 1+len(want)/pick(s.random, 1, 2, 3), s.oneIn(2)
	paging := object{"first": size}
	if backward {
		paging = object{"last": size}
	}
	for more := true; more; {
		a = s.ask(q, pagePart, paging)
		require.Equal(s.t, len(matches), a.TotalCount, "totalCount of %s", a.asked)
		got, page := []string{}, want[:min(size, len(want))]
		for _, item := range a.Items {
			got = append(got, item.FullName)
		}
		if backward {
			page, want = want[len(want)-len(page):], want[:len(want)-len(page)]
			more, paging["before"] = a.PageInfo.HasPreviousPage, a.PageInfo.StartCursor
		} else {
			want = want[len(page):]
			more, paging["after"] = a.PageInfo.HasNextPage, a.PageInfo.EndCursor
		}
		require.Equal(s.t, page, got, a.asked)
		require.Equal(s.t, len(want) > 0, more, "whether more pages follow %s", a.asked)
	}
	return a
}

func (q question) compare(rowA, rowB any) int {
	for _, key := range q.order {
		a, b := key.of(rowA), key.of(rowB)
		c := int(truthOf(present(b)) - truthOf(present(a)))
		if present(a) && present(b) {
			c = key.kind.compare(a, b) * int(truthOf(!key.descending))
		}
		if c != 0 {
			return c
		}
	}
	return 0
}

func (q question) groupsOf(rows []any) []group {
	members := map[any][]any{}
	for _, row := range rows {
		seen := map[any]bool{unknown{}: true}
		for _, value := range flat(q.grouped.of(row)) {
			if !seen[value] {
				seen[value], members[value] = true, append(members[value], row)
			}
		}
	}
	groups := []group{}
	for value, rows := range members {
		g := group{TotalCount: len(rows), Stats: statsOf(q.summed, rows)}
		if value != nil {
			g.Value = new(fmt.Sprint(value))
		}
		groups = append(groups, g)
	}
	label := func(g group) string { return *cmp.Or(g.Value, new("")) }
	slices.SortFunc(groups, func(a, b group) int { return cmp.Or(b.TotalCount-a.TotalCount, cmp.Compare(label(a), label(b))) })
	return groups
}

// statsOf is exact, because every number is a small multiple of a half.
func statsOf(f field, rows []any) stats {
	var numbers []float64
	var sum float64
	for _, row := range rows {
		if value := f.of(row); present(value) {
			numbers, sum = append(numbers, amount(value)), sum+amount(value)
		}
	}
	n := len(numbers)
	if n == 0 {
		return stats{}
	}
	slices.Sort(numbers)
	rank := int(math.Ceil(float64(90*n) / 100))
	return stats{n, &sum, &numbers[0], &numbers[n-1], new(sum / float64(n)), &numbers[rank-1]}
}
