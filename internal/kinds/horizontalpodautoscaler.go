package kinds

import (
	"cmp"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
)

// HorizontalPodAutoscaler is the built-in kind of the autoscaling group.
var HorizontalPodAutoscaler = builtIn(Kind{
	GroupKind: cache.Kind{Group: autoscalingv2.GroupName, Kind: "HorizontalPodAutoscaler"},
	Version:   "v2", Resource: "horizontalpodautoscalers", Namespaced: true,
	Traits:      Standard,
	RefersToAny: true,
}, Rules[*autoscalingv2.HorizontalPodAutoscaler]{
	Health: autoscalerHealth,
	Refs: func(a *autoscalingv2.HorizontalPodAutoscaler, refs *RefList) {
		target := a.Spec.ScaleTargetRef
		kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind()
		refs.AddRef(Ref{Relation: Scales, Kind: kind, Key: cache.Key{Namespace: a.Namespace, Name: target.Name}})
	},
})

func autoscalerHealth(a *autoscalingv2.HorizontalPodAutoscaler) HealthStatus {
	if len(a.Status.Conditions) == 0 {
		return inProgress("Waiting for the controller's first reading")
	}
	for _, c := range a.Status.Conditions {
		if c.Status != corev1.ConditionFalse || (c.Type != autoscalingv2.AbleToScale && c.Type != autoscalingv2.ScalingActive) {
			continue
		}
		v := degraded(cmp.Or(c.Reason, "Not"+string(c.Type)), c.Message)
		if c.Reason == "ScalingDisabled" {
			v.Health = cache.Suspended
		}
		return v
	}
	return HealthStatus{}
}
