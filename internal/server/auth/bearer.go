// Package auth decides who may talk to the server. [Bearer] turns a request's token into a caller, [Origins] keeps out
// the pages of other sites, and [SameUser] keeps out the machine's other accounts when there are no tokens.
// What a caller may then see is decided in package access.
package auth

import (
	"context"
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// Authenticator verifies tokens. Package authn has one, and describes the methods.
type Authenticator interface {
	Mode() access.Mode
	Authenticate(ctx context.Context, token secret.Value) (*access.Caller, error)
	WatchToken(ctx context.Context, token secret.Value, caller *access.Caller) (context.Context, context.CancelFunc)
}

// Enabled reports whether callers need a token. The Authenticator may be nil.
func Enabled(a Authenticator) bool { return a != nil && a.Mode() != access.ModeNone }

// Bearer authenticates requests by their bearer tokens, and limits the invalid tokens
// that one address may try. It is safe for concurrent use.
type Bearer struct {
	// authenticator is nil if everyone is the local caller.
	authenticator Authenticator
	failures      *failureLimiter
}

// NewBearer returns a Bearer. With a nil Authenticator, everyone is the local caller.
func NewBearer(a Authenticator, failuresPerSecond int) *Bearer {
	return &Bearer{authenticator: a, failures: newFailureLimiter(failuresPerSecond)}
}

type tokenKey struct{}

// Authenticate returns a context that carries the caller, for [access.FromContext], given an Authorization value.
// An error has the code UNAUTHENTICATED, LIMIT_EXCEEDED or, if the token could not be checked, UNAVAILABLE.
func (b *Bearer) Authenticate(ctx context.Context, remoteAddr, authorization string) (context.Context, error) {
	if b.authenticator == nil {
		return access.NewContext(ctx, access.Everything.Caller()), nil
	}
	token := parseBearer(authorization)
	// A missing token costs nothing to reject, so it is not limited.
	limited := !token.IsZero() && Enabled(b.authenticator)
	if limited && b.failures.blocks(remoteAddr, token) {
		return nil, code.Errorf(code.LimitExceeded, "your address is over the limit of %d bad tokens a second", b.failures.perSecond)
	}
	caller, err := b.authenticator.Authenticate(ctx, token)
	if err != nil {
		if limited && code.Of(err) == code.Unauthenticated {
			b.failures.rejected(remoteAddr, token)
		}
		return nil, tokenError(err)
	}
	if limited {
		b.failures.accepted(token)
		ctx = context.WithValue(ctx, tokenKey{}, token)
	}
	return access.NewContext(ctx, caller), nil
}

// WatchToken takes a context from [Bearer.Authenticate], and returns one for a stream that also ends
// when the token expires or is revoked. [TokenLapse] then says why.
func (b *Bearer) WatchToken(ctx context.Context) (context.Context, context.CancelFunc) {
	if b.authenticator == nil {
		return context.WithCancel(ctx)
	}
	token, _ := ctx.Value(tokenKey{}).(secret.Value)
	return b.authenticator.WatchToken(ctx, token, access.FromContext(ctx))
}

// TokenLapse returns why a context from [Bearer.WatchToken] has ended, as an error like those of [Bearer.Authenticate].
func TokenLapse(watched context.Context) error { return tokenError(context.Cause(watched)) }

// tokenError tells an invalid token from one that could not be checked.
func tokenError(err error) error {
	if code.Of(err) == code.Unauthenticated {
		return err
	}
	return code.Errorf(code.Unavailable, "%v", err)
}

// parseBearer returns the token in an Authorization value, or none under any other scheme.
func parseBearer(authorization string) secret.Value {
	scheme, token, _ := strings.Cut(strings.TrimSpace(authorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return secret.Value{}
	}
	return secret.New(strings.TrimSpace(token))
}
