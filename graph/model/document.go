package model

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/graph/yamltext"
	"github.com/fleetgraph/fleetgraph/internal/jsonpath"
)

// document returns the object as it may be shown, in the form of decoded JSON.
func (m *resource) document() (map[string]any, error) {
	return runtime.DefaultUnstructuredConverter.ToUnstructured(m.obj.Kind.Present(m.body()))
}

func (m *resource) JSON() any { return m.obj.Kind.Present(m.body()) }

func (m *resource) YAML() (string, error) {
	document, err := m.document()
	if err != nil {
		return "", err
	}
	return yamltext.Marshal(document), nil
}

func (m *resource) Field(path string) (any, error) {
	parsed, err := jsonpath.Parse(path)
	if err != nil {
		return nil, err
	}
	document, err := m.document()
	if err != nil {
		return nil, err
	}
	return parsed.Find(document)
}
