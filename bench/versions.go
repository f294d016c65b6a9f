package main

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// versions holds the resourceVersion of each of a cluster's pods.
type versions map[podKey]string

// matchVersions waits until the gateway has the source's pods, each at its version, and no other. It returns both counts.
func (r *testbed) matchVersions(ctx context.Context) (ours, theirs int64, err error) {
	var held, listed atomic.Int64
	err = each(ctx, len(r.src.remotes), func(ctx context.Context, i int) error {
		c, want := r.src.remotes[i], versions{}
		err := c.list(ctx, kinds.Pod, "", "", func(pod *metav1.ObjectMeta) {
			want[podKey{c.name, pod.Namespace, pod.Name}] = pod.ResourceVersion
		})
		if err != nil {
			return err
		}
		listed.Add(int64(len(want)))
		return await(ctx, func() error {
			got, err := r.versions(ctx, c.name)
			if err != nil {
				return err
			}
			if !maps.Equal(got, want) {
				return fmt.Errorf("in %s, the gateway's %d pods are not the source's %d", c.name, len(got), len(want))
			}
			held.Add(int64(len(got)))
			return nil
		})
	})
	return held.Load(), listed.Load(), err
}

func (r *testbed) versions(ctx context.Context, cluster string) (versions, error) {
	all := versions{}
	for after := "null"; ; {
		var data struct {
			Pods struct {
				Items    []struct{ NamespaceName, Name, ResourceVersion string }
				PageInfo struct {
					HasNextPage bool
					EndCursor   string
				}
			}
		}
		query := fmt.Sprintf(`{ pods(filter: {clusters: [%q]}, first: 5000, after: %s) {
			items { namespaceName name resourceVersion } pageInfo { hasNextPage endCursor } } }`, cluster, after)
		if err := r.query(ctx, query, &data); err != nil {
			return nil, err
		}
		for _, pod := range data.Pods.Items {
			all[podKey{cluster, pod.NamespaceName, pod.Name}] = pod.ResourceVersion
		}
		if !data.Pods.PageInfo.HasNextPage {
			return all, nil
		}
		after = fmt.Sprintf("%q", data.Pods.PageInfo.EndCursor)
	}
}
