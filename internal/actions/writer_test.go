package actions

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/access"
)

func TestNoLogLevelHidesTheAudit(t *testing.T) {
	var log strings.Builder
	w := Writer{Audit: slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError})}
	ctx := access.NewContext(t.Context(), access.Everything.Caller())
	_, _, err := w.CreateNamespace(ctx, NamespaceOptions{Cluster: "east", Name: strings.Repeat("a", 100_000)})
	require.ErrorContains(t, err, "--enable-writes")
	assert.Contains(t, log.String(), "msg=audit caller=(local) action=namespaceCreate cluster=east kind=Namespace")
	assert.Less(t, log.Len(), 1000)
}
