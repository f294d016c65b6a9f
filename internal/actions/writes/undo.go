package writes

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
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
	return w.writeByID(ctx, "workloadUndo", id, dryRun, func(t target) error {
		o, err := t.getUnpaused(ctx)
		if err != nil {
			return err
		}
		history, err := t.history(ctx, o)
		if err != nil {
			return err
		}
		to, err := pickRevision(history, number)
		if err != nil {
			return err
		}
		if kinds.Of(t.Ref.Kind).RevisionsIn == kinds.ReplicaSet {
			err = t.restoreReplicaSet(ctx, o, to)
		} else {
			err = t.patch(ctx, types.StrategicMergePatchType, to.Data)
		}
		if err == nil && t.response.GetGeneration() == o.GetGeneration() {
			t.warn("nothing changed: the template is already that of revision %d", to.Number)
		}
		return err
	}, rollingKinds...)
}

// history returns the revisions that a workload controls, oldest first.
func (t target) history(ctx context.Context, o *unstructured.Unstructured) ([]revision, error) {
	var workload struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &workload) != nil {
		return nil, remote.ErrMalformedResponse
	}
	selector, err := metav1.LabelSelectorAsSelector(workload.Spec.Selector)
	if err != nil {
		return nil, remote.ErrMalformedResponse
	}
	revisionKind := kinds.Of(t.Ref.Kind).RevisionsIn
	var list struct {
		Items []revision `json:"items"`
	}
	err = t.ListRelated(ctx, revisionKind.Resource, selector, &list)
	history := slices.DeleteFunc(list.Items, func(r revision) bool { return !metav1.IsControlledBy(&r, o) })
	if revisionKind == kinds.ReplicaSet {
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
			return revision{}, code.NewUserError("toRevision", code.NotFound, "there is no earlier revision to go back to")
		}
		return history[len(history)-2], nil
	}
	kept := make([]int64, len(history))
	for i, r := range history {
		kept[i] = r.Number
		if r.Number == number {
			return r, nil
		}
	}
	return revision{}, code.NewUserError("toRevision", code.NotFound, "there is no revision %d; available revisions: %v", number, kept)
}

// restoreReplicaSet gives a Deployment the template and the annotations that it had at a revision.
func (t target) restoreReplicaSet(ctx context.Context, o *unstructured.Unstructured, to revision) error {
	unstructured.RemoveNestedField(to.Spec.Template, "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
	// A patch that changes nothing still makes the server authorize the caller.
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
	return t.patch(ctx, types.JSONPatchType, patch)
}
