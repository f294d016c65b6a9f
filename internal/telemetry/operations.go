package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// Type is the kind of an operation.
type Type uint8

// The types of operation.
const (
	// Invalid is an operation that was rejected before it ran, for example with a syntax error.
	Invalid Type = iota
	Query
	Mutation
	Subscription
	// Live is a query under @live.
	Live
)

var typeNames = [...]string{Invalid: "invalid", Query: "query", Mutation: "mutation", Subscription: "subscription", Live: "live"}

// maxName is how many bytes of an operation's name a log line or a span keeps.
const maxName = 100

// OperationOptions configures an [Operations]. With the zero value it only counts.
type OperationOptions struct {
	// Log, if set, gets a line when an operation ends.
	Log *slog.Logger
	// Tracer, if set, gets a span for each operation.
	Tracer trace.Tracer
}

// Operations observes GraphQL operations. It is safe for concurrent use.
type Operations struct {
	opts OperationOptions

	total, payloads, errors, refusals *prometheus.CounterVec
	duration                          *prometheus.HistogramVec
	subscribers                       *prometheus.GaugeVec
	// byType holds each type's series, to avoid label lookups for each operation.
	byType [len(typeNames)]typeSeries
}

type typeSeries struct {
	ok, failed prometheus.Counter
	duration   prometheus.Observer
	// These two are nil unless the type is a stream.
	payloads    prometheus.Counter
	subscribers prometheus.Gauge
}

// NewOperations returns an observer, which [NewMetrics] can serve.
func NewOperations(opts OperationOptions) *Operations {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "fleetgraph_" + name, Help: help}, labels)
	}
	o := &Operations{
		opts:     opts,
		total:    counter("operations_total", "Operations, by whether their first answer had errors.", "type", "result"),
		payloads: counter("stream_payloads_total", "Payloads of subscriptions and live queries.", "type"),
		errors:   counter("operation_errors_total", "Answers and payloads that had an error with this code.", "code"),
		refusals: counter("refusals_total", "Requests rejected before their document was parsed.", "code"),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "fleetgraph_operation_duration_seconds", Help: "Time from reading an operation to having its first answer.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
		}, []string{"type"}),
		subscribers: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "fleetgraph_subscribers", Help: "Open subscriptions and live queries.",
		}, []string{"type"}),
	}
	for t, name := range typeNames {
		s := &o.byType[t]
		s.ok, s.failed = o.total.WithLabelValues(name, "ok"), o.total.WithLabelValues(name, "error")
		s.duration = o.duration.WithLabelValues(name)
		if Type(t) == Subscription || Type(t) == Live {
			s.payloads, s.subscribers = o.payloads.WithLabelValues(name), o.subscribers.WithLabelValues(name)
		}
	}
	// A counter that first appears at 1 shows no increase, so those that alerts watch start at 0.
	for _, label := range []string{code.Internal, code.LimitExceeded, code.Unavailable} {
		o.errors.WithLabelValues(label)
	}
	for _, label := range []string{code.LimitExceeded, code.Unauthenticated, code.Unavailable} {
		o.refusals.WithLabelValues(label)
	}
	return o
}

func (o *Operations) collectors() []prometheus.Collector {
	return []prometheus.Collector{o.total, o.payloads, o.errors, o.refusals, o.duration, o.subscribers}
}

// Refused counts a request that never became an operation. The code must be one of package code's.
func (o *Operations) Refused(code string) { o.refusals.WithLabelValues(code).Inc() }

// Operation describes an operation to [Operations.Begin].
type Operation struct {
	Type       Type
	Name, User string
	// Header is that of the request or websocket that carried it.
	Header http.Header
	Start  time.Time
}

// Run is an operation in progress. One goroutine uses it at a time.
type Run struct {
	all    *Operations
	series *typeSeries
	op     Operation
	// span is nil if traces are off.
	span    trace.Span
	answers int
	// first is how long the first answer took, and codes those of every error so far.
	first time.Duration
	codes []string
}

// Begin starts to observe an operation, and the caller must call [Run.End].
func (o *Operations) Begin(op Operation) *Run {
	op.Name = op.Name[:min(len(op.Name), maxName)]
	r := &Run{all: o, series: &o.byType[op.Type], op: op}
	if r.series.subscribers != nil {
		r.series.subscribers.Inc()
	}
	if o.opts.Tracer != nil {
		r.startSpan()
	}
	return r
}

func (r *Run) startSpan() {
	var attributes []attribute.KeyValue
	switch r.op.Type {
	case Invalid:
	case Live:
		attributes = append(attributes, attribute.String("graphql.operation.type", "query"), attribute.Bool("fleetgraph.live", true))
	default:
		attributes = append(attributes, attribute.String("graphql.operation.type", typeNames[r.op.Type]))
	}
	if r.op.Name != "" {
		attributes = append(attributes, attribute.String("graphql.operation.name", r.op.Name))
	}
	parent := propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier(r.op.Header))
	_, r.span = r.all.opts.Tracer.Start(parent, typeNames[r.op.Type],
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(r.op.Start), trace.WithAttributes(attributes...))
}

// Answer records a response or payload, with the distinct codes of its errors, which must be package code's.
func (r *Run) Answer(errorCodes []string) {
	for _, code := range errorCodes {
		r.all.errors.WithLabelValues(code).Inc()
		if !slices.Contains(r.codes, code) {
			r.codes = append(r.codes, code)
		}
	}
	if r.series.payloads != nil {
		r.series.payloads.Inc()
	}
	r.answers++
	if r.answers == 1 {
		r.recordResult()
	}
}

// recordResult counts the operation and ends its span. It runs at the first answer, because
// a stream may last for days and a span is exported only when it ends.
func (r *Run) recordResult() {
	r.first = time.Since(r.op.Start)
	r.series.duration.Observe(r.first.Seconds())
	if len(r.codes) == 0 {
		r.series.ok.Inc()
	} else {
		r.series.failed.Inc()
	}
	if r.span == nil {
		return
	}
	if len(r.codes) > 0 {
		r.span.SetAttributes(attribute.String("error.type", r.codes[0]))
		r.span.SetStatus(codes.Error, r.codes[0])
	}
	r.span.End()
}

// End records that the operation is over, with or without an answer.
func (r *Run) End() {
	if r.answers == 0 {
		r.recordResult()
	}
	if r.series.subscribers != nil {
		r.series.subscribers.Dec()
	}
	if r.all.opts.Log != nil {
		r.log()
	}
}

func (r *Run) log() {
	attrs := []slog.Attr{
		slog.String("type", typeNames[r.op.Type]), slog.String("name", r.op.Name), slog.String("user", r.op.User),
		slog.Float64("seconds", r.first.Round(time.Microsecond).Seconds()), slog.Int("answers", r.answers),
	}
	if r.series.subscribers != nil {
		attrs = append(attrs, slog.Float64("open_seconds", time.Since(r.op.Start).Round(time.Millisecond).Seconds()))
	}
	if len(r.codes) > 0 {
		attrs = append(attrs, slog.Any("errors", r.codes))
	}
	if r.span != nil {
		attrs = append(attrs, slog.String("trace_id", r.span.SpanContext().TraceID().String()))
	}
	r.all.opts.Log.LogAttrs(context.Background(), slog.LevelInfo, "operation", attrs...)
}
