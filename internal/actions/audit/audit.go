// Package audit logs each attempt to write an object or to reveal a Secret.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// The outcomes that are not error codes.
const (
	OK       = "OK"
	Disabled = "DISABLED"
)

// Log writes one line for the caller in ctx, whatever the handler's level. A nil handler logs nothing.
// It takes an outcome code and no error, because an error's message could quote a request body.
func Log(ctx context.Context, handler slog.Handler, action string, ref view.Ref, dryRun bool, outcome string) {
	if handler == nil {
		return
	}
	clip := func(text string) string { return fmt.Sprintf("%.300s", text) }
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.Add("caller", cmp.Or(access.FromContext(ctx).User, "(local)"), "action", action,
		"cluster", clip(ref.Cluster), "kind", clip(ref.Kind.String()), "namespace", clip(ref.Namespace), "name", clip(ref.Name),
		"dryRun", dryRun, "outcome", outcome)
	_ = handler.Handle(ctx, record) // A failure to log cannot be logged.
}
