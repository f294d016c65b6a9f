package writes

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

func TestOnlyCommittedWritesHaveAToken(t *testing.T) {
	finished := func(dryRun bool, err error) *Result {
		result := &Result{DryRun: dryRun, response: &unstructured.Unstructured{}}
		new(Writer).finish(t.Context(), "", result, err)
		assert.Nil(t, result.response, "it may hold a Secret's values")
		return result
	}
	assert.Nil(t, Token(finished(true, nil), finished(false, unchecked("")), &Result{}, nil))
	assert.NotNil(t, Token(finished(true, nil), finished(false, nil)))
}
