package server

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/generated"
	"github.com/fleetgraph/fleetgraph/graph/tables"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
)

// twins is two servers of one fleet, which differ in their executor. In a
// synctest bubble no list element is slow, so gqlgen's errors have one order.
type twins struct {
	direct, gqlgen *metered
	schema         *ast.Schema
	// resolved holds each "Type.field" that gqlgen has resolved.
	resolved sync.Map
}

func newTwins(t *testing.T) *twins {
	fleet, limits := variedFleet(t), admission.Limits{Aliases: 1 << 20, QueryTokens: 1 << 20, Validation: 1 << 30}
	w := &twins{direct: serverOver(t, fleet, limits, true), gqlgen: serverOver(t, fleet, limits, false)}
	w.gqlgen.pipeline = w.direct.pipeline // Validating takes longer than executing.
	w.schema = w.direct.execution.schema.Schema()
	return w
}

// compare requires the same bytes of both, cost included, and returns them.
// Where gqlgen resolves concurrently its errors have no order, and order must give one.
func (w *twins) compare(t *testing.T, rights access.Rights, query string, variables map[string]any, order func(*gqlerror.Error) string) string {
	t.Helper()
	want := w.gqlgen.executeAs(t, rights, query, variables, func(fc *graphql.FieldContext) { w.resolved.Store(fc.Object+"."+fc.Field.Name, true) })
	got := w.direct.executeAs(t, rights, query, variables, func(fc *graphql.FieldContext) { t.Errorf("gqlgen resolved %s", fc.Path()) })
	for _, response := range []*graphql.Response{want, got} {
		if order != nil {
			slices.SortStableFunc(response.Errors, func(a, b *gqlerror.Error) int { return strings.Compare(order(a), order(b)) })
		}
	}
	return w.same(t, want, got, query, variables)
}

func (w *twins) same(t *testing.T, want, got *graphql.Response, query string, variables map[string]any) string {
	t.Helper()
	text := func(r *graphql.Response) string {
		return string(r.Data) + string(w.direct.base.Encode(nil, &graphql.Response{Errors: r.Errors, Extensions: r.Extensions}, "")[0])
	}
	wanted, gotten := text(want), text(got)
	if wanted != gotten {
		at := 0
		for at < min(len(wanted), len(gotten)) && wanted[at] == gotten[at] {
			at++
		}
		at = max(0, at-200)
		t.Fatalf("%s\n%v\nfrom byte %d:\n got %.600s\nwant %.600s", query, variables, at, gotten[at:], wanted[at:])
	}
	return wanted
}

func rightsOf(seed int) access.Rights {
	if seed%3 > 0 {
		return access.Everything
	}
	return moodyRights{Rights: access.Everything, salt: byte(seed)}
}

func TestDirectQueriesAreGqlgens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTwins(t)
		met := map[string]int{
			`"FORBIDDEN"`: 0, `"BAD_USER_INPUT"`: 0, "internal error": 0,
			`\u0000\u001F`: 0, `\u003cb\u003e`: 0,
		}
		for seed := range 1200 {
			query, variables := randomDocument(w.schema, seed, w.schema.Query, 1)
			answer := w.compare(t, rightsOf(seed), query, variables, nil)
			for text := range met {
				met[text] += min(1, strings.Count(answer, text))
			}
		}
		for text, answers := range met {
			require.Positive(t, answers, "answers with %s", text)
		}
		require.Contains(t, w.compare(t, access.Everything, `{ pods { items { containers { image } } } }`, nil, nil), "not \xff UTF-8")
		// Most of those that are missed belong to types of which the fixture has no value.
		unreachable := regexp.MustCompile(`Change|Payload$|^Log|^(Mutation|Subscription|ApplyResult|UserError)$`)
		var fields int
		var missed []string
		for name, definition := range w.schema.Types {
			if definition.Kind != ast.Object || definition.BuiltIn || unreachable.MatchString(name) {
				continue
			}
			for _, field := range definition.Fields {
				fields++
				if _, ok := w.resolved.Load(name + "." + field.Name); !ok {
					missed = append(missed, name+"."+field.Name)
				}
			}
		}
		slices.Sort(missed)
		require.Less(t, len(missed), fields/8, "never resolved: %v", missed)
	})
}

func TestDirectRootsAndSlowListsAreGqlgens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTwins(t)
		for seed := range 70 {
			query, variables := randomDocument(w.schema, seed, w.schema.Query, 4)
			w.compare(t, rightsOf(seed), query, variables, func(err *gqlerror.Error) string { return fmt.Sprint(err.Path[0]) })
			query, variables = randomDocument(w.schema, seed, w.schema.Query, 1)
			w.compare(t, slowRights{access.Everything}, query, variables, (*gqlerror.Error).Error)
		}
	})
}

// slowRights takes a second over each verdict that is shown, and gets none from one cluster.
type slowRights struct{ access.Rights }

func (slowRights) Check(q access.Question, _ cache.Key) (bool, error) {
	time.Sleep(time.Second)
	if q.Cluster == "west" {
		return false, fmt.Errorf("no verdict from %s", q.Cluster)
	}
	return true, nil
}

func TestDirectListsWaitTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := newMetered(t, admission.Limits{}), time.Now()
		response := m.executeAs(t, slowRights{access.Everything}, `{ pods(first: 18) { items { can(verb: "get") } } }`, nil,
			func(*graphql.FieldContext) { t.Error("gqlgen resolved a field") })
		require.Equal(t, 18, strings.Count(string(response.Data), "true"))
		require.Equal(t, 3*time.Second, time.Since(began), "two in turn, and then the others at once")
	})
}

func TestDirectLimitsAreGqlgens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, refused := newTwins(t), 0
		for seed := range 200 {
			for _, m := range []*metered{w.direct, w.gqlgen} {
				m.limits.Work, m.limits.ResponseBytes = int64(100+seed*37%5000), int64(100+seed*101%8000)
			}
			query, variables := randomDocument(w.schema, seed, w.schema.Query, 1)
			refused += strings.Count(w.compare(t, rightsOf(seed), query, variables, nil), code.LimitExceeded)
		}
		require.Greater(t, refused, 30)
	})
}

func TestDirectPayloadsAreGqlgens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, withErrors := newTwins(t), 0
		for seed := range 124 {
			query, variables := randomDocument(w.schema, seed, w.schema.Subscription, 1)
			want := w.gqlgen.first(t, query, variables)
			w.same(t, want, w.direct.first(t, query, variables), query, variables)
			require.True(t, planned(t, w.direct, query, variables))
			if want.Data != nil && want.Errors != nil {
				withErrors++
			}
		}
		require.Greater(t, withErrors, 10)
	})
}

func planned(t *testing.T, m *metered, query string, variables map[string]any) bool {
	op, errs := m.pipeline.Prepare(pipeline.WithStreaming(t.Context()), &graphql.RawParams{Query: query, Variables: variables})
	require.Empty(t, errs)
	m.execution.meterFields(op)
	return tariffOf(op).plan != nil
}

func TestWhatIsLeftToGqlgen(t *testing.T) {
	m := newMetered(t, admission.Limits{})
	for _, query := range []string{
		`{ __schema { description } }`, `{ __type(name: "Pod") { name } }`, `mutation { __typename }`,
		`{ node(id: "") { ...F } } fragment F on Node { ... on Pod { logs { __typename } } }`,
	} {
		require.False(t, planned(t, m, query, nil), query)
	}
	// A new field of a shape that has no writer would slow down, unnoticed, every query that selects it.
	var left []string
	for _, table := range tables.Types(noResolvers{}) {
		for _, field := range m.execution.schema.Schema().Types[table.Name].Fields {
			if !slices.Contains(table.Methods, field.Name) && !slices.Contains(table.Members, field.Name) {
				left = append(left, table.Name+"."+field.Name)
			}
		}
	}
	require.ElementsMatch(t, []string{"Pod.logs", "Query.__schema", "Query.__type"}, left)
}

type noResolvers struct{ generated.ResolverRoot }

func (noResolvers) Query() generated.QueryResolver               { return nil }
func (noResolvers) Subscription() generated.SubscriptionResolver { return nil }
