package model

import (
	"cmp"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func (m *resource) annotation(name string) string { return m.body().GetAnnotations()[name] }

func (m *resource) FullName() string { return m.obj.Ref().FullName() }
func (m *resource) DisplayName() string {
	return cmp.Or(m.annotation(kinds.DisplayNameAnnotation), m.obj.Name)
}
func (m *resource) Creator() *string { return optional(m.annotation(kinds.CreatorAnnotation)) }

func (m *resource) Description() *string {
	return optional(cmp.Or(m.annotation(kinds.DescriptionAnnotation), m.annotation("kubernetes.io/description")))
}
