package connection

import (
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

// PluginGrace is how long a cancelled request may take to return before it counts as blocked by a credential plugin.
const PluginGrace = 250 * time.Millisecond

// pluginBackoff delays a plugin that has failed twice in a row.
var pluginBackoff = wait.Backoff{Duration: 4 * time.Second, Factor: 2, Cap: 2 * time.Minute, Steps: math.MaxInt}

// pluginPhrases are the parts of client-go's plugin errors that never quote a plugin's output.
var pluginPhrases = safeerr.Phrases(
	`^getting credentials`, `failed with exit code -?\d+`, `not found\b`, `decoding stdout`, `cannot support interactive mode`,
	`(configured to use API version|plugin returned version|is registered for version) "?client\.authentication\.k8s\.io/v1(alpha1|beta1)?"?`,
	`no kind "ExecCredential"`, `standard input is (not a terminal|unavailable)`, `didn't return a (status field|token or cert/key pair)`,
	`returned only certificate or key`, `failed parsing client (key/|leaf )certificate`, `exec format error`,
	`No valid id-token, and cannot refresh without refresh-token`, `failed to refresh token`, `invalid_(grant|client)`, `did not contain an id_token`,
	`could not persist new tokens`, `oidc: failed to (query metadata endpoint|decode provider discovery object)`, `ID Token is not a valid JWT`,
)

// pluginError is the failure of an exec plugin.
type pluginError struct{ error }

func (e pluginError) Unwrap() error { return e.error }

// pluginGuard works around two faults of client-go. It runs a credential plugin without a context, so one that
// never exits would block requests for ever. And after a failure it runs the plugin again for each
// request, which can lock the account or open one browser window after another.
type pluginGuard struct {
	next                http.RoundTripper
	plugin, installHint string
	// blocked is closed when the last abandoned request returns. New requests wait
	// for that, so that abandoned goroutines do not pile up behind the plugin.
	blocked atomic.Pointer[chan struct{}]

	mu sync.Mutex
	// failure is set while the plugin is failing, and is returned to all requests until retryAt.
	failure           error
	backoff           wait.Backoff
	failedAt, retryAt time.Time
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (g *pluginGuard) WrappedRoundTripper() http.RoundTripper { return g.next }

// RoundTrip implements [http.RoundTripper].
func (g *pluginGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	g.mu.Lock()
	failure, retryAt := g.failure, g.retryAt
	g.mu.Unlock()
	if began.Before(retryAt) {
		return nil, failure
	}
	response, err := g.roundTripWithContext(request)
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "getting credentials: "): // client-go gives this error no type.
		err = pluginError{g.explain(err)}
		g.record(began, err)
	case err != nil && pluginPhrases.MatchString(err.Error()):
		err = g.explain(err)
	case err != nil:
	case response.StatusCode != http.StatusUnauthorized:
		g.record(began, nil)
	case failure == nil && strings.Contains(request.URL.Path, "/apis/"):
		// An aggregated API that does not trust the API server answers 401, whatever the token.
	default:
		// client-go has already run the plugin again.
		g.record(began, apierrors.NewUnauthorized("Unauthorized"))
	}
	return response, err
}

func (g *pluginGuard) explain(err error) error {
	var hint string
	if g.installHint != "" && strings.Contains(err.Error(), " not found") {
		hint = "\n" + g.installHint
	}
	return safeerr.Errorf("credential plugin %q: %w%s", g.plugin, safeerr.Keep(err, pluginPhrases), hint)
}

// record notes the outcome of a request. Requests that were in flight together count as one.
func (g *pluginGuard) record(began time.Time, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case began.Before(g.failedAt):
		return
	case failure == nil:
	case g.failure == nil:
		// A first failure may only be an expired token.
		g.failedAt, g.backoff = time.Now(), pluginBackoff
	default:
		g.failedAt = time.Now()
		g.retryAt = g.failedAt.Add(g.backoff.Step())
	}
	g.failure = failure
}

func (g *pluginGuard) roundTripWithContext(request *http.Request) (*http.Response, error) {
	cancelled := request.Context().Done()
	if blocked := g.blocked.Load(); blocked != nil {
		select {
		case <-*blocked:
		case <-cancelled:
			return nil, g.blockedError()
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
	case <-time.After(PluginGrace):
		// A late response needs no closing: the transport drops it with its context.
		g.blocked.Store(&done)
		return nil, g.blockedError()
	}
}

func (g *pluginGuard) blockedError() error {
	return safeerr.Errorf("the credential plugin %q has not finished", g.plugin)
}
