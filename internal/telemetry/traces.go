package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	// flushTimeout is how long exporting the last spans may delay the exit.
	flushTimeout     = 2 * time.Second
	exporterVariable = "OTEL_TRACES_EXPORTER"
)

// OpenTraces sets up tracing from OpenTelemetry's standard variables. The tracer is nil unless they
// name an exporter or an endpoint. The exporter "none" disables tracing, whatever else is set. Call flush before exiting.
func OpenTraces(ctx context.Context, version string, log *slog.Logger) (_ trace.Tracer, flush func(), err error) {
	// autoexport accepts a single lower-case name, where the specification allows a list in any case.
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(os.Getenv(exporterVariable)), ",", " "))
	endpoint := strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")))
	if len(names) == 0 && endpoint != "" {
		names = []string{"otlp"}
	}
	if len(names) == 0 || slices.Contains(names, "none") || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, func() {}, nil
	}
	// The OTLP exporter would ignore a malformed endpoint, and send to its default address.
	if slices.Contains(names, "otlp") && endpoint != "" && !isWebURL(endpoint) {
		return nil, nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT: want a URL such as http://collector:4318")
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing error", "error", err) }))
	otel.SetLogger(logr.New(withoutValues{log}))

	var options []sdktrace.TracerProviderOption
	for _, name := range names {
		exporter, err := newExporter(ctx, name)
		if err != nil {
			return nil, nil, fmt.Errorf("trace exporter %q: %w; check %s (otlp, console or none) and OTEL_EXPORTER_OTLP_PROTOCOL", name, err, exporterVariable)
		}
		options = append(options, sdktrace.WithBatcher(exporter))
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "fleetgraph"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(append(options, sdktrace.WithResource(service))...)
	return provider.Tracer("github.com/fleetgraph/fleetgraph"), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}, nil
}

// newExporter passes one name to autoexport, which takes it only from the environment.
func newExporter(ctx context.Context, name string) (sdktrace.SpanExporter, error) {
	defer os.Setenv(exporterVariable, os.Getenv(exporterVariable))
	if err := os.Setenv(exporterVariable, name); err != nil {
		return nil, err
	}
	return autoexport.NewSpanExporter(ctx)
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// withoutValues logs OpenTelemetry's errors about its settings without the values
// that they quote: a malformed OTEL_EXPORTER_OTLP_HEADERS holds a credential.
type withoutValues struct{ log *slog.Logger }

func (withoutValues) Init(logr.RuntimeInfo)            {}
func (withoutValues) Enabled(int) bool                 { return false }
func (withoutValues) Info(int, string, ...any)         {}
func (s withoutValues) WithValues(...any) logr.LogSink { return s }
func (s withoutValues) WithName(string) logr.LogSink   { return s }

func (s withoutValues) Error(_ error, message string, _ ...any) {
	s.log.Warn("OpenTelemetry ignores a setting", "step", message)
}
