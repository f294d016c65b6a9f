package actions

import (
	"context"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// recordCreator annotates an object that an apply has just created. Only the
// answer to an apply tells that it did; and since the annotation is no part of
// what was applied, no later apply removes it.
func (h *handle) recordCreator(ctx context.Context) {
	name, known := h.creatorName(ctx)
	if !known {
		return
	}
	if h.DryRun {
		// Annotations that the server accepted are a map, or absent.
		_ = unstructured.SetNestedField(h.answer.Object, name, "metadata", "annotations", kinds.CreatorAnnotation)
		return
	}
	warnings := h.Warnings
	// The UID keeps the name off a successor.
	metadata := fields{"uid": h.answer.GetUID(), "annotations": fields{kinds.CreatorAnnotation: name}}
	err := h.patch(ctx, types.MergePatchType, fields{"metadata": metadata})
	if h.Warnings = warnings; err != nil {
		h.warn("the object was created, but recording its creator failed: %s", problemsOf(err, h.Ref)[0].Message)
	}
}

// creatorName returns the caller's name. The local caller has only the one
// that the cluster knows the gateway's credentials by.
func (h *handle) creatorName(ctx context.Context) (name string, known bool) {
	if h.creator == "" {
		var review authenticationv1.SelfSubjectReview
		_, err := h.send(ctx, http.MethodPost, &review, func(request *rest.Request) {
			request.AbsPath(apiPath(authenticationv1.SchemeGroupVersion), "selfsubjectreviews").SetHeader("Content-Type", "application/json").
				Body([]byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`))
		})
		if h.creator = review.Status.UserInfo.Username; err != nil {
			h.warn("the creator was not recorded: the cluster does not say whose the gateway's credentials are")
		}
	}
	return h.creator, h.creator != ""
}
