package authn

import (
	"context"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// StringTokens adapts an Authenticator to callers that hold tokens as strings.
type StringTokens struct{ *Authenticator }

// Authenticate forwards to [Authenticator.Authenticate].
func (s StringTokens) Authenticate(ctx context.Context, token string) (*access.Caller, error) {
	return s.Authenticator.Authenticate(ctx, secret.New(token))
}

// Hold forwards to [Authenticator.WatchToken].
func (s StringTokens) Hold(ctx context.Context, token string, caller *access.Caller) (context.Context, context.CancelFunc) {
	return s.WatchToken(ctx, secret.New(token), caller)
}
