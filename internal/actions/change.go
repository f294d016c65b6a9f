package actions

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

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
		return nil, Problem{"spec.paused", "the Deployment is paused: resume it first", CodeConflict}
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

// SetImage changes the image of a container or an init container. The name
// may be empty where there is one container.
func (w *Writer) SetImage(ctx context.Context, id, name, image string, dryRun bool) (*Result, error) {
	return w.writeByID(ctx, "workloadSetImage", id, dryRun, func(ctx context.Context, h *handle) error {
		// A pod template may hold such an image, and its pods are then refused.
		if image == "" || strings.TrimSpace(image) != image {
			return invalid("image", "an image may not be empty, or start or end with a space")
		}
		o, err := h.read(ctx)
		if err != nil {
			return err
		}
		found, err := findContainer(o, name)
		if err != nil {
			return err
		}
		// Custom kinds take no strategic patch. The test fails if the list has changed meanwhile.
		return h.patch(ctx, types.JSONPatchType, []fields{
			{"op": "test", "path": found.pointer + "/name", "value": found.name},
			{"op": "add", "path": found.pointer + "/image", "value": image},
		})
	})
}

// podSpecPaths are where most workloads, a CronJob and a pod hold their containers.
var podSpecPaths = []string{"spec/template/spec", "spec/jobTemplate/spec/template/spec", "spec"}

// slot is a container's name, and the JSON Pointer to it.
type slot struct{ name, pointer string }

func slotsOf(o *unstructured.Unstructured, list string) (slots []slot) {
	for _, spec := range podSpecPaths {
		containers, _, _ := unstructured.NestedSlice(o.Object, append(strings.Split(spec, "/"), list)...)
		for i, c := range containers {
			content, _ := c.(fields)
			if name, ok := content["name"].(string); ok {
				slots = append(slots, slot{name, fmt.Sprintf("/%s/%s/%d", spec, list, i)})
			}
		}
	}
	return slots
}

func findContainer(o *unstructured.Unstructured, name string) (slot, error) {
	main := slotsOf(o, "containers")
	if name == "" && len(main) == 1 {
		return main[0], nil
	}
	var names []string
	for _, s := range slices.Concat(main, slotsOf(o, "initContainers")) {
		if names = append(names, s.name); s.name == name {
			return s, nil
		}
	}
	switch {
	case len(names) == 0:
		return slot{}, invalid("id", "this %s has no containers", o.GetKind())
	case name == "":
		return slot{}, invalid("container", "say which container: %s", strings.Join(names, ", "))
	}
	return slot{}, invalid("container", "there is no container %.100q; there are: %s", name, strings.Join(names, ", "))
}

// DeleteOptions say how to delete an object.
type DeleteOptions struct {
	Propagation metav1.DeletionPropagation
	// GracePeriodSeconds defaults to the object's own.
	GracePeriodSeconds *int
	// UID, if set, must be the object's.
	UID    *string
	DryRun bool
}

// Delete removes an object, or starts to if it has finalizers or a grace period.
func (w *Writer) Delete(ctx context.Context, id string, opts DeleteOptions) (*Result, error) {
	return w.writeByID(ctx, "resourceDelete", id, opts.DryRun, func(ctx context.Context, h *handle) error {
		body := metav1.DeleteOptions{
			TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
			PropagationPolicy: &opts.Propagation,
			Preconditions:     &metav1.Preconditions{UID: (*types.UID)(opts.UID)},
		}
		if seconds := opts.GracePeriodSeconds; seconds != nil && *seconds < 0 {
			return invalid("gracePeriodSeconds", "the grace period may not be negative")
		} else if seconds != nil {
			body.GracePeriodSeconds = new(int64(*seconds))
		}
		h.before = w.cachedVersion(h.Ref)
		// Given a body, the API server ignores the dryRun in the URL.
		if h.deletes = true; h.DryRun {
			body.DryRun = []string{metav1.DryRunAll}
		}
		return h.write(ctx, http.MethodDelete, runtime.ContentTypeJSON, body, nil)
	})
}
