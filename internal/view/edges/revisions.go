package edges

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/sorted"
	"github.com/fleetgraph/fleetgraph/internal/view/planner"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// Revision is one version of a workload's template.
type Revision struct {
	// Object is the ReplicaSet or ControllerRevision that holds it.
	Object      view.Object
	Number      int64
	Current     bool
	ChangeCause string
	Images      []string
	Pods        scopes.Scope
}

// Revisions returns the versions of a workload's template that are kept,
// newest first. It fails unless all of them are known.
func Revisions(o view.Object) ([]Revision, error) {
	if o.Kind.RevisionsIn == nil {
		return nil, nil
	}
	holders := planner.Unfiltered(o.View(), Controlled(o, o.Kind.RevisionsIn))
	if err := holders.RequireComplete(); err != nil {
		return nil, err
	}
	var revisions []Revision
	for h := range holders.All() {
		revisions = append(revisions, revision(o, h))
	}
	// Rolling back to an old template gives its revision a new, highest number.
	slices.SortStableFunc(revisions, func(a, b Revision) int { return cmp.Compare(b.Number, a.Number) })
	if len(revisions) > 0 {
		revisions[0].Current = true
	}
	return revisions, nil
}

func revision(o, holder view.Object) Revision {
	decoded := holder.Decode()
	annotations := decoded.GetAnnotations()
	r := Revision{Object: holder, ChangeCause: annotations["kubernetes.io/change-cause"]}
	stored, ok := decoded.(*appsv1.ControllerRevision)
	if !ok {
		// A ReplicaSet that its controller has not numbered yet counts as zero.
		r.Number, _ = strconv.ParseInt(cmp.Or(annotations["deployment.kubernetes.io/revision"], annotations["rollout.argoproj.io/revision"]), 10, 64)
		r.Images, r.Pods = holder.Images(), Pods(holder)
		return r
	}

	r.Number = stored.Revision
	// Both controllers store a patch that sets spec.template.
	var patch appsv1.StatefulSet
	if json.Unmarshal(stored.Data.Raw, &patch) == nil {
		for _, c := range slices.Concat(patch.Spec.Template.Spec.InitContainers, patch.Spec.Template.Spec.Containers) {
			r.Images = sorted.Set(append(r.Images, c.Image))
		}
	}
	// A StatefulSet labels its pods with the revision's name, and a DaemonSet with its hash.
	hash := cmp.Or(holder.Get(appsv1.ControllerRevisionHashLabelKey), holder.Name)
	r.Pods = To(holder, "pods", scopes.Part{Kind: kinds.Pod, In: o.ControlledRange(), Where: view.Func(func(pod view.Object) bool {
		return pod.Get(appsv1.ControllerRevisionHashLabelKey) == hash
	})})
	return r
}
