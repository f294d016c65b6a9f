package access

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
)

// reviewToken asks the one cluster that may see callers' tokens.
func (g *Gate) reviewToken(ctx context.Context, token string) (Identity, error) {
	config, transport, err := g.client(g.store.Snapshot().Cluster(g.opts.AuthCluster))
	if err != nil {
		return Identity{}, err
	}
	client, err := authenticationclient.NewForConfigAndClient(config, transport)
	if err != nil {
		return Identity{}, err
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: g.opts.Audiences}}
	if review, err = client.TokenReviews().Create(ctx, review, metav1.CreateOptions{}); err != nil {
		return Identity{}, err
	}
	status := &review.Status
	if !status.Authenticated || status.User.Username == "" || status.User.Username == "system:anonymous" {
		return Identity{}, unauthenticated("the token is not valid, has expired, or is meant for another audience")
	}
	// An authenticator that does not know of audiences accepts the token all the same.
	if len(g.opts.Audiences) > 0 && !g.opts.meantForUs(status.Audiences) {
		return Identity{}, unauthenticated("the token is meant for another audience")
	}
	id := Identity{User: status.User.Username, UID: status.User.UID, Groups: status.User.Groups, Extra: map[string][]string{}}
	for name, values := range status.User.Extra {
		id.Extra[name] = values
	}
	return id, nil
}
