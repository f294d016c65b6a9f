package server_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestTracesGoToTheConsole(t *testing.T) {
	t.Parallel()
	for exporters, collected := range map[string]int{"console": 0, "OTLP, console": 1} {
		sink := newCollector(t)
		g := h.Start(t, []string{"OTEL_TRACES_EXPORTER=" + exporters, "OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.httpURL}, "--kubeconfig", h.Kubeconfig(t, fixture.Bare(t)))
		g.Query(t, `query Printed { __typename }`, nil)
		require.NoError(t, g.Stop(syscall.SIGTERM, h.Patience))
		assert.Regexp(t, `"SpanContext".*"Printed"`, g.Log(), exporters)
		assert.Len(t, sink.spans(), collected, exporters)
	}
}
