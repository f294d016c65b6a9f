package connection

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

var clientLog atomic.Pointer[slog.Logger]

// SetClientLog sends client-go's own log, which is global, to a logger at debug level.
func SetClientLog(log *slog.Logger) { clientLog.Store(log) }

// klog's logger can only be set safely before anything logs.
func init() {
	klog.SetLoggerWithOptions(logr.FromSlogHandler(klogHandler{}), klog.ContextualLogger(true))
}

// klogHandler passes on only what cannot hold a credential: the source line, the constant message of a
// structured entry, and the safe text of its error. Other entries have their arguments formatted into the message.
type klogHandler struct{}

func (klogHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= -2 } // klog's verbosity 2.
func (h klogHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h klogHandler) WithGroup(string) slog.Handler                  { return h }

func (klogHandler) Handle(_ context.Context, record slog.Record) error {
	var line string
	if at := record.Source(); at != nil {
		line = fmt.Sprintf("%s:%d", path.Base(at.File), at.Line)
	}
	message, cause := "", ""
	record.Attrs(func(attr slog.Attr) bool {
		if err, ok := attr.Value.Any().(error); ok {
			cause = ": " + safeerr.Text(err)
		}
		// The logger's name is attached to unstructured entries too.
		if attr.Key != "logger" {
			message = " " + record.Message
		}
		return true
	})
	if log := clientLog.Load(); log != nil {
		log.Debug("client-go", "line", line+message+cause)
	}
	return nil
}
