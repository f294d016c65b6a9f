package telemetry

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExporterNoneOverridesInvalidSettings(t *testing.T) {
	t.Setenv("OTEL_SDK_DISABLED", "")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "no URL")
	for _, exporters := range []string{"none", "otlp,none", "none,otlp", "zipkin, NONE"} {
		t.Setenv(exporterVariable, exporters)
		tracer, flush, err := OpenTraces(t.Context(), "", slog.New(slog.DiscardHandler))
		require.NoError(t, err, exporters)
		assert.Nil(t, tracer, exporters)
		flush()
	}
}
