package cli_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestQueryFromKubeconfigDoesNotWaitForAnEmptyMetricsAPI(t *testing.T) {
	t.Parallel()
	front := h.NewFront(t, fixture.Running(t))
	front.Answer(fixture.NodeMetricsPath, http.StatusOK, `{"kind": "NodeMetricsList", "apiVersion": "metrics.k8s.io/v1beta1", "items": []}`)
	out := h.Run(t, "query", "--kubeconfig", h.Kubeconfig(t, front), "--timeout=60s", `{ clusterNodes(filter: {names: ["worker"]}) { items { usage { cpu { used } } } } }`)
	h.Null(t, out.JSON(t, 0).Get("data.clusterNodes.items.0.usage.cpu.used"))
	assert.Contains(t, front.Requests(), fixture.NodeMetricsPath)
}
