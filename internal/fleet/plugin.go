package fleet

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// pluginGrace is ample for a cancelled request to return, unless a plugin holds it.
	pluginGrace = 250 * time.Millisecond
	// The pause before a plugin that has failed twice in a row runs again doubles between these.
	firstPluginPause, maxPluginPause = 4 * time.Second, 2 * time.Minute
)

// pluginGuard stands between requests and a credential plugin. client-go runs the plugin without a
// context, so one that never exits would hold requests for ever; and it runs the plugin again for
// each request after a failure, which can lock the account or open one browser window after another.
type pluginGuard struct {
	next   http.RoundTripper
	plugin string
	// stuck is closed when the last abandoned request returns. New requests wait
	// for that, so that abandoned goroutines do not pile up behind the plugin.
	stuck atomic.Pointer[chan struct{}]

	mu sync.Mutex
	// failure is the latest of the failures in a row, and answers all requests until retryAt.
	failure           error
	failures          int
	failedAt, retryAt time.Time
}

// isPluginFailure recognises a plugin's error, which client-go gives no type.
func isPluginFailure(err error) bool {
	return err != nil && strings.Contains(err.Error(), "getting credentials: ")
}

// RoundTrip implements [http.RoundTripper].
func (g *pluginGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	g.mu.Lock()
	failure, failures, retryAt := g.failure, g.failures, g.retryAt
	g.mu.Unlock()
	if began.Before(retryAt) {
		return nil, failure
	}
	response, err := g.roundTripWithContext(request)
	switch {
	case isPluginFailure(err):
		g.note(began, err)
	case err != nil:
	case response.StatusCode != http.StatusUnauthorized:
		g.note(began, nil)
	case failures == 0 && strings.Contains(request.URL.Path, "/apis/"):
		// An aggregated API answers so when it does not trust the API server, whatever the token.
	default:
		// client-go has run the plugin again by now.
		g.note(began, apierrors.NewUnauthorized("Unauthorized"))
	}
	return response, err
}

// note counts the outcome of a request. Those that were under way together count once.
func (g *pluginGuard) note(began time.Time, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case began.Before(g.failedAt):
	case failure == nil:
		g.failures = 0
	default:
		g.failure, g.failedAt = failure, time.Now()
		// The first may only be a token that has run out.
		if g.failures++; g.failures > 1 {
			g.retryAt = g.failedAt.Add(min(firstPluginPause<<min(g.failures-2, 16), maxPluginPause))
		}
	}
}

func (g *pluginGuard) roundTripWithContext(request *http.Request) (*http.Response, error) {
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
