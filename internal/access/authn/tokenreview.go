package authn

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// tokenReviewer verifies tokens with the auth cluster, the only one that may see them.
type tokenReviewer struct {
	authorizer *access.Authorizer
	audiences  []string
}

func (r tokenReviewer) verify(ctx context.Context, token secret.Value) (access.Identity, error) {
	status, err := r.review(ctx, token, r.audiences)
	if err != nil {
		return access.Identity{}, err
	}
	if !status.Authenticated || status.User.Username == "" || status.User.Username == "system:anonymous" {
		return access.Identity{}, unauthenticated("the token is not valid, has expired, or is meant for another audience")
	}
	if len(r.audiences) > 0 {
		if err := r.checkAudiences(ctx, token, status.Audiences); err != nil {
			return access.Identity{}, err
		}
	}
	id := access.Identity{User: status.User.Username, UID: status.User.UID, Groups: status.User.Groups, Extra: map[string][]string{}}
	for name, values := range status.User.Extra {
		id.Extra[name] = values
	}
	return id, nil
}

// checkAudiences rejects a token that is not meant for the gateway, or that is also
// valid at the API server, unless the operator has listed that server's audience.
func (r tokenReviewer) checkAudiences(ctx context.Context, token secret.Value, confirmed []string) error {
	// An authenticator that does not know of audiences accepts the token all the same.
	if !intersect(confirmed, r.audiences) {
		return unauthenticated("the token is meant for another audience")
	}
	stated := unverifiedClaims(token).Audience
	if len(stated) > 0 && !slices.ContainsFunc(stated, func(audience string) bool { return !slices.Contains(r.audiences, audience) }) {
		return nil
	}
	// A review without audiences is for the API server's own.
	status, err := r.review(ctx, token, nil)
	if err == nil && status.Authenticated && !intersect(status.Audiences, r.audiences) {
		return unauthenticated("the token also works at the API server: send one whose only audience is %q", r.audiences[0])
	}
	return err
}

// review makes one TokenReview. An error means that the token could not be checked, and is safe to log.
func (r tokenReviewer) review(ctx context.Context, token secret.Value, audiences []string) (*authenticationv1.TokenReviewStatus, error) {
	review, err := r.authorizer.SendTokenReview(ctx, authenticationv1.TokenReviewSpec{Token: token.Reveal(), Audiences: audiences})
	cluster := r.authorizer.Options().AuthCluster
	switch response, responded := errors.AsType[*apierrors.StatusError](err); {
	case responded:
		return nil, safeerr.Errorf("auth cluster %q: the TokenReview failed with status %d: %w", cluster, response.ErrStatus.Code, knownCauses(err.Error()))
	case err != nil:
		return nil, safeerr.Errorf("auth cluster %q: %w", cluster, err)
	case !review.Status.Authenticated && !isRejection(review.Status.Error):
		return nil, safeerr.Errorf("auth cluster %q: an authenticator failed: %w", cluster, knownCauses(review.Status.Error))
	}
	return &review.Status, nil
}

// failurePhrases are the usual causes of a failed TokenReview, besides those that [safeerr] knows.
var failurePhrases = safeerr.Phrases(outage.String(), `tokenreviews\.authentication\.k8s\.io is forbidden`, `^Unauthorized$`,
	`certificate has expired`, `request timed out`, `rejected our request`, `unable to handle the request`, `[Tt]oo many requests`)

// knownCauses keeps only the fixed phrases in a server's message. A webhook or a proxy may echo any part of the token in the rest.
func knownCauses(message string) error { return safeerr.Keep(errors.New(message), failurePhrases) }

// The API defines a TokenReview's status.error as "the token couldn't be checked".
// But the API server's own authenticators also put their reason for rejecting
// a token there, and those must not give a revoked token the grace period.
var (
	// rejection matches the reasons given for service account and OIDC tokens, and those usual among webhooks.
	rejection = regexp.MustCompile(`(?i)\binvalid|not valid|not be validated|expired|revoked|deleted|not found|does not match|` +
		`audience|malformed|illegal base64|go-jose|no keys found|\boidc: |` +
		// Some webhooks refuse with an HTTP status. These are client-go's words for 401, and for 403, which EKS uses.
		`asked for the client to provide credentials|^unknown$|\bforbidden\b|\bunauthorized\b|\bdenied$`)
	// outage matches failures whose text may also have one of those words.
	outage = regexp.MustCompile(`fetching keys|not initialized|could not expand distributed claims|x509: |dial tcp|an error on the server`)
)

// isRejection reports whether the status.error of a token that was not accepted says that it is bad.
// It lists the errors of all authenticators, and one's rejection stands even if another has failed.
func isRejection(message string) bool {
	failed := false
	for reason := range strings.SplitSeq(message, ", ") {
		reason = strings.Trim(reason, "[] \n")
		switch {
		case reason == "", reason == "invalid bearer token":
			// This is all that is said of a token that no authenticator knows, and it heads any list of reasons.
		case rejection.MatchString(reason) && !outage.MatchString(reason):
			return true
		default:
			failed = true
		}
	}
	return !failed
}
