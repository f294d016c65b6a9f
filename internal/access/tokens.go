package access

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/sync/singleflight"
	"k8s.io/utils/lru"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	// tokenTTL is how long the outcome of checking a token is used again.
	tokenTTL = 10 * time.Second
	// maxTokenSize is in bytes. A token that lists a few hundred groups has about 16,000.
	maxTokenSize = 64 << 10
	maxTokens    = 20_000
)

// verifier says who a token stands for. An error with a code means that
// the token is bad, and any other that it could not be checked.
type verifier func(ctx context.Context, token string) (Identity, error)

// tokens remembers recent outcomes by the token's hash.
type tokens struct {
	gate   *Gate
	verify verifier
	// Refusals are kept apart, so that a flood of bad tokens displaces no good one.
	accepted, refused *lru.Cache
	flights           singleflight.Group
}

type outcome struct {
	caller *Caller
	err    error
	// verified is when the token was last found good, and tried when that was last asked.
	verified, tried time.Time
}

func newTokens(g *Gate, verify verifier) *tokens {
	return &tokens{gate: g, verify: verify, accepted: lru.New(maxTokens), refused: lru.New(maxTokens)}
}

func unauthenticated(format string, args ...any) error {
	return code.Errorf(code.Unauthenticated, format, args...)
}

func (t *tokens) authenticate(ctx context.Context, token string) (*Caller, error) {
	if token == "" {
		return nil, unauthenticated("send a token, as Authorization: Bearer TOKEN")
	}
	if len(token) > maxTokenSize {
		return nil, unauthenticated("the token is longer than %d bytes", maxTokenSize)
	}
	hash := sha256.Sum256([]byte(token))
	key := string(hash[:])
	last := t.last(key)
	if time.Since(last.tried) >= tokenTTL {
		var overdue <-chan time.Time
		if last.caller != nil && time.Since(last.verified) < t.gate.opts.Grace {
			wait := patience
			if t.gate.authClusterDown() {
				wait = 0
			}
			overdue = time.After(wait)
		}
		select {
		case <-overdue:
		case result := <-t.flights.DoChan(key, func() (any, error) { return t.check(context.WithoutCancel(ctx), key, token, last), nil }):
			last = result.Val.(outcome)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if last.err == nil && !last.caller.expires.IsZero() && !time.Now().Before(last.caller.expires) {
		return nil, unauthenticated("the token has expired")
	}
	return last.caller, last.err
}

func (t *tokens) last(key string) outcome {
	known, ok := t.accepted.Get(key)
	if !ok {
		known, _ = t.refused.Get(key)
	}
	last, _ := known.(outcome)
	return last
}

func (t *tokens) check(ctx context.Context, key, token string, last outcome) outcome {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	id, err := t.verify(ctx, token)
	now := time.Now()
	switch {
	case err == nil:
		last = outcome{caller: t.gate.newCaller(id, statedClaims(token).Expiry.Time()), verified: now}
	case code.Of(err) != "":
		last = outcome{err: err, tried: now}
		t.accepted.Remove(key)
		t.refused.Add(key, last)
		return last
	default:
		t.gate.opts.Logger.Warn("a token cannot be checked", "cause", err)
		if last.caller == nil || now.Sub(last.verified) > t.gate.opts.Grace {
			return outcome{err: code.Errorf(code.Unavailable, "the token cannot be checked just now; the gateway's log says why")}
		}
	}
	last.tried = now
	t.accepted.Add(key, last)
	return last
}

var signatureAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512, jose.PS256, jose.PS384, jose.PS512, jose.EdDSA,
}

// statedClaims returns what a token that has been verified says of itself, which is nothing unless it is a JWT.
func statedClaims(token string) jwt.Claims {
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, signatureAlgorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return jwt.Claims{}
	}
	return claims
}

func (o *Options) meantForUs(audiences []string) bool {
	return slices.ContainsFunc(audiences, func(audience string) bool { return slices.Contains(o.Audiences, audience) })
}
