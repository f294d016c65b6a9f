package model

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// AuthMode is how the gateway authenticates callers.
type AuthMode string

// Viewer is whoever sent the operation.
type Viewer struct {
	AuthMode  AuthMode
	Name, UID *string
	Groups    []string
	IsAdmin   bool

	view *view.View
}

// NewViewer returns the model of a view's caller.
func NewViewer(v *view.View) *Viewer {
	c := v.Caller()
	return &Viewer{AuthMode(strings.ToUpper(string(c.Mode()))), optional(c.User), optional(c.UID), c.Groups, c.Admin, v}
}

// Can returns a cluster's verdict on whether the caller may do something.
func (m *Viewer) Can(cluster, verb, group, resource string, subresource, namespace, name *string) (*bool, error) {
	q := access.Question{Cluster: cluster, Verb: verb, Resource: schema.GroupResource{Group: group, Resource: resource}, Subresource: *orZero(subresource)}
	return verdict(m.view.Can(q, key(*orZero(namespace), *orZero(name))))
}

func (m *resource) Can(verb string, subresource *string) (*bool, error) {
	return verdict(m.obj.Can(verb, *orZero(subresource)))
}

func verdict(allowed bool, err error) (*bool, error) {
	if err != nil {
		return nil, err
	}
	return &allowed, nil
}
