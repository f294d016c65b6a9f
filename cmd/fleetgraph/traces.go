package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout is how long the last spans may hold back the exit.
const flushTimeout = 2 * time.Second

// openTraces follows OpenTelemetry's standard variables. Unless they ask for traces, the tracer is nil.
func openTraces(ctx context.Context, log *slog.Logger) (_ trace.Tracer, flush func(), err error) {
	if on, err := wantsTraces(); !on {
		return nil, func() {}, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("traces are not working in full", "error", err) }))
	otel.SetLogger(logr.New(withoutValues{log}))
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, nil, err
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "fleetgraph"), attribute.String("service.version", currentVersion())),
		resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return provider.Tracer("github.com/fleetgraph/fleetgraph"), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}, nil
}

// otlpSetting returns the variable for traces, or else the one for all signals.
func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func wantsTraces() (bool, error) {
	switch exporter := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")); {
	case exporter == "none", strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"):
		return false, nil
	case exporter == "":
		return otlpSetting("ENDPOINT") != "", nil
	case exporter == "otlp":
		return true, nil
	default:
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER %q is neither otlp nor none", exporter)
	}
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	// The exporters would pass over a bad one, and send to their default address.
	if endpoint := otlpSetting("ENDPOINT"); endpoint != "" && !isWebURL(strings.TrimSpace(endpoint)) {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT: want a URL such as http://collector:4318")
	}
	switch protocol := otlpSetting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL %q is neither http/protobuf nor grpc", protocol)
	}
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// withoutValues passes on OpenTelemetry's complaints about its settings, but
// not what they quote: a malformed OTEL_EXPORTER_OTLP_HEADERS holds a credential.
type withoutValues struct{ log *slog.Logger }

func (withoutValues) Init(logr.RuntimeInfo)            {}
func (withoutValues) Enabled(int) bool                 { return false }
func (withoutValues) Info(int, string, ...any)         {}
func (s withoutValues) WithValues(...any) logr.LogSink { return s }
func (s withoutValues) WithName(string) logr.LogSink   { return s }

func (s withoutValues) Error(_ error, message string, _ ...any) {
	s.log.Warn("OpenTelemetry ignores a setting", "step", message)
}
