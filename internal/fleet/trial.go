package fleet

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// Permission is a right in one namespace or, without one, across a whole cluster.
type Permission struct{ Verb, Group, Resource, Subresource, Namespace string }

func permission(verb, group, resource string) Permission {
	return Permission{Verb: verb, Group: group, Resource: resource}
}

// Trial is what came of trying a cluster.
type Trial struct {
	// Reachable means that it answers and accepts the credentials.
	Reachable bool
	Version   string
	// Missing is nil unless the cluster has ruled on every permission.
	Missing []Permission
	// Message says why it is not reachable, or why Missing is nil.
	Message string
}

// Try contacts a cluster of the fleet over a new connection. It returns nil if there is none of that name.
// With reviews, the gateway needs the right to review callers' access too.
func (f *Fleet) Try(ctx context.Context, name string, reviews bool) *Trial {
	if c := f.cluster(name); c != nil {
		return f.try(ctx, c.source.Load(), reviews)
	}
	return nil
}

// TryDraft is Try for a cluster that has not been saved.
func (f *Fleet) TryDraft(ctx context.Context, draft *registry.Cluster, reviews bool) *Trial {
	src := registeredSource(f.opts.Registry, draft)
	return f.try(ctx, &src, reviews)
}

func (f *Fleet) try(ctx context.Context, src *source, reviews bool) *Trial {
	return f.tryWith(ctx, src, f.opts.ProbeTimeout, func(ctx context.Context, conn *connection) ([]Permission, error) {
		return conn.lacks(ctx, neededPermissions(reviews))
	})
}

// tryWith has ask find the missing permissions within the timeout, if the cluster answers.
func (f *Fleet) tryWith(ctx context.Context, src *source, timeout time.Duration, ask func(context.Context, *connection) ([]Permission, error)) *Trial {
	conn, err := connect(src)
	if err != nil {
		return &Trial{Message: describe(err)}
	}
	defer conn.hangUp()
	version, err := conn.probe(ctx, f.opts.ProbeTimeout)
	if err != nil {
		return &Trial{Message: describe(err)}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	trial := &Trial{Reachable: true, Version: version}
	if trial.Missing, err = ask(ctx, conn); err != nil {
		trial.Message = "the permissions cannot be checked: " + describe(err)
	}
	return trial
}

// neededPermissions returns what the gateway uses before any query asks for more.
func neededPermissions(reviews bool) (needed []Permission) {
	for _, kind := range kinds.BuiltIn() {
		if kind.Watch == kinds.Always {
			needed = append(needed, permission("list", kind.Group, kind.Resource), permission("watch", kind.Group, kind.Resource))
		}
	}
	for _, kind := range measuredKinds() {
		needed = append(needed, permission("list", metricsv1beta1.GroupName, kind.Resource))
	}
	if !reviews {
		return needed
	}
	for _, resource := range []string{"roles", "rolebindings", "clusterroles", "clusterrolebindings"} {
		needed = append(needed, permission("list", kinds.RoleBinding.Group, resource), permission("watch", kinds.RoleBinding.Group, resource))
	}
	needed = append(needed, permission("list", apiRegistrationGroup, "apiservices"))
	return append(needed, permission("create", authorizationv1.GroupName, "subjectaccessreviews"))
}

// lacks returns the permissions that the cluster denies the connection's credentials.
func (c *connection) lacks(ctx context.Context, needed []Permission) ([]Permission, error) {
	client, err := authorizationclient.NewForConfigAndClient(c.config, c.client)
	if err != nil {
		return nil, err
	}
	missing := make([]Permission, len(needed))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(8)
	for i, p := range needed {
		asking.Go(func() error {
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
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(missing, func(p Permission) bool { return p == Permission{} }), nil
}
