package model

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Text returns the selector in kubectl's syntax.
func (m *LabelSelector) Text() (string, error) {
	selector, err := metav1.LabelSelectorAsSelector(m.src)
	if err != nil {
		return "", err
	}
	return selector.String(), nil
}

// selectorOfLabels returns the selector for a plain set of labels, or nil if it is empty.
func selectorOfLabels(of *resource, labels map[string]string) *LabelSelector {
	if len(labels) == 0 {
		return nil
	}
	return newLabelSelector(of, &metav1.LabelSelector{MatchLabels: labels})
}
