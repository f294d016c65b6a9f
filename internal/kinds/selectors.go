package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// PodSelector returns the selector by which an object picks pods in its own
// namespace. It is false for an object that picks none.
func (k *Kind) PodSelector(o Object) (labels.Selector, bool) {
	if k.rules.Selector == nil {
		return nil, false
	}
	selector := k.rules.Selector(o)
	return selector, selector != nil
}

// parseSelector returns nil for a selector that is absent or invalid. Kubernetes' controllers select no pods with
// those either.
func parseSelector(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if s == nil || err != nil {
		return nil
	}
	return selector
}

// FieldNames returns the fields that a field selector may name for the kind, sorted.
func (k *Kind) FieldNames() []string { return slices.Sorted(maps.Keys(k.rules.Fields)) }

// AcceptsAnyField reports whether a field selector may name any path in the kind's objects, and not only [Kind.FieldNames].
func (k *Kind) AcceptsAnyField() bool { return !k.Has(Standard) }

// FieldValues returns an object's values for a field selector that names these fields.
// It is false if the kind does not support one of them.
func (k *Kind) FieldValues(o Object, names []string) (fields.Set, bool) {
	values := make(fields.Set, len(names))
	if !k.AcceptsAnyField() {
		for _, name := range names {
			read := k.rules.Fields[name]
			if read == nil {
				return nil, false
			}
			values[name] = read(o)
		}
		return values, true
	}
	// An unstructured object is returned as it is, without a copy.
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(k.Present(o))
	for _, name := range names {
		if value, _, _ := unstructured.NestedFieldNoCopy(content, strings.Split(name, ".")...); value != nil {
			values[name] = fmt.Sprint(value)
		}
	}
	return values, err == nil
}
