package connection

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

const (
	// maxErrorBytes is how much of an error response is read.
	maxErrorBytes = 1 << 20
	// minMasked keeps a password such as "e" from garbling every error.
	minMasked = 6
)

// NewTransport is [rest.TransportFor], except that a request returns soon after its context ends
// even if a credential plugin hangs, and that a plugin that keeps failing is run with a backoff.
func NewTransport(config *rest.Config) (http.RoundTripper, error) {
	own := *config
	if own.BearerTokenFile != "" && own.ExecProvider == nil && own.AuthProvider == nil {
		// By default client-go would keep sending a rejected token for up to a minute.
		own.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(own.BearerTokenFile)))
		own.BearerToken, own.BearerTokenFile = "", ""
	}
	next, err := rest.TransportFor(&own)
	switch {
	case err != nil:
		return nil, safeerr.Errorf("%w", err)
	case own.ExecProvider != nil:
		return &pluginGuard{next: next, plugin: own.ExecProvider.Command, installHint: own.ExecProvider.InstallHint}, nil
	case own.AuthProvider != nil:
		return &pluginGuard{next: next, plugin: own.AuthProvider.Name}, nil
	default:
		return next, nil
	}
}

// credentialMask hides a request's credentials where a server or proxy echoes them in an error response.
type credentialMask struct{ next http.RoundTripper }

func maskCredentials(next http.RoundTripper) http.RoundTripper { return credentialMask{next} }

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (m credentialMask) WrappedRoundTripper() http.RoundTripper { return m.next }

// RoundTrip implements [http.RoundTripper].
func (m credentialMask) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := m.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	_, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	_, password, _ := request.BasicAuth()
	for _, credential := range []string{token, password} {
		if len(credential) >= minMasked {
			// The length must stay the same, or protobuf would not decode.
			body = bytes.ReplaceAll(body, []byte(credential), bytes.Repeat([]byte("*"), len(credential)))
		}
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
