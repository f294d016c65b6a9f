package access

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
)

// reviewToken asks the one cluster that may see callers' tokens.
func (g *Gate) reviewToken(ctx context.Context, token string) (Identity, error) {
	status, err := g.submitToken(ctx, token, g.opts.Audiences)
	if err != nil {
		return Identity{}, err
	}
	if !status.Authenticated || status.User.Username == "" || status.User.Username == "system:anonymous" {
		return Identity{}, unauthenticated("the token is not valid, has expired, or is meant for another audience")
	}
	if len(g.opts.Audiences) > 0 {
		if err := g.checkAudiences(ctx, token, status.Audiences); err != nil {
			return Identity{}, err
		}
	}
	id := Identity{User: status.User.Username, UID: status.User.UID, Groups: status.User.Groups, Extra: map[string][]string{}}
	for name, values := range status.User.Extra {
		id.Extra[name] = values
	}
	return id, nil
}

// checkAudiences refuses a token that is not meant for the gateway, or that is
// good at the API server too, unless the operator has named that one's audience.
func (g *Gate) checkAudiences(ctx context.Context, token string, confirmed []string) error {
	// An authenticator that does not know of audiences accepts the token all the same.
	if !g.opts.meantForUs(confirmed) {
		return unauthenticated("the token is meant for another audience")
	}
	stated := statedClaims(token).Audience
	if len(stated) > 0 && !slices.ContainsFunc(stated, func(audience string) bool { return !slices.Contains(g.opts.Audiences, audience) }) {
		return nil
	}
	// A review without audiences is for the API server's own.
	status, err := g.submitToken(ctx, token, nil)
	if err == nil && status.Authenticated && !g.opts.meantForUs(status.Audiences) {
		return unauthenticated("the token also works at the API server: send one whose only audience is %q", g.opts.Audiences[0])
	}
	return err
}

// submitToken makes one TokenReview. An error means that the token could not be checked.
func (g *Gate) submitToken(ctx context.Context, token string, audiences []string) (*authenticationv1.TokenReviewStatus, error) {
	cluster := g.store.Snapshot().Cluster(g.opts.AuthCluster)
	if cluster == nil {
		return nil, errors.New("the auth cluster is no longer in the fleet")
	}
	config, transport, err := g.clusters.Client(cluster.Name)
	if err != nil {
		return nil, err
	}
	client, err := authenticationclient.NewForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}
	review, err = client.TokenReviews().Create(ctx, review, metav1.CreateOptions{})
	g.courtOf(cluster).noteOutcome(err)
	if err != nil {
		return nil, err
	}
	if status := review.Status; !status.Authenticated && !isRefusal(status.Error) {
		return nil, fmt.Errorf("cluster %q: an authenticator failed: %.500s", cluster.Name, strings.ReplaceAll(status.Error, token, "TOKEN"))
	}
	return &review.Status, nil
}

// authClusterDown reports whether a token's review is not worth waiting for.
func (g *Gate) authClusterDown() bool {
	cluster := g.store.Snapshot().Cluster(g.opts.AuthCluster)
	return cluster != nil && g.courtOf(cluster).down(cluster)
}

// The API defines a TokenReview's status.error as "the token couldn't be checked".
// But the API server's own authenticators also put their reason for refusing
// a token there, and those must not earn a revoked token the grace period.
var (
	// refusal matches the reasons given for service account and OIDC tokens, and those usual among webhooks.
	refusal = regexp.MustCompile(`(?i)\binvalid|not valid|not be validated|expired|revoked|deleted|not found|does not match|` +
		`audience|malformed|illegal base64|go-jose|no keys found|\boidc: |` +
		// Some webhooks refuse with an HTTP status. These are client-go's words for 401, and for 403, which EKS uses.
		`asked for the client to provide credentials|^unknown$|\bforbidden\b|\bunauthorized\b|\bdenied$`)
	// outage matches failures whose text may also have one of those words.
	outage = regexp.MustCompile(`fetching keys|not initialized|could not expand distributed claims|x509: |dial tcp|an error on the server`)
)

// isRefusal reports whether the status.error of a token that was not accepted says that it is bad.
// It lists the errors of all authenticators, and one's refusal stands even if another has failed.
func isRefusal(message string) bool {
	failed := false
	for reason := range strings.SplitSeq(message, ", ") {
		switch reason = strings.Trim(reason, "[] \n"); {
		case reason == "", reason == "invalid bearer token":
			// This is all that is said of a token that no authenticator knows, and it heads any list of reasons.
		case refusal.MatchString(reason) && !outage.MatchString(reason):
			return true
		default:
			failed = true
		}
	}
	return !failed
}
