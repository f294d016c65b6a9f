package actions

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// ownAnnotations describe a Deployment and not one of its revisions, so an undo leaves them alone.
var ownAnnotations = []string{
	revisionAnnotation,
	"deployment.kubernetes.io/revision-history",
	"deployment.kubernetes.io/desired-replicas",
	"deployment.kubernetes.io/max-replicas",
	corev1.LastAppliedConfigAnnotation,
	appsv1.DeprecatedRollbackTo,
	kinds.CreatorAnnotation,
}

// revision is a ReplicaSet or a ControllerRevision. Templates stay untyped, so
// that an undo keeps fields that are newer than the gateway.
type revision struct {
	metav1.ObjectMeta `json:"metadata"`
	Number            int64 `json:"revision"`
	// Data is a ControllerRevision's patch, which restores its template.
	Data json.RawMessage `json:"data"`
	Spec struct {
		Template fields `json:"template"`
	} `json:"spec"`
}

// Undo restores a revision of a workload's template, as `kubectl rollout undo`
// does. Zero stands for the one before the latest.
func (w *Writer) Undo(ctx context.Context, id string, number int64, dryRun bool) (*Result, error) {
	return w.writeByID(ctx, "workloadUndo", id, dryRun, func(ctx context.Context, h *handle) error {
		o, err := h.readUnpaused(ctx)
		if err != nil {
			return err
		}
		history, err := h.history(ctx, o)
		if err != nil {
			return err
		}
		to, err := pickRevision(history, number)
		if err != nil {
			return err
		}
		if h.Ref.Kind == kinds.Deployment.GroupKind {
			err = h.restoreReplicaSet(ctx, o, to)
		} else {
			err = h.patch(ctx, types.StrategicMergePatchType, to.Data)
		}
		if err == nil && h.answer.GetGeneration() == o.GetGeneration() {
			h.warn("nothing changed: the template is already that of revision %d", to.Number)
		}
		return err
	}, rollingKinds...)
}

// history returns the revisions that a workload controls, oldest first.
func (h *handle) history(ctx context.Context, o *unstructured.Unstructured) ([]revision, error) {
	var workload struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &workload) != nil {
		return nil, errOddAnswer
	}
	selector, err := metav1.LabelSelectorAsSelector(workload.Spec.Selector)
	if err != nil {
		return nil, errOddAnswer
	}
	holder := kinds.ControllerRevision
	if h.Ref.Kind == kinds.Deployment.GroupKind {
		holder = kinds.ReplicaSet
	}
	var list struct {
		Items []revision `json:"items"`
	}
	_, err = h.send(ctx, http.MethodGet, &list, func(request *rest.Request) {
		h.collection(request, holder.Resource).Param("labelSelector", selector.String())
	})
	history := slices.DeleteFunc(list.Items, func(r revision) bool { return !metav1.IsControlledBy(&r, o) })
	if holder == kinds.ReplicaSet {
		for i := range history {
			// One that its controller has not numbered yet counts as zero.
			history[i].Number, _ = strconv.ParseInt(history[i].Annotations[revisionAnnotation], 10, 64)
		}
	}
	slices.SortStableFunc(history, func(a, b revision) int { return cmp.Compare(a.Number, b.Number) })
	return history, err
}

func pickRevision(history []revision, number int64) (revision, error) {
	if number == 0 {
		if len(history) < 2 {
			return revision{}, Problem{"toRevision", "there is no earlier revision to go back to", code.NotFound}
		}
		return history[len(history)-2], nil
	}
	kept := make([]int64, len(history))
	for i, r := range history {
		if kept[i] = r.Number; r.Number == number {
			return r, nil
		}
	}
	return revision{}, Problem{"toRevision", fmt.Sprintf("there is no revision %d; those kept are %v", number, kept), code.NotFound}
}

// restoreReplicaSet gives a Deployment the template and the annotations that it had at a revision.
func (h *handle) restoreReplicaSet(ctx context.Context, o *unstructured.Unstructured, to revision) error {
	unstructured.RemoveNestedField(to.Spec.Template, "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
	// A patch that changes nothing still has the server judge the caller's rights.
	patch := []fields{{"op": "test", "path": "/metadata/uid", "value": o.GetUID()}}
	if current, _, _ := unstructured.NestedMap(o.Object, "spec", "template"); !reflect.DeepEqual(current, to.Spec.Template) {
		annotations := map[string]string{}
		maps.Copy(annotations, to.Annotations)
		for _, key := range ownAnnotations {
			delete(annotations, key)
			if value, ok := o.GetAnnotations()[key]; ok {
				annotations[key] = value
			}
		}
		patch = append(patch,
			fields{"op": "add", "path": "/spec/template", "value": to.Spec.Template},
			fields{"op": "add", "path": "/metadata/annotations", "value": annotations})
	}
	return h.patch(ctx, types.JSONPatchType, patch)
}
