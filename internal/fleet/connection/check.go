package connection

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

// Permission is a right in one namespace or, without one, across a whole cluster.
type Permission struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
}

// CheckResult is the outcome of [Check].
type CheckResult struct {
	// Reachable means that the cluster answers and accepts the credentials.
	Reachable bool
	Version   string
	// Missing is nil unless the cluster has reviewed every permission.
	Missing []Permission
	// Message says why the cluster is not reachable, or why Missing is nil.
	Message string
}

// Check probes a target over a new connection, and then has it review the needed permissions within timeout.
func Check(ctx context.Context, target Target, needed []Permission, timeout time.Duration) CheckResult {
	conn, err := Open(target)
	if err != nil {
		return CheckResult{Message: safeerr.Text(err)}
	}
	defer conn.CloseSockets()
	version, err := conn.Probe(ctx, ProbeTimeout)
	if err != nil {
		return CheckResult{Message: safeerr.Text(err)}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	missing, err := conn.denied(ctx, needed)
	if err != nil {
		return CheckResult{Reachable: true, Version: version, Message: "the permissions cannot be checked: " + safeerr.Text(err)}
	}
	return CheckResult{Reachable: true, Version: version, Missing: missing}
}

// denied returns the permissions that the connection's credentials lack.
func (c *Conn) denied(ctx context.Context, needed []Permission) ([]Permission, error) {
	client, err := authorizationclient.NewForConfigAndClient(c.Client())
	if err != nil {
		return nil, err
	}
	missing := make([]Permission, len(needed))
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(8)
	for i, p := range needed {
		reviews.Go(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{}
			review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
				Verb: p.Verb, Group: p.Group, Resource: p.Resource, Subresource: p.Subresource, Namespace: p.Namespace,
			}
			review, err := client.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err == nil && !review.Status.Allowed {
				missing[i] = p
			}
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(missing, func(p Permission) bool { return p == Permission{} }), nil
}
