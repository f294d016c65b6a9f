package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// examineTimeout leaves room for a hundred reviews over a slow link.
const examineTimeout = 30 * time.Second

// Examination is a [Trial] of a cluster's metrics API and custom kinds too.
type Examination struct {
	Trial
	// Metrics is nil if the cluster has not said whether it serves usage. MetricsMessage says why it is not true.
	Metrics        *bool
	MetricsMessage string
	// Unserved is nil if the cluster has not said which of the custom kinds it lacks. KindsMessage then says why.
	Unserved     []schema.GroupResource
	KindsMessage string
}

// Examine is Try for the given permissions and custom kinds.
func (f *Fleet) Examine(ctx context.Context, name string, needed []Permission, custom []schema.GroupResource) Examination {
	c := f.cluster(name)
	if c == nil {
		return Examination{Trial: Trial{Message: "it is no longer in the fleet"}}
	}
	var e Examination
	e.Trial = *f.tryWith(ctx, c.source.Load(), examineTimeout, func(ctx context.Context, conn *connection) ([]Permission, error) {
		e.Metrics, e.MetricsMessage = conn.servesMetrics(ctx)
		var err error
		if e.Unserved, err = conn.unserved(ctx, custom); err != nil {
			e.KindsMessage = "the custom kinds cannot be checked: " + describe(err)
		}
		return conn.lacks(ctx, needed)
	})
	return e
}

// Discover lists the hub's Secrets once, for a fleet that does not run. It returns why any could not be listed.
func (f *Fleet) Discover(ctx context.Context) (faults []string) {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	for _, s := range f.hub.shelves {
		conn, err := f.hub.connect(nil)
		if err == nil {
			_, err = f.hub.list(ctx, conn, s)
			conn.hangUp()
		}
		if err != nil {
			faults = append(faults, "kubeconfig Secrets cannot be listed, so their clusters were not checked: "+describe(err))
		}
	}
	return faults
}

// DiscoveryPermissions returns what discovery needs of a cluster, which is nothing unless that is the hub.
func (f *Fleet) DiscoveryPermissions(name string) (needed []Permission) {
	if name != f.hub.name {
		return nil
	}
	for _, s := range f.hub.shelves {
		for _, verb := range []string{"list", "watch"} {
			needed = append(needed, Permission{Verb: verb, Resource: "secrets", Namespace: s.namespace})
		}
	}
	return needed
}

// unserved returns those of the resources that the cluster has no way to list. A review allows any name, a mistyped one too.
func (c *connection) unserved(ctx context.Context, resources []schema.GroupResource) ([]schema.GroupResource, error) {
	if len(resources) == 0 {
		return []schema.GroupResource{}, nil
	}
	l := c.discover(ctx)
	if l.err != nil {
		return nil, l.err
	}
	served := map[schema.GroupResource]bool{}
	for kind, as := range l.preferred {
		served[schema.GroupResource{Group: kind.Group, Resource: as.Resource}] = true
	}
	lacking := slices.DeleteFunc(slices.Clone(resources), func(r schema.GroupResource) bool { return served[r] })
	for _, r := range lacking {
		if cause, failed := l.failedGroups[r.Group]; failed {
			return nil, fmt.Errorf("%s: %s", r, cause)
		}
	}
	return lacking, nil
}

// servesMetrics asks for the group's discovery document, which takes no right and which only a running metrics server has.
func (c *connection) servesMetrics(ctx context.Context) (*bool, string) {
	switch _, err := c.get(ctx, "/apis/"+metricsv1beta1.SchemeGroupVersion.String()); {
	case err == nil:
		return new(true), ""
	case apierrors.IsNotFound(err):
		return new(false), noMetricsServer
	case apierrors.IsServiceUnavailable(err):
		return new(false), "metrics.k8s.io is unavailable: " + describe(err)
	default:
		return nil, "metrics.k8s.io cannot be checked: " + describe(err)
	}
}
