package actions

import (
	"context"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const restartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"

// rollingKinds replace their pods when their template changes, and keep its history.
var rollingKinds = []*kinds.Kind{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet}

// Scale sets the replicas of any object that has a scale subresource.
func (w *Writer) Scale(ctx context.Context, id string, replicas int, dryRun bool) (*Result, error) {
	return w.writeByID(ctx, "workloadScale", id, dryRun, func(ctx context.Context, h *handle) error {
		if !h.at.scales {
			return invalid("id", "a %s cannot be scaled: it has no scale subresource", h.Ref.Kind)
		}
		err := h.write(ctx, http.MethodPatch, string(types.MergePatchType), nest(replicas, "spec", "replicas"), func(request *rest.Request) {
			request.SubResource("scale")
		})
		if h.misrouted() && apierrors.IsForbidden(err) {
			// The authorizer was asked about a resource called "scale", which no role could mean.
			return h.unroutable()
		}
		return err
	})
}

// Restart replaces a workload's pods, as `kubectl rollout restart` does.
func (w *Writer) Restart(ctx context.Context, id string, dryRun bool) (*Result, error) {
	return w.writeByID(ctx, "workloadRestart", id, dryRun, func(ctx context.Context, h *handle) error {
		if _, err := h.readUnpaused(ctx); err != nil {
			return err
		}
		now := time.Now().UTC().Format(time.RFC3339)
		return h.patch(ctx, types.MergePatchType, nest(now, "spec", "template", "metadata", "annotations", restartedAtAnnotation))
	}, rollingKinds...)
}

// readUnpaused reads a workload whose rollout is about to be started.
func (h *handle) readUnpaused(ctx context.Context) (*unstructured.Unstructured, error) {
	o, err := h.read(ctx)
	if paused, _, _ := unstructured.NestedBool(o.Object, "spec", "paused"); paused {
		return nil, Problem{"spec.paused", "the Deployment is paused: resume it first", code.Conflict}
	}
	return o, err
}

// SetPaused pauses or resumes a Deployment's rollout.
func (w *Writer) SetPaused(ctx context.Context, id string, paused, dryRun bool) (*Result, error) {
	action := "workloadResume"
	if paused {
		action = "workloadPause"
	}
	return w.writeByID(ctx, action, id, dryRun, setInSpec("paused", paused), kinds.Deployment)
}

// SetCordoned keeps new pods off a node, or lets them on again.
func (w *Writer) SetCordoned(ctx context.Context, id string, cordoned, dryRun bool) (*Result, error) {
	action := "clusterNodeUncordon"
	if cordoned {
		action = "clusterNodeCordon"
	}
	return w.writeByID(ctx, action, id, dryRun, setInSpec("unschedulable", cordoned), kinds.Node)
}

func setInSpec(name string, value bool) change {
	return func(ctx context.Context, h *handle) error {
		return h.patch(ctx, types.MergePatchType, nest(value, "spec", name))
	}
}
