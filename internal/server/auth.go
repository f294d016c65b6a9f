package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

// Gate says who is calling. [access.Gate] is one, and describes the methods.
type Gate interface {
	Mode() access.Mode
	Authenticate(ctx context.Context, token string) (*access.Caller, error)
	Hold(ctx context.Context, token string, caller *access.Caller) (context.Context, context.CancelFunc)
}

// noGate takes everyone for the local caller.
type noGate struct{}

func (noGate) Mode() access.Mode { return access.ModeNone }

func (noGate) Authenticate(context.Context, string) (*access.Caller, error) {
	return access.Everything.Caller(), nil
}

func (noGate) Hold(ctx context.Context, _ string, _ *access.Caller) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

// bearerToken returns the token in an Authorization value, or nothing under any other scheme.
func bearerToken(authorization string) string {
	scheme, token, _ := strings.Cut(strings.TrimSpace(authorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// initAuthorization returns the Authorization value of a connection_init
// payload. Clients differ in its letter case, and some nest it under "headers".
func initAuthorization(payload map[string]any) string {
	var nested string
	for key, value := range payload {
		if text, ok := value.(string); ok && strings.EqualFold(key, "Authorization") {
			return text
		}
		if headers, ok := value.(map[string]any); ok && strings.EqualFold(key, "headers") {
			nested = initAuthorization(headers)
		}
	}
	return nested
}

// authenticate returns the bearer of the token that came with r.
func (s *Server) authenticate(ctx context.Context, r *http.Request, token string) (*access.Caller, *refusal) {
	// A missing token costs nothing to refuse.
	counts := token != "" && s.gate.Mode() != access.ModeNone
	if counts && s.failures.blocks(r.RemoteAddr, token) {
		return nil, refusef(http.StatusTooManyRequests, "your address is over the limit of %d bad tokens a second", s.limits.AuthFailures)
	}
	caller, err := s.gate.Authenticate(ctx, token)
	if err == nil {
		if counts {
			s.failures.accepted(token)
		}
		return caller, nil
	}
	why := tokenRefusal(err)
	if counts && why.status == http.StatusUnauthorized {
		s.failures.refused(r.RemoteAddr, token)
	}
	return nil, why
}

// tokenRefusal tells a bad token from one that could not be checked.
func tokenRefusal(err error) *refusal {
	if code.Of(err) == code.Unauthenticated {
		return refusef(http.StatusUnauthorized, "%v", err)
	}
	return refusef(http.StatusServiceUnavailable, "%v", err)
}
