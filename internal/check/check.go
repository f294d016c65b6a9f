package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/usage"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

const (
	// Timeout limits each step of a check. It leaves room for a hundred access reviews over a slow link.
	Timeout     = 30 * time.Second
	concurrency = 16
)

// Subject is a cluster to check, and the features that it must support.
type Subject struct {
	Name   string
	Target connection.Target
	Features
}

// Run checks the clusters concurrently.
func Run(ctx context.Context, subjects []Subject) *Report {
	r := &Report{Clusters: make([]Cluster, len(subjects)), Problems: []string{}}
	var checks errgroup.Group
	checks.SetLimit(concurrency)
	for i, subject := range subjects {
		checks.Go(func() error {
			r.Clusters[i] = subject.check(ctx)
			return nil
		})
	}
	_ = checks.Wait() // None fails.
	return r
}

func (s Subject) check(ctx context.Context) Cluster {
	needed := s.needs()
	result := connection.Check(ctx, s.Target, needed.permissions(), Timeout)
	c := Cluster{Name: s.Name, Reachable: result.Reachable, Messages: []string{}}
	if result.Message != "" {
		c.Messages = append(c.Messages, result.Message)
	}
	if result.Version != "" {
		c.Version = &result.Version
	}
	if result.Missing != nil {
		c.Missing = slices.DeleteFunc(needed, func(need Need) bool { return !slices.Contains(result.Missing, need.Permission) })
	}
	if conn, err := connection.Open(s.Target); err == nil && result.Reachable {
		defer conn.CloseSockets()
		ctx, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		c.checkMetrics(ctx, conn)
		c.checkKinds(ctx, conn, s.CustomKinds)
	}
	return c
}

// checkMetrics asks for the group's discovery document, which needs no permission and which only a running metrics server has.
func (c *Cluster) checkMetrics(ctx context.Context, conn *connection.Conn) {
	switch _, err := conn.Get(ctx, "/apis/"+metricsv1beta1.SchemeGroupVersion.String()); {
	case err == nil:
		c.Metrics = new(true)
	case usage.Unavailable(err) != "":
		c.Metrics, c.Messages = new(false), append(c.Messages, usage.Unavailable(err))
	default:
		c.Messages = append(c.Messages, "metrics.k8s.io cannot be checked: "+safeerr.Text(err))
	}
}

// checkKinds uses discovery, because an access review allows any name, even a mistyped one.
func (c *Cluster) checkKinds(ctx context.Context, conn *connection.Conn, resources []schema.GroupResource) {
	const unknown = "the custom kinds cannot be checked: "
	d := &connection.Discovery{}
	if len(resources) > 0 {
		d = conn.Discover(ctx, nil)
	}
	if d.Err != nil {
		c.Messages = append(c.Messages, unknown+safeerr.Text(d.Err))
		return
	}
	served := map[schema.GroupResource]bool{}
	for kind, as := range d.Preferred {
		served[schema.GroupResource{Group: kind.Group, Resource: as.Resource}] = true
	}
	unserved, messages := []string{}, c.Messages
	for _, resource := range resources {
		switch cause, failed := d.FailedGroups[resource.Group]; {
		case served[resource]:
		case failed:
			c.Messages = append(c.Messages, fmt.Sprintf("%s%s: %s", unknown, resource, cause))
			return
		default:
			unserved, messages = append(unserved, resource.String()), append(messages, fmt.Sprintf("the cluster does not serve %q", resource))
		}
	}
	c.Unserved, c.Messages = unserved, messages
}
