package fleet

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// pluginGrace is ample for a cancelled request to return, unless a plugin holds it.
const pluginGrace = 250 * time.Millisecond

// pluginGuard makes requests end with their context. client-go runs credential
// plugins without one, so a plugin that never exits would hold them for ever.
type pluginGuard struct {
	next   http.RoundTripper
	plugin string
	// stuck is closed when the last abandoned request returns. New requests wait
	// for that, so that abandoned goroutines do not pile up behind the plugin.
	stuck atomic.Pointer[chan struct{}]
}

// RoundTrip implements [http.RoundTripper].
func (g *pluginGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	cancelled := request.Context().Done()
	if stuck := g.stuck.Load(); stuck != nil {
		select {
		case <-*stuck:
		case <-cancelled:
			return nil, g.stuckError()
		}
	}
	var response *http.Response
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		response, err = g.next.RoundTrip(request.Clone(request.Context())) //nolint:bodyclose // The caller does.
	}()
	select {
	case <-done:
		return response, err
	case <-cancelled:
	}
	select {
	case <-done:
		return response, err
	case <-time.After(pluginGrace):
		// A late response needs no closing: the transport drops it with its context.
		g.stuck.Store(&done)
		return nil, g.stuckError()
	}
}

func (g *pluginGuard) stuckError() error {
	return fmt.Errorf("the credential plugin %q has not finished", g.plugin)
}
