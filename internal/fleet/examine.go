package fleet

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// examineTimeout leaves room for a hundred reviews over a slow link.
const examineTimeout = 30 * time.Second

// Examination is a [Trial] of a cluster's metrics API too.
type Examination struct {
	Trial
	// Metrics is nil if the cluster has not said whether it serves usage. MetricsMessage says why it is not true.
	Metrics        *bool
	MetricsMessage string
}

// Examine is Try for the given permissions.
func (f *Fleet) Examine(ctx context.Context, name string, needed []Permission) Examination {
	c := f.cluster(name)
	if c == nil {
		return Examination{Trial: Trial{Message: "it is no longer in the fleet"}}
	}
	var e Examination
	e.Trial = *f.tryWith(ctx, c.source.Load(), examineTimeout, func(ctx context.Context, conn *connection) ([]Permission, error) {
		e.Metrics, e.MetricsMessage = conn.servesMetrics(ctx)
		return conn.lacks(ctx, needed)
	})
	return e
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
