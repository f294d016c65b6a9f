package access

import (
	"context"
	"errors"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// reviewTimeout is the longest that a caller waits for one review.
const reviewTimeout = 3 * time.Second

// errEvaluation marks a review that was answered, but by an authorizer that failed.
var errEvaluation = errors.New("an authorizer failed")

// away reports whether the cache has lost touch with a cluster. It may answer
// reviews all the same: it is catching up, or only another replica cannot reach it.
func away(cluster *cache.Cluster) bool {
	return cluster.State == cache.Stale || cluster.State == cache.Unreachable
}

// answered reports whether a review's outcome is the API server's own word.
func answered(err error) bool {
	return err == nil || errors.Is(err, errEvaluation) || errors.As(err, new(apierrors.APIStatus))
}

// review asks a cluster for its verdict.
func (g *Gate) review(ctx context.Context, cluster *cache.Cluster, caller *Caller, what asked) (bool, error) {
	config, transport, err := g.clusters.Client(cluster.Name)
	if err != nil {
		return false, err
	}
	client, err := authorizationclient.NewForConfigAndClient(config, transport)
	if err != nil {
		return false, err
	}
	attributes := &authorizationv1.ResourceAttributes{
		Verb: what.Verb, Group: what.Resource.Group, Resource: what.Resource.Resource, Subresource: what.Subresource,
		Namespace: what.scope(), Name: what.Name,
	}

	if caller.Local() {
		own := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes}}
		if own, err = client.SelfSubjectAccessReviews().Create(ctx, own, metav1.CreateOptions{}); err != nil {
			return false, fmt.Errorf("cluster %q: %w", cluster.Name, err)
		}
		return allowedBy(cluster.Name, own.Status)
	}
	id := caller.in(cluster.Name)
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: attributes, User: id.User, UID: id.UID, Groups: id.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}}
	for name, values := range id.Extra {
		review.Spec.Extra[name] = values
	}
	if review, err = client.SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{}); err != nil {
		return false, fmt.Errorf("cluster %q: %w", cluster.Name, err)
	}
	return allowedBy(cluster.Name, review.Status)
}

// allowedBy reads a review's outcome. An authorizer that failed might have allowed what the others did not.
func allowedBy(cluster string, status authorizationv1.SubjectAccessReviewStatus) (bool, error) {
	if !status.Allowed && status.EvaluationError != "" {
		return false, fmt.Errorf("cluster %q: %w: %.500s", cluster, errEvaluation, status.EvaluationError)
	}
	return status.Allowed, nil
}
