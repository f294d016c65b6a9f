package server_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// collector takes OTLP over HTTP and gRPC.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	httpURL, grpcURL string

	mu       sync.Mutex
	received []*tracepb.ResourceSpans
	apiKey   string
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	c := &collector{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if assert.NoError(t, err) && assert.NoError(t, proto.Unmarshal(body, &request)) {
			c.keep(&request, r.Header.Get("Api-Key"))
		}
	})
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)

	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	rpc := grpc.NewServer()
	otlp.RegisterTraceServiceServer(rpc, c)
	go func() { _ = rpc.Serve(ln) }()
	t.Cleanup(rpc.Stop)
	c.httpURL, c.grpcURL = web.URL, "http://"+ln.Addr().String()
	return c
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.keep(request, "")
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *collector) keep(request *otlp.ExportTraceServiceRequest, apiKey string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received, c.apiKey = append(c.received, request.GetResourceSpans()...), apiKey
}

// spans returns each span as its attributes and its resource's, with a few of its own fields.
func (c *collector) spans() (all []map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range c.received {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				fields := map[string]string{
					"name": span.GetName(), "trace": hex.EncodeToString(span.GetTraceId()), "parent": hex.EncodeToString(span.GetParentSpanId()),
					"status": span.GetStatus().GetCode().String(), "api key": c.apiKey, "all": span.String(),
				}
				for _, attributes := range [][]*common.KeyValue{resource.GetResource().GetAttributes(), span.GetAttributes()} {
					for _, attribute := range attributes {
						fields[attribute.GetKey()] = attribute.GetValue().GetStringValue()
					}
				}
				all = append(all, fields)
			}
		}
	}
	return all
}

func TestTracesAndOperationLog(t *testing.T) {
	t.Parallel()
	c, sink := fixture.Bare(t), newCollector(t)
	const traceID, parentID, private = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7", "must-stay-private"
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.httpURL, "OTEL_EXPORTER_OTLP_HEADERS=api-key=k1," + private, "OTEL_BSP_SCHEDULE_DELAY=50"}
	user := c.Users[0]
	g := h.Start(t, env, "--kubeconfig", h.Kubeconfig(t, c), "--auth=kubernetes", "--log-format=json", "--log-operations", "--log-level=debug").Ready(t).Bearing(user.Token)

	g.Do(t, `query Broken($n: Int) { pods(first: $n, filter: {names: ["`+private+`"]}) { totalCount } }`, h.Vars{"n": private})
	g.Header.Set("traceparent", "00-"+traceID+"-"+parentID+"-00")
	g.Query(t, `query Unsampled { __typename }`, nil)
	g.Header.Set("traceparent", "00-"+traceID+"-"+parentID+"-01")
	g.Query(t, `query Who($name: String!) { viewer { name } cluster(name: $name) { name } }`, h.Vars{"name": private})
	stream := g.Stream(t, h.SSE, `query Open @live { __typename }`, nil)
	h.Eventually(t, func(t h.T) { assert.Len(t, sink.spans(), 3, "a stream's span comes while it is open") })
	stream.Drop()
	require.NoError(t, g.Stop(syscall.SIGTERM, h.Patience))

	spans := sink.spans()
	require.Len(t, spans, 3)
	for i, want := range []map[string]string{
		{"name": "invalid", "parent": "", "status": "STATUS_CODE_ERROR", "error.type": "BAD_USER_INPUT"},
		{"name": "query", "graphql.operation.name": "Who", "trace": traceID, "parent": parentID, "status": "STATUS_CODE_UNSET", "service.name": "fleetgraph", "api key": "k1"},
		{"name": "live", "graphql.operation.name": "Open", "graphql.operation.type": "query"},
	} {
		assert.Subset(t, spans[i], want)
		assert.NotContains(t, spans[i]["all"], private)
	}

	for line := range strings.Lines(g.Log()) {
		assert.True(t, gjson.Valid(line), line)
	}
	lines := gjson.Get(g.Log(), `..#(msg=="operation")#`)
	assert.JSONEq(t, `[["invalid", "", ["BAD_USER_INPUT"]], ["query", "Unsampled"], ["query", "Who"], ["live", "Open"]]`, lines.Get("#.[type,name,errors]").Raw)
	assert.Equal(t, []string{user.Name, traceID}, h.Strings(lines.Get("2.[user,trace_id]")))
	assert.Contains(t, g.Log(), `"msg":"client-go"`)
	assert.NotContains(t, g.Log(), private)
	assert.NotContains(t, g.Log(), user.Token)
}

func TestTraceSettings(t *testing.T) {
	t.Parallel()
	kubeconfig := h.Kubeconfig(t, fixture.Bare(t))
	spansUnder := func(env func(*collector) []string) []map[string]string {
		sink := newCollector(t)
		g := h.Start(t, env(sink), "--kubeconfig", kubeconfig)
		g.Query(t, `{ __typename }`, nil)
		require.NoError(t, g.Stop(syscall.SIGTERM, h.Patience)) // It exports what is left.
		assert.NotContains(t, g.Log(), "msg=operation")
		return sink.spans()
	}
	spans := spansUnder(func(c *collector) []string {
		return []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + c.grpcURL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_SERVICE_NAME=edge"}
	})
	require.Len(t, spans, 1)
	assert.Equal(t, "edge", spans[0]["service.name"])
	for _, off := range []string{"OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none", "OTEL_TRACES_SAMPLER=always_off"} {
		assert.Empty(t, spansUnder(func(c *collector) []string { return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.httpURL, off} }), off)
	}
	for _, bad := range []string{"OTEL_TRACES_EXPORTER=zipkin", "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_EXPORTER_OTLP_ENDPOINT=no URL"} {
		out := h.Command{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + newCollector(t).httpURL, bad}}.Run(t, "serve", "--listen=127.0.0.1:0", "--kubeconfig", kubeconfig)
		name, _, _ := strings.Cut(bad, "=")
		assert.Equal(t, 1, out.Status)
		assert.Contains(t, out.Stderr, name)
	}
}
