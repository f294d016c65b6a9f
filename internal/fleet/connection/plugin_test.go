package connection

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

// refusingTransport answers every request with 401, and counts them.
type refusingTransport struct{ requests int }

func (r *refusingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	r.requests++
	return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
}

func TestOnlyTheAPIServersOwnRefusalPausesAPlugin(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]int{"/apis/metrics.k8s.io/v1beta1/pods": 5, "/version": 2} {
		server := &refusingTransport{}
		guard := &pluginGuard{next: server}
		for range 5 {
			response, err := guard.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
			if err == nil {
				require.NoError(t, response.Body.Close())
			}
		}
		if server.requests != want {
			t.Errorf("%s: %d requests were sent, want %d", path, server.requests, want)
		}
	}
}
