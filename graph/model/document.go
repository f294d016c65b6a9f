package model

import (
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// document returns the object as it may be shown, in the form of decoded JSON.
func (m *resource) document() (map[string]any, error) {
	return runtime.DefaultUnstructuredConverter.ToUnstructured(m.obj.Kind.Present(m.body()))
}

func (m *resource) JSON() any { return m.obj.Kind.Present(m.body()) }

func (m *resource) YAML() (string, error) {
	text, err := yaml.Marshal(m.JSON())
	return string(text), err
}

func (m *resource) Field(path string) (any, error) {
	parsed, err := parsePath(path)
	if err != nil {
		return nil, err
	}
	document, err := m.document()
	if err != nil {
		return nil, err
	}
	return parsed.find(document)
}
