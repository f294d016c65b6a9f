package model

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Text returns the selector in kubectl's syntax. Nothing validates the selector of a
// metric or of a custom object, so one that Kubernetes would refuse is written as it stands.
func (m *LabelSelector) Text() string {
	selector, err := metav1.LabelSelectorAsSelector(m.src)
	if err == nil {
		return selector.String()
	}
	matches := eachEntry(m.src.MatchLabels, func(key, value string) string { return key + "=" + value })
	return strings.Join(append(matches, each(m.src.MatchExpressions, requirementText)...), ",")
}

func requirementText(r *metav1.LabelSelectorRequirement) string {
	switch r.Operator {
	case metav1.LabelSelectorOpExists:
		return r.Key
	case metav1.LabelSelectorOpDoesNotExist:
		return "!" + r.Key
	default:
		return fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), strings.Join(r.Values, ","))
	}
}

// selectorOfLabels returns the selector for a plain set of labels, or nil if it is empty.
func selectorOfLabels(of *resource, labels map[string]string) *LabelSelector {
	if len(labels) == 0 {
		return nil
	}
	return newLabelSelector(of, &metav1.LabelSelector{MatchLabels: labels})
}
