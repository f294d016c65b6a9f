package kinds

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// PodSelector returns the selector by which an object picks pods in its own
// namespace. It is false for an object that picks none.
func (k *Kind) PodSelector(o Object) (labels.Selector, bool) {
	if k.rules.selector == nil {
		return nil, false
	}
	selector := k.rules.selector(o)
	return selector, selector != nil
}

// parseSelector returns nil for a selector that is absent or invalid, by which
// Kubernetes' controllers pick no pod either.
func parseSelector(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if s == nil || err != nil {
		return nil
	}
	return selector
}

// FieldNames returns the fields that a field selector may name for the kind, sorted.
func (k *Kind) FieldNames() []string { return slices.Sorted(maps.Keys(k.rules.fields)) }

// Fields returns an object's value for each of [Kind.FieldNames].
func (k *Kind) Fields(o Object) fields.Set {
	set := make(fields.Set, len(k.rules.fields))
	for name, read := range k.rules.fields {
		set[name] = read(o)
	}
	return set
}
