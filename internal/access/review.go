package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
)

// reviewTimeout is the longest that a caller waits for one review.
const reviewTimeout = 3 * time.Second

// client returns the way to a cluster, unless that is known not to answer: no
// query should wait for a dead one.
func (g *Gate) client(cluster *cache.Cluster) (*rest.Config, *http.Client, error) {
	if cluster == nil {
		return nil, nil, errors.New("the cluster is no longer in the fleet")
	}
	if cluster.State == cache.Stale || cluster.State == cache.Unreachable {
		return nil, nil, fmt.Errorf("cluster %q: %s", cluster.Name, cluster.Message)
	}
	return g.clusters.Client(cluster.Name)
}

// review asks a cluster for its verdict.
func (g *Gate) review(ctx context.Context, cluster *cache.Cluster, caller *Caller, what asked) (bool, error) {
	config, transport, err := g.client(cluster)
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
		return own.Status.Allowed, nil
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
	return review.Status.Allowed, nil
}
