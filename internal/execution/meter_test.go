package execution

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func TestCostIsReportedAndIsTheLimit(t *testing.T) {
	g := newGateway(t, admission.Limits{})
	used := func(fields string) int64 { return g.first(t, rows(fields), nil).Extensions["cost"].(cost).Used }
	// Ten units for the field, and one for the eight bytes of its key.
	if more := used("name uid") - used("name"); more != 1000*11 {
		t.Errorf("another field costs %d", more)
	}
	g.opts.Limits.Work = used("name")
	if g.first(t, rows("name"), nil).Errors != nil {
		t.Error("a query that uses its whole budget was refused")
	}
	g.opts.Limits.Work--
	wantFailure(t, g.first(t, rows("name"), nil), code.LimitExceeded, "units of work")
}

func TestNothingEscapesTheMeter(t *testing.T) {
	g := newGateway(t, admission.Limits{Work: 1_000_000})
	names := make([]any, 5000)
	for i := range names {
		names[i] = "name"
	}
	for name, query := range map[string]string{
		"aliases":       rows(numbered(900, "a%[1]s: name")),
		"type names":    rows(numbered(900, "a%[1]s: __typename")),
		"long aliases":  rows(numbered(50, strings.Repeat("a", 250)+"%[1]s: name")),
		"union":         `{ search(text: "pod", first: 1000) { items { ... on Pod { ` + numbered(900, "a%[1]s: name") + "} } } }",
		"yaml":          rows(numbered(10, "a%[1]s: yaml")),
		"json":          rows(numbered(10, "a%[1]s: json")),
		"maps":          rows(numbered(10, "a%[1]s: annotations")),
		"errors":        rows(numbered(20, `a%[1]s: field(path: "[")`)),
		"arguments":     "query($names: [String!])" + rows("namespace { name } cluster { pods(first: 0, filter: {names: $names}) { __typename } }"),
		"introspection": "{" + numbered(200, "a%[1]s: __schema { types { fields { name description args { name } } } }") + "}",
	} {
		t.Run(name, func(t *testing.T) {
			wantFailure(t, g.first(t, query, map[string]any{"names": names}), code.LimitExceeded, "units of work")
		})
	}
}

func TestAnAnswerOverItsLimitIsNotBuilt(t *testing.T) {
	g := newGateway(t, admission.Limits{ResponseBytes: 100 << 10})
	wantFailure(t, g.first(t, rows("id a: id b: id"), nil), code.LimitExceeded, "the response is over")
	for _, fields := range []string{"yaml", numbered(900, "a%[1]s: name")} {
		allocations := testing.AllocsPerRun(1, func() { wantFailure(t, g.first(t, rows(fields), nil), code.LimitExceeded, "the response is over") })
		if allocations > 100_000 { // Either whole answer takes several times that.
			t.Errorf("%.20s: %.0f allocations", fields, allocations)
		}
	}
}

func TestStreamsAreBounded(t *testing.T) {
	const changes = "subscription { pods { changes { object { yaml } } } }"
	liveQuery := "query @live " + rows("yaml")
	wantFailure(t, newGateway(t, admission.Limits{Work: 300}).last(t, changes), code.LimitExceeded, "units of work") // One pod takes more.
	slow, small := newGateway(t, admission.Limits{Time: time.Nanosecond}), newGateway(t, admission.Limits{StreamBytes: 100 << 10})
	for _, query := range []string{rows("yaml"), changes, liveQuery} {
		wantFailure(t, slow.last(t, query), code.LimitExceeded, "longer than the limit")
	}
	// Its answer is 10 kB, and its plan twenty times that.
	var aliases strings.Builder
	for i := range 500 {
		fmt.Fprintf(&aliases, "a%d: totalCount ", i)
	}
	for _, query := range []string{changes, liveQuery, "query @live { pods { " + aliases.String() + "} }"} {
		wantFailure(t, small.last(t, query), code.LimitExceeded, "streams would hold")
	}
	for _, query := range []string{"subscription { pods { synced } }", "query @live { pods { totalCount } }"} {
		g := newGateway(t, admission.Limits{})
		g.first(t, query, nil)
		require.Eventually(t, func() bool { return g.budget.Usage().Streams == 0 }, timeout, time.Millisecond, "%s has ended, but still counts", query)
	}
}

func TestACancelledViewStopsScanning(t *testing.T) {
	g := newGateway(t, admission.Limits{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	v := view.New(g.fleet.Store.Snapshot(), view.Options{Context: ctx})
	for v.Spend(1) {
	}
	if used, _ := v.Work(); used > 2000 || v.Err() == nil {
		t.Errorf("it spent %d units, and has the error %v", used, v.Err())
	}
}

func TestAPanicInARunEndsOnlyItsStream(t *testing.T) {
	g := newGateway(t, admission.Limits{})
	for i, query := range []string{"subscription { pods { changes { id } } }", "query @live { pods { totalCount } }"} {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		var broken atomic.Bool
		op, errs := g.pipeline.Prepare(pipeline.WithStreaming(ctx), &graphql.RawParams{Query: query})
		require.Empty(t, errs)
		ctx = graphql.WithResponseContext(graphql.WithOperationContext(ctx, op), graphql.DefaultErrorPresenter, op.RecoverFunc)
		o := &operation{schema: g.Schema, request: op, caller: access.Everything.Caller(), plan: builtIn.Plan(op), paths: g.paths.NewCompiler()}
		operation := o.forHub("")
		execute := operation.Execute
		operation.Execute = func(ctx context.Context) *graphql.Response {
			if broken.Load() {
				panic("a private detail")
			}
			return execute(ctx)
		}
		next := g.hub.Query(ctx, operation, true)
		if i == 0 {
			var request live.Request
			o.plan.Subscribe(live.WithRequest(view.NewContext(ctx, view.New(g.fleet.Store.Snapshot(), view.Options{Live: true})), &request))
			require.Empty(t, graphql.GetErrors(ctx))
			next = g.hub.Changes(ctx, operation, &request)
			next(ctx) // The snapshot has two payloads.
		}
		next(ctx)
		broken.Store(true)
		g.fleet.Clusters[0].Put(newPod(fmt.Sprint("new-", i)))
		g.fleet.Clusters[0].Writer.Commit()
		wantFailure(t, next(ctx), code.Internal, "internal error")
		if next(ctx) != nil || ctx.Err() != nil {
			t.Error("the stream did not end")
		}
	}
}

func TestNullArgumentFailsOnlyItsField(t *testing.T) {
	g := newGateway(t, admission.Limits{})
	variables := func() map[string]any { return map[string]any{"name": nil} }
	response := g.first(t, `query($name: String = "a") { bad: cluster(name: $name) { name } good: __typename }`, variables())
	assert.JSONEq(t, `{"bad": null, "good": "Query"}`, string(response.Data))
	require.Len(t, response.Errors, 1)
	assert.Equal(t, []string{"bad", code.BadUserInput}, []string{response.Errors[0].Path.String(), gqlerr.Code(response.Errors[0])})

	response = g.first(t, `subscription($name: String = "a") { pods(filter: {names: [$name]}) { synced } }`, variables())
	wantFailure(t, response, code.BadUserInput, "argument filter.names[0]: String! cannot be null")
}

// withoutMemory runs an operation whose every reservation is refused.
func (g *gateway) withoutMemory(t *testing.T, query string) *graphql.Response {
	t.Helper()
	op, errs := g.pipeline.Prepare(t.Context(), &graphql.RawParams{Query: query})
	require.Empty(t, errs)
	ctx := graphql.WithResponseContext(graphql.WithOperationContext(t.Context(), op), graphql.DefaultErrorPresenter, op.RecoverFunc)
	ctx, cancel := g.limit(ctx, func(context.Context, int64) error { return view.OverLimit("no memory") })
	defer cancel()
	return g.start(access.NewContext(ctx, access.Everything.Caller()))(ctx)
}

func TestAPageReservesItsMemory(t *testing.T) {
	g := gatewayOver(t, busyFleet(), admission.Limits{})
	require.Empty(t, g.withoutMemory(t, "{ pods(first: 10) { pageInfo { hasNextPage } } }").Errors)
	wantFailure(t, g.withoutMemory(t, "{ pods(first: 10000) { pageInfo { hasNextPage } } }"), code.LimitExceeded, "no memory")
}

func TestMutationsAreLimited(t *testing.T) {
	remove := func(name, fields string) string {
		return fmt.Sprintf("mutation { clusterRemove(name: %q) { %s } }", name, fields)
	}
	g := newGateway(t, admission.Limits{})
	require.Empty(t, g.withoutMemory(t, remove("a", "removedId")).Errors)
	wantFailure(t, g.withoutMemory(t, remove(strings.Repeat("a", 8<<10), "removedId")), code.LimitExceeded, "no memory")

	large := remove("a", numbered(100, "a%[1]s: errors { message }"))
	for text, limits := range map[string]admission.Limits{"units of work": {Work: 1000}, "the response is over": {ResponseBytes: 1000}} {
		response := newGateway(t, limits).first(t, large, nil)
		wantFailure(t, response, code.LimitExceeded, text)
		wantFailure(t, response, code.LimitExceeded, "not rolled back")
	}
}
