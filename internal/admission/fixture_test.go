package admission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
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
	"github.com/fleetgraph/fleetgraph/internal/execution"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/memory"
	"github.com/fleetgraph/fleetgraph/internal/server/auth"
	"github.com/fleetgraph/fleetgraph/internal/server/pipeline"
	"github.com/fleetgraph/fleetgraph/internal/server/transport"
	"github.com/fleetgraph/fleetgraph/internal/server/transport/gqlhttp"
	"github.com/fleetgraph/fleetgraph/internal/server/transport/gqlws"
	"github.com/fleetgraph/fleetgraph/internal/telemetry"
	"github.com/fleetgraph/fleetgraph/resolvers"
)

// waitTimeout bounds a wait for something that must happen.
const waitTimeout = 20 * time.Second

// gateway is the real schema and transports over a thousand pods, each with a note of 2 KiB. It has 24 MiB for
// operations and as much for streams. One alias of `json` on every pod is a response of 2.2 MB.
type gateway struct {
	fleet             *fakefleet.Fleet
	budget            *memory.Budget
	controller        *admission.Controller
	pipeline          *pipeline.Pipeline
	requests, sockets http.Handler
}

func newGateway(t *testing.T, limits admission.Limits) *gateway {
	return newGatewayWith(t, limits, false)
}

// newGatewayWith also fails the test if any memory is still reserved at its end.
func newGatewayWith(t *testing.T, limits admission.Limits, authenticated bool) *gateway {
	t.Helper()
	g := &gateway{fleet: fakefleet.New(cache.Options{}, "east"), budget: memory.NewBudget(64 << 20)}
	for i := range 1000 {
		g.fleet.Clusters[0].Put(newPod(fmt.Sprint("pod-", i)))
	}
	g.controller = admission.NewController(limits, g.budget, authenticated)
	base := &transport.Base{
		Auth: auth.NewBearer(nil, 0), Admission: g.controller, Closing: t.Context(),
		Observer: telemetry.NewOperations(telemetry.OperationOptions{}), Log: slog.New(slog.DiscardHandler),
	}
	schema := execution.New(resolvers.NewSchema(resolvers.Options{}), execution.Options{Limits: limits, Store: g.fleet.Store, Want: func(string, cache.Kind, ...string) {}})
	go schema.Run(t.Context())
	var err error
	g.pipeline, err = pipeline.New(pipeline.Options{Schema: schema, Logger: base.Log})
	require.NoError(t, err)
	g.requests, g.sockets = gqlhttp.New(base, g.pipeline), gqlws.New(base, g.pipeline)
	t.Cleanup(func() {
		assert.Eventually(t, func() bool {
			usage := g.budget.Usage()
			return usage.Operations == 0 && usage.Streams == 0
		}, waitTimeout, time.Millisecond, "some memory was never given back")
	})
	return g
}

// prepare returns an operation of the account, and its context.
func (g *gateway) prepare(ctx context.Context, t *testing.T, account *admission.Account, query string, variables map[string]any) (context.Context, *graphql.OperationContext) {
	t.Helper()
	ctx = pipeline.WithStreaming(access.NewContext(ctx, access.Everything.Caller()))
	op, errs := g.pipeline.Prepare(ctx, &graphql.RawParams{Query: query, Variables: variables})
	require.Empty(t, errs)
	return admission.NewContext(ctx, account.NewTicket()), op
}

// each passes on an operation's responses until visit returns false.
func (g *gateway) each(t *testing.T, query string, variables map[string]any, visit func(*graphql.Response) bool) {
	t.Helper()
	account := g.controller.Open("")
	defer account.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 3*waitTimeout)
	defer cancel()
	g.pipeline.Responses(g.prepare(ctx, t, account, query, variables))(visit)
	assert.NoError(t, ctx.Err(), "%.80s did not end", query)
}

func (g *gateway) first(t *testing.T, query string, variables map[string]any) (first *graphql.Response) {
	t.Helper()
	g.each(t, query, variables, func(r *graphql.Response) bool { first = r; return false })
	return first
}

func queryBody(query string) string {
	text, _ := json.Marshal(map[string]string{"query": query})
	return string(text)
}

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Annotations: map[string]string{"note": strings.Repeat("x", 2<<10)}}}
}

func wantFailure(t *testing.T, r *graphql.Response, code, text string) {
	t.Helper()
	if len(r.Data) > 0 || len(r.Errors) != 1 || gqlerr.Code(r.Errors[0]) != code || !strings.Contains(r.Errors[0].Message, text) {
		t.Errorf("got %d bytes and %.300v, want only %s with %q", len(r.Data), r.Errors.Error(), code, text)
	}
}

func rows(fields string) string { return "{ pods(first: 1000) { items { " + fields + " } } }" }

// numbered joins n copies of a format, whose arguments are the copy's number and the next.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"%.0[2]s ", fmt.Sprint(i), fmt.Sprint(i+1))
	}
	return text.String()
}
