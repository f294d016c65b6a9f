package connection

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/klog/v2"
)

func TestClientLogQuotesNoArgument(t *testing.T) {
	var logged bytes.Buffer
	SetClientLog(slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})))
	defer SetClientLog(nil)
	klog.Errorf("refreshing credentials: %v", errors.New("MARKER"))
	klog.Background().WithName("named").WithValues("token", "MARKER").Info("Warning: MARKER")
	klog.Background().Error(errors.New("MARKER"), "Request failed", "body", "MARKER")
	klog.Background().V(2).Info("Watch ended", "err", context.Canceled)

	assert.NotContains(t, logged.String(), "MARKER")
	assert.Regexp(t, `(?s)klog_test.go:\d+\n.*Request failed: unrecognized error.*Watch ended: context canceled`, logged.String())
}
