package resolvers

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/graph/payload"
	"github.com/fleetgraph/fleetgraph/internal/actions/secrets"
	"github.com/fleetgraph/fleetgraph/internal/actions/writes"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
)

// written wraps the result of a write in its payload, with a view that shows the write.
func written(ctx context.Context) func(*writes.Result, error) (*payload.WritePayload, error) {
	return func(result *writes.Result, err error) (*payload.WritePayload, error) {
		return payload.NewWritePayload(view.FromContext(ctx).Fresh(), result), err
	}
}

func (m mutation) ResourcesApply(ctx context.Context, manifest string, clusters []string, clusterSelector, resourceGroup *string, defaultNamespace string, force, dryRun bool) (*payload.ApplyPayload, error) {
	where := filters.Filter{Clusters: clusters, ClusterSelector: clusterSelector}
	if resourceGroup != nil {
		where.ResourceGroups = []string{*resourceGroup}
	}
	applied, errs, err := m.Writer.Apply(ctx, writes.ApplyOptions{
		Manifest: manifest, Clusters: where, DefaultNamespace: defaultNamespace, Force: force, DryRun: dryRun,
	})
	if err != nil {
		return nil, err
	}
	return payload.NewApplyPayload(view.FromContext(ctx).Fresh(), applied, errs), nil
}

func (m mutation) NamespaceCreate(ctx context.Context, cluster, name string, displayName, description *string, labels, quota map[string]string, dryRun bool) (*payload.NamespaceCreatePayload, error) {
	namespaceResult, quotaResult, err := m.Writer.CreateNamespace(ctx, writes.NamespaceOptions{
		Cluster: cluster, Name: name, DisplayName: ptr.Deref(displayName, ""), Description: ptr.Deref(description, ""),
		Labels: labels, Quota: quota, DryRun: dryRun,
	})
	if err != nil {
		return nil, err
	}
	v := view.FromContext(ctx).Fresh()
	return &payload.NamespaceCreatePayload{Namespace: payload.NewWritePayload(v, namespaceResult), Quota: payload.NewWritePayload(v, quotaResult)}, nil
}

func (m mutation) WorkloadScale(ctx context.Context, id string, replicas int, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.Scale(ctx, id, replicas, dryRun))
}

func (m mutation) WorkloadRestart(ctx context.Context, id string, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.Restart(ctx, id, dryRun))
}

func (m mutation) WorkloadSetImage(ctx context.Context, id string, container *string, image string, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.SetImage(ctx, id, ptr.Deref(container, ""), image, dryRun))
}

func (m mutation) WorkloadPause(ctx context.Context, id string, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.SetPaused(ctx, id, true, dryRun))
}

func (m mutation) WorkloadResume(ctx context.Context, id string, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.SetPaused(ctx, id, false, dryRun))
}

func (m mutation) WorkloadUndo(ctx context.Context, id string, toRevision *int64, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.Undo(ctx, id, ptr.Deref(toRevision, 0), dryRun))
}

func (m mutation) ResourceDelete(ctx context.Context, id string, propagation metav1.DeletionPropagation, gracePeriodSeconds *int, uid *string, dryRun bool) (*payload.WritePayload, error) {
	opts := writes.DeleteOptions{Propagation: propagation, GracePeriodSeconds: gracePeriodSeconds, UID: uid, DryRun: dryRun}
	return written(ctx)(m.Writer.Delete(ctx, id, opts))
}

func (m mutation) ClusterNodeCordon(ctx context.Context, id string, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.SetCordoned(ctx, id, true, dryRun))
}

func (m mutation) ClusterNodeUncordon(ctx context.Context, id string, dryRun bool) (*payload.WritePayload, error) {
	return written(ctx)(m.Writer.SetCordoned(ctx, id, false, dryRun))
}

func (m mutation) SecretReveal(ctx context.Context, id, cluster, namespace, name *string, keys []string) (*payload.SecretRevealPayload, error) {
	values, errs, err := m.Secrets.Read(ctx, secrets.Request{
		ID: ptr.Deref(id, ""), Cluster: ptr.Deref(cluster, ""), Namespace: ptr.Deref(namespace, ""), Name: ptr.Deref(name, ""), Keys: keys,
	})
	if err != nil {
		return nil, err
	}
	return payload.NewSecretRevealPayload(values, errs), nil
}
