package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// ImagePrefix starts each [ImageTerm].
	ImagePrefix = "i:"
	// CustomControllerPrefix, followed by a kind as GroupKind.String writes it,
	// finds the pods and ReplicaSets whose controller is of that kind, which is
	// not built in. It is how custom workloads are discovered.
	CustomControllerPrefix = "k:"
	// Controlled finds the workloads that another workload controls.
	Controlled = "w:"
)

// ImageTerm finds the pods and workloads that have a container with this image.
func ImageTerm(image string) string { return ImagePrefix + image }

// terms returns the terms that follow from the kind's rules.
func (k *Kind) terms(o Object, r *cache.Record) []string {
	var terms []string
	if spec := k.podSpec(o); spec != nil {
		for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
			if c.Image != "" {
				terms = append(terms, ImageTerm(c.Image))
			}
		}
	}
	if controller := r.Controller(); controller != nil {
		terms = append(terms, k.controllerTerms(controller.GroupKind())...)
	}
	return terms
}

func (k *Kind) controllerTerms(controller cache.Kind) []string {
	switch known := Lookup(controller); {
	case known == nil && k.GroupKind == Pod.GroupKind:
		return []string{CustomControllerPrefix + controller.String()}
	case known == nil && k.GroupKind == ReplicaSet.GroupKind:
		return []string{CustomControllerPrefix + controller.String(), Controlled}
	case known != nil && known.Workload && (k.Workload || k.Version == ""):
		// Any custom kind may turn out to be a workload.
		return []string{Controlled}
	}
	return nil
}

// podSpec returns the spec of a pod or of a workload's template, or nil.
func (k *Kind) podSpec(o Object) *corev1.PodSpec {
	if pod, ok := o.(*corev1.Pod); ok {
		return &pod.Spec
	}
	if template := k.PodTemplate(o); template != nil {
		return &template.Spec
	}
	return nil
}
