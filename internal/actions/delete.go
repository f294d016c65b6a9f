package actions

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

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
