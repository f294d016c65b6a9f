package view

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// A static pod has two UIDs. The API server gives its mirror one, and the kubelet
// reports Events under its own, which the mirror has as an annotation.

// mayNameStaticPod reports whether a reference's UID could be the kubelet's.
func mayNameStaticPod(ref kinds.Ref) bool {
	return ref.Relation == kinds.Concerns && ref.Kind == kinds.Pod.GroupKind && ref.UID != ""
}

// mirrors reports whether o, which has the kind and key that ref names, is the mirror of the static pod that it means.
func (o Object) mirrors(ref kinds.Ref) bool {
	return mayNameStaticPod(ref) && o.Decode().GetAnnotations()[corev1.MirrorPodAnnotationKey] == ref.UID
}

// targetUID returns the UID that the target has in the API server, or is empty if the reference states none.
func (r Reference) targetUID() string {
	if !mayNameStaticPod(r.Ref) {
		return r.UID
	}
	pod, _ := r.From.Cluster.get(kinds.Pod, r.Key, "")
	if pod != nil && leadsTo(r.Ref, *pod) {
		return pod.UID
	}
	return r.UID
}
