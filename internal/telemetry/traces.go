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

// flushTimeout is how long the last spans may hold back the exit.
const flushTimeout = 2 * time.Second

// OpenTraces follows OpenTelemetry's standard variables. Unless they ask for traces, the tracer is nil.
func OpenTraces(ctx context.Context, version string, log *slog.Logger) (_ trace.Tracer, flush func(), err error) {
	names := exporterNames()
	if len(names) == 0 {
		return nil, func() {}, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("traces are not working in full", "error", err) }))
	otel.SetLogger(logr.New(withoutValues{log}))
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "fleetgraph"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	options := []sdktrace.TracerProviderOption{sdktrace.WithResource(service)}
	for _, name := range names {
		exporter, err := newExporter(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		options = append(options, sdktrace.WithBatcher(exporter))
	}
	provider := sdktrace.NewTracerProvider(options...)
	return provider.Tracer("github.com/fleetgraph/fleetgraph"), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}, nil
}

const exporterVariable = "OTEL_TRACES_EXPORTER"

func otlpEndpoint() string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")))
}

// exporterNames returns the exporters that the environment asks for. OpenTelemetry's default, otlp, needs an endpoint here.
func exporterNames() []string {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(os.Getenv(exporterVariable)), ",", " "))
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), slices.Contains(names, "none"):
		return nil
	case len(names) == 0 && otlpEndpoint() != "":
		return []string{"otlp"}
	}
	return names
}

func newExporter(ctx context.Context, name string) (sdktrace.SpanExporter, error) {
	// The exporter would ignore a bad endpoint, and send to its default address.
	if endpoint := otlpEndpoint(); name == "otlp" && endpoint != "" && !isWebURL(endpoint) {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT: want a URL such as http://collector:4318")
	}
	// autoexport reads the variable itself, and takes only a single name in lower case.
	defer os.Setenv(exporterVariable, os.Getenv(exporterVariable))
	if err := os.Setenv(exporterVariable, name); err != nil {
		return nil, err
	}
	exporter, err := autoexport.NewSpanExporter(ctx)
	switch {
	case err == nil:
		return exporter, nil
	case name == "otlp":
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL or another setting of OTLP: %w", err)
	}
	return nil, fmt.Errorf("%s %q: %w; want otlp, console or none", exporterVariable, name, err)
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
