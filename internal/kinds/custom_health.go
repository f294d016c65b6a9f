package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetgraph/fleetgraph/cache"
)

// customHealth starts from kstatus, and adds common conventions for failure that kstatus would report as current.
func customHealth(u *unstructured.Unstructured) HealthStatus {
	if u.GetDeletionTimestamp() != nil {
		return beingDeleted
	}
	if why := customSuspension(u); why != "" {
		return HealthStatus{"Suspended", cache.Suspended, why}
	}
	if c := failedCondition(u); c != nil {
		return HealthStatus{conditionReason(c), cache.Degraded, explainCondition(c)}
	}
	reason := conditionReason(unreadyCondition(u))
	if why := inPhase(u, "Degraded", "Failed", "Error"); why != "" {
		return HealthStatus{cmp.Or(reason, customPhase(u)), cache.Degraded, why}
	}
	switch result, err := kstatus.Compute(withNumericGeneration(u)); {
	case err != nil:
		return HealthStatus{"UnreadableStatus", cache.HealthUnknown, explain("The status cannot be read", err.Error())}
	case result.Status == kstatus.FailedStatus:
		return HealthStatus{cmp.Or(reason, "Failed"), cache.Degraded, cmp.Or(result.Message, "Failed")}
	case result.Status != kstatus.CurrentStatus:
		return HealthStatus{reason, cache.Progressing, cmp.Or(result.Message, customWait(u), "In progress")}
	}
	if why := customWait(u); why != "" {
		return HealthStatus{reason, cache.Progressing, why}
	}
	return HealthStatus{}
}

func customSuspension(u *unstructured.Unstructured) string {
	for _, field := range []string{"suspend", "paused"} {
		if set, _, _ := unstructured.NestedBool(u.Object, "spec", field); set {
			return "spec." + field + " is set"
		}
	}
	return inPhase(u, "Paused", "Suspended")
}

func customWait(u *unstructured.Unstructured) string {
	if ready, desired := customReplicas(u); ready != cache.Unknown && ready < desired {
		return fmt.Sprintf("%d of %d replicas are ready", ready, desired)
	}
	return cmp.Or(explainCondition(unreadyCondition(u)), inPhase(u, "Pending", "Progressing"))
}

// ProblemCondition returns the condition that says a custom object has failed, or else the one that says it is not
// ready, or nil.
func ProblemCondition(u *unstructured.Unstructured) *metav1.Condition {
	return cmp.Or(failedCondition(u), unreadyCondition(u))
}

func failedCondition(u *unstructured.Unstructured) *metav1.Condition {
	return findCondition(u, metav1.ConditionTrue, "Stalled", "Degraded", "Failed")
}

func unreadyCondition(u *unstructured.Unstructured) *metav1.Condition {
	return findCondition(u, metav1.ConditionFalse, "Ready", "Available")
}

// findCondition returns the first condition of one of these types that has this status, or nil.
func findCondition(u *unstructured.Unstructured, status metav1.ConditionStatus, types ...string) *metav1.Condition {
	for _, c := range Conditions(u) {
		if c.Status == status && slices.Contains(types, c.Type) {
			return &c
		}
	}
	return nil
}

// conditionReason names what a condition reports, such as NotReady. It is empty for nil.
func conditionReason(c *metav1.Condition) string {
	switch {
	case c == nil:
		return ""
	case c.Status == metav1.ConditionFalse:
		return cmp.Or(c.Reason, "Not"+c.Type)
	default:
		return cmp.Or(c.Reason, c.Type)
	}
}

func explainCondition(c *metav1.Condition) string {
	if c == nil {
		return ""
	}
	return explain(cmp.Or(c.Reason, c.Type+" is "+string(c.Status)), c.Message)
}

// inPhase explains the object's phase if it is one of these.
func inPhase(u *unstructured.Unstructured, phases ...string) string {
	phase := customPhase(u)
	if !slices.Contains(phases, phase) {
		return ""
	}
	message, _, _ := unstructured.NestedString(u.Object, "status", "message")
	return explain(phase, message)
}

// withNumericGeneration works around Argo Rollouts, whose observedGeneration
// is a string, which kstatus refuses. It leaves u alone.
func withNumericGeneration(u *unstructured.Unstructured) *unstructured.Unstructured {
	status, _ := u.Object["status"].(map[string]any)
	text, ok := status["observedGeneration"].(string)
	if !ok {
		return u
	}
	status = maps.Clone(status)
	delete(status, "observedGeneration")
	if generation, err := strconv.ParseInt(text, 10, 64); err == nil {
		status["observedGeneration"] = generation
	}
	content := maps.Clone(u.Object)
	content["status"] = status
	return &unstructured.Unstructured{Object: content}
}
