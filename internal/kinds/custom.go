package kinds

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Custom returns the value for a kind that is known only from discovery. Its objects are unstructured,
// and its rules follow the conventions of custom resources.
func Custom(kind cache.Kind) *Kind {
	k := *customKind
	k.GroupKind = kind
	return &k
}

var customKind = New(Kind{Codec: JSON, PodsThrough: ReplicaSet, RevisionsIn: ReplicaSet, RefersTo: podTargets}, Rules[*unstructured.Unstructured]{
	HotFields: customHotFields,
	Health:    customHealth,
	Template:  customTemplate,
})

func customHotFields(u *unstructured.Unstructured, r *cache.Record) {
	r.Status = customPhase(u)
	r.Ready, r.Desired = customReplicas(u)
}

func customPhase(u *unstructured.Unstructured) string {
	phase, _, _ := unstructured.NestedString(u.Object, "status", "phase")
	return phase
}

func customReplicas(u *unstructured.Unstructured) (ready, desired int32) {
	return countAt(u, "status", "readyReplicas"), countAt(u, "spec", "replicas")
}

// countAt returns the count at a path, or [cache.Unknown] if there is none.
func countAt(u *unstructured.Unstructured, path ...string) int32 {
	n, found, err := unstructured.NestedInt64(u.Object, path...)
	if !found || err != nil || n < 0 || n > math.MaxInt32 {
		return cache.Unknown
	}
	return int32(n)
}

// customTemplate returns spec.template if that is a pod template, as it is by convention in workloads.
func customTemplate(u *unstructured.Unstructured) *corev1.PodTemplateSpec {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "template")
	content, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	var template corev1.PodTemplateSpec
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &template) != nil || len(template.Spec.Containers) == 0 {
		return nil
	}
	return &template
}

// Conditions returns a custom object's status.conditions. They have no fixed schema, so a field of the wrong type
// is left empty, and a condition without a type is skipped.
func Conditions(u *unstructured.Unstructured) []metav1.Condition {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
	items, _ := value.([]any)
	conditions := make([]metav1.Condition, 0, len(items))
	for _, item := range items {
		parts, _ := item.(map[string]any)
		text := func(key string) string {
			s, _ := parts[key].(string)
			return s
		}
		c := metav1.Condition{Type: text("type"), Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message")}
		c.ObservedGeneration, _ = parts["observedGeneration"].(int64)
		c.LastTransitionTime.Time, _ = time.Parse(time.RFC3339, text("lastTransitionTime"))
		if c.Type != "" {
			conditions = append(conditions, c)
		}
	}
	return conditions
}
