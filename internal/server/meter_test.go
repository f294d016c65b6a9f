package server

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
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// metered is the real schema over a thousand pods, each with a note of 2 KiB.
type metered struct {
	*Server
	pipeline  *pipeline.Pipeline
	limits    *admission.Limits
	fleet     *fakefleet.Fleet
	execution *Execution
}

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Annotations: map[string]string{"note": strings.Repeat("x", 2<<10)}}}
}

func newMetered(tb testing.TB, limits admission.Limits) *metered {
	tb.Helper()
	fleet := fakefleet.New(cache.Options{}, "east")
	for i := range 1000 {
		fleet.Clusters[0].Put(newPod(fmt.Sprint("pod-", i)))
	}
	return serverOver(tb, fleet, limits, true)
}

// each passes on an operation's responses until visit returns false.
func (m *metered) each(tb testing.TB, query string, variables map[string]any, visit func(*graphql.Response) bool) {
	tb.Helper()
	account := m.base.Admission.Open("")
	defer account.Close()
	ctx, cancel := context.WithTimeout(pipeline.WithStreaming(admission.NewContext(access.NewContext(tb.Context(), access.Everything.Caller()), account.NewTicket())), 3*patience)
	defer cancel()
	op, errs := m.pipeline.Prepare(ctx, &graphql.RawParams{Query: query, Variables: variables})
	if errs != nil {
		tb.Fatal(errs)
	}
	if m.pipeline.Responses(ctx, op)(visit); ctx.Err() != nil {
		tb.Fatalf("%.80s did not end", query)
	}
}

func (m *metered) first(tb testing.TB, query string, variables map[string]any) (first *graphql.Response) {
	tb.Helper()
	m.each(tb, query, variables, func(r *graphql.Response) bool { first = r; return false })
	return first
}

// last returns the response with which a stream ends by itself.
func (m *metered) last(t *testing.T, query string) (last *graphql.Response) {
	t.Helper()
	m.each(t, query, nil, func(r *graphql.Response) bool {
		last = r
		return true
	})
	return last
}

func wantFailure(t *testing.T, r *graphql.Response, code, text string) {
	t.Helper()
	if len(r.Data) > 0 || len(r.Errors) != 1 || gqlerr.Code(r.Errors[0]) != code || !strings.Contains(r.Errors[0].Message, text) {
		t.Errorf("got %d bytes and %.300v, want only %s with %q", len(r.Data), r.Errors.Error(), code, text)
	}
}

func rows(fields string) string { return "{ pods(first: 1000) { items { " + fields + " } } }" }

func TestCostIsReportedAndIsTheLimit(t *testing.T) {
	m := newMetered(t, admission.Limits{})
	used := func(fields string) int64 { return m.first(t, rows(fields), nil).Extensions["cost"].(cost).Used }
	// Ten units for the field, and one for the eight bytes of its key.
	if more := used("name uid") - used("name"); more != 1000*11 {
		t.Errorf("another field costs %d", more)
	}
	if m.limits.Work = used("name"); m.first(t, rows("name"), nil).Errors != nil {
		t.Error("a query that uses its whole budget was refused")
	}
	m.limits.Work--
	wantFailure(t, m.first(t, rows("name"), nil), code.LimitExceeded, "units of work")
}

func TestNothingEscapesTheMeter(t *testing.T) {
	m := newMetered(t, admission.Limits{Work: 1_000_000})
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
			wantFailure(t, m.first(t, query, map[string]any{"names": names}), code.LimitExceeded, "units of work")
		})
	}
}

func TestAnAnswerOverItsLimitIsNotBuilt(t *testing.T) {
	m := newMetered(t, admission.Limits{ResponseBytes: 100 << 10})
	wantFailure(t, m.first(t, rows("id a: id b: id"), nil), code.LimitExceeded, "the response is over")
	for _, fields := range []string{"yaml", numbered(900, "a%[1]s: name")} {
		allocations := testing.AllocsPerRun(1, func() { wantFailure(t, m.first(t, rows(fields), nil), code.LimitExceeded, "the response is over") })
		if allocations > 100_000 { // Either whole answer takes several times that.
			t.Errorf("%.20s: %.0f allocations", fields, allocations)
		}
	}
}

func TestStreamsAreBounded(t *testing.T) {
	const changes = "subscription { pods { changes { object { yaml } } } }"
	liveQuery := "query @live " + rows("yaml")
	wantFailure(t, newMetered(t, admission.Limits{Work: 300}).last(t, changes), code.LimitExceeded, "units of work") // One pod takes more.
	slow, small := newMetered(t, admission.Limits{Time: time.Nanosecond}), newMetered(t, admission.Limits{StreamBytes: 100 << 10})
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
}

func TestACancelledViewStopsScanning(t *testing.T) {
	m := newMetered(t, admission.Limits{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	v := view.New(m.fleet.Store.Snapshot(), view.Options{Context: ctx})
	for v.Spend(1) {
	}
	if used, _ := v.Work(); used > 2000 || v.Err() == nil {
		t.Errorf("it spent %d units, and has the error %v", used, v.Err())
	}
}

func TestAPanicInARoundEndsOnlyItsStream(t *testing.T) {
	m := newMetered(t, admission.Limits{})
	for i, query := range []string{"subscription { pods { changes { id } } }", "query @live { pods { totalCount } }"} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		var broken atomic.Bool
		op, _ := m.pipeline.Prepare(pipeline.WithStreaming(ctx), &graphql.RawParams{Query: query})
		m.execution.meterFields(op)
		ctx = graphql.WithOperationContext(ctx, op)
		operation := m.execution.operation(op, access.Everything.Caller(), "")
		execute := operation.Execute
		operation.Execute = func(ctx context.Context) *graphql.Response {
			if broken.Load() {
				panic("a private detail")
			}
			return execute(ctx)
		}
		next := m.execution.hub.Query(ctx, operation, true)
		if i == 0 {
			var request live.Request
			if _, errs := m.execution.start(live.WithRequest(view.NewContext(ctx, view.New(m.fleet.Store.Snapshot(), view.Options{Live: true})), &request)); errs != nil {
				t.Fatal(errs)
			}
			next = m.execution.hub.Changes(ctx, operation, &request)
			next(ctx) // The snapshot has two payloads.
		}
		next(ctx)
		broken.Store(true)
		m.fleet.Clusters[0].Put(newPod(fmt.Sprint("new-", i)))
		m.fleet.Clusters[0].Writer.Commit()
		wantFailure(t, next(ctx), code.Internal, "internal error")
		if next(ctx) != nil || ctx.Err() != nil {
			t.Error("the stream did not end")
		}
	}
}

// numbered joins n copies of a format, whose arguments are the copy's number and the next.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"%.0[2]s ", fmt.Sprint(i), fmt.Sprint(i+1))
	}
	return text.String()
}

func TestNullArgumentFailsOnlyItsField(t *testing.T) {
	m := newMetered(t, admission.Limits{})
	variables := func() map[string]any { return map[string]any{"name": nil} }
	response := m.first(t, `query($name: String = "a") { bad: cluster(name: $name) { name } good: __typename }`, variables())
	assert.JSONEq(t, `{"bad": null, "good": "Query"}`, string(response.Data))
	require.Len(t, response.Errors, 1)
	assert.Equal(t, []string{"bad", code.BadUserInput}, []string{response.Errors[0].Path.String(), gqlerr.Code(response.Errors[0])})

	response = m.first(t, `subscription($name: String = "a") { pods(filter: {names: [$name]}) { synced } }`, variables())
	wantFailure(t, response, code.BadUserInput, "argument filter.names[0]: String! cannot be null")
}
