package fleet

import (
	"log/slog"
	"regexp"
	"sync/atomic"

	"github.com/go-logr/logr/funcr"
	"k8s.io/klog/v2"
)

var (
	// urlUser matches the user and password of a URL, such as a proxy's.
	urlUser = regexp.MustCompile(`://[^\s"]*@`)
	// quotedInput matches the errors in which client-go and its YAML reader go on
	// to quote a plugin's output or part of a kubeconfig, tokens included.
	quotedInput = regexp.MustCompile(`(?s)(decoding stdout|duplicate name "[^"]*"|invalid map key|unsupported map key|cannot decode !!|unknown anchor).*`)
)

// redact takes credentials out of a message from client-go.
func redact(message string) string {
	return urlUser.ReplaceAllString(quotedInput.ReplaceAllString(message, "$1 (input withheld)"), "://…@")
}

// describe returns an error's text without credentials, or nothing for nil.
// Every error passes through it on its way to a status or the log.
func describe(err error) string {
	if err == nil {
		return ""
	}
	return redact(err.Error())
}

// clientLog receives client-go's own log, which is global.
var clientLog atomic.Pointer[slog.Logger]

// klog's logger can only be set safely before anything logs.
func init() {
	write := func(_, line string) {
		if logger := clientLog.Load(); logger != nil {
			logger.Debug("client-go", "line", redact(line))
		}
	}
	// Much higher levels would print headers and bodies.
	klog.SetLoggerWithOptions(funcr.New(write, funcr.Options{Verbosity: 2}), klog.ContextualLogger(true))
}
