package view

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func (m *matcher) addFieldSelector(text *string) error {
	if text == nil {
		return nil
	}
	selector, err := fields.ParseSelector(*text)
	if err != nil {
		return BadInput("bad field selector %.200q: %v", *text, err)
	}
	for _, requirement := range selector.Requirements() {
		m.fields = append(m.fields, requirement.Field)
	}
	if m.fields != nil {
		m.check(func(o Object) bool {
			values, ok := o.fieldValues(m.fields)
			return ok && selector.Matches(values)
		})
	}
	return nil
}

// fieldValues returns the object's values for a field selector, unless its kind lacks one of them.
func (o Object) fieldValues(names []string) (values fields.Set, ok bool) {
	decoded := o.Decode()
	custom, isCustom := decoded.(*unstructured.Unstructured)
	if !isCustom {
		values = o.Kind.Fields(decoded)
		return values, !slices.ContainsFunc(names, func(name string) bool { return !values.Has(name) })
	}
	values = fields.Set{}
	for _, name := range names {
		if value, _, _ := unstructured.NestedFieldNoCopy(custom.Object, strings.Split(name, ".")...); value != nil {
			values[name] = fmt.Sprint(value)
		}
	}
	return values, true
}

// checkFields refuses a field that none of the kinds can be selected by, as
// the API server does. A custom kind can be selected by any.
func (m *matcher) checkFields(among []*kinds.Kind) error {
	if len(among) == 0 || slices.ContainsFunc(among, func(k *kinds.Kind) bool { return k.Resource == "" }) {
		return nil
	}
	var supported []string
	for _, kind := range among {
		supported = asSet(append(supported, kind.FieldNames()...))
	}
	for _, field := range m.fields {
		if !inSet(supported, field) {
			return BadInput("bad field selector: %.100q is not among the supported fields: %s", field, strings.Join(supported, ", "))
		}
	}
	return nil
}
