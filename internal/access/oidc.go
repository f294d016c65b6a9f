package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
)

// OIDCOptions says whose tokens [ModeOIDC] accepts, and how to read them.
type OIDCOptions struct {
	// Issuer is an https URL, exactly as the tokens state it.
	Issuer string
	// CAFile, if set, holds the authorities to trust for the issuer in place of the system's.
	CAFile string
	// UserClaim defaults to sub, and GroupsClaim to groups.
	UserClaim, GroupsClaim string
	// RequiredClaims are each KEY=VALUE: a token must have that claim, as exactly that string.
	RequiredClaims []string
}

type oidcVerifier struct {
	opts     *Options
	client   *http.Client
	required map[string]string

	mu sync.Mutex
	// verifier is nil until the issuer has answered, so that it need not be up when the gateway starts.
	verifier *oidc.IDTokenVerifier
}

func newOIDCVerifier(opts *Options) (verifier, error) {
	if issuer, err := url.Parse(opts.OIDC.Issuer); err != nil || issuer.Scheme != "https" || issuer.Host == "" {
		return nil, errors.New("--auth oidc needs --oidc-issuer, an https URL")
	}
	if len(opts.Audiences) == 0 {
		return nil, errors.New("--auth oidc needs --auth-audience, the client ID that tokens are issued to")
	}
	required, err := parseRequiredClaims(opts.OIDC.RequiredClaims)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: opts.OIDC.CAFile}})
	if err != nil {
		return nil, fmt.Errorf("--oidc-ca-file: %w", err)
	}
	paced := &pacedTransport{transport, flowcontrol.NewTokenBucketRateLimiter(1, 10)}
	return (&oidcVerifier{opts: opts, required: required, client: &http.Client{Transport: paced, Timeout: reviewTimeout}}).verify, nil
}

// pacedTransport spares the issuer: every token with an unknown key has its keys fetched again.
type pacedTransport struct {
	next    http.RoundTripper
	limiter flowcontrol.RateLimiter
}

// RoundTrip implements [http.RoundTripper].
func (t *pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.limiter.Wait(request.Context()); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(request)
}

func (v *oidcVerifier) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.verifier == nil {
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, v.client), v.opts.OIDC.Issuer)
		if err != nil {
			return nil, fmt.Errorf("the issuer's discovery: %w", err)
		}
		// The library checks one audience; there may be several.
		v.verifier = provider.Verifier(&oidc.Config{SkipClientIDCheck: true})
	}
	return v.verifier, nil
}

func (v *oidcVerifier) verify(ctx context.Context, raw string) (Identity, error) {
	verifier, err := v.discover(ctx)
	if err != nil {
		return Identity{}, err
	}
	token, err := verifier.Verify(ctx, raw)
	if expired, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		return Identity{}, unauthenticated("the token expired at %s", expired.Expiry.UTC().Format(time.RFC3339))
	}
	switch {
	// The library does not wrap the errors of its requests.
	case err != nil && strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"):
		return Identity{}, err
	case err != nil:
		return Identity{}, unauthenticated("the token is not a valid one of the issuer %s", v.opts.OIDC.Issuer)
	case !v.opts.meantForUs(token.Audience):
		return Identity{}, unauthenticated("the token is meant for another audience")
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return Identity{}, unauthenticated("the token's claims cannot be read")
	}
	return v.identity(claims)
}
