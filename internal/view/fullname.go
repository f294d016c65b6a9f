package view

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// FullName returns cluster:kind:namespace:name, with a custom kind's group
// after its name. It is read from the right, so the cluster's name may hold
// colons. A colon in the object's name is written %3A, which is unambiguous
// since Kubernetes allows no percent sign there.
func (r Ref) FullName() string {
	return r.Cluster + ":" + kindName(r.Kind) + ":" + r.Namespace + ":" + strings.ReplaceAll(r.Name, ":", "%3A")
}

// kindName is Deployment for a built-in kind, and Widget.example.com for a custom one.
func kindName(kind cache.Kind) string {
	if kinds.Lookup(kind) != nil {
		return kind.Kind
	}
	return kind.String()
}

func parseFullName(fullName string) (Ref, error) {
	parts := strings.Split(fullName, ":")
	last := len(parts) - 3
	if last < 1 || parts[last] == "" || parts[last+2] == "" {
		return Ref{}, BadInput("%.200q is not of the form cluster:kind:namespace:name", fullName)
	}
	ref := Ref{
		Cluster: strings.Join(parts[:last], ":"),
		Kind:    schema.ParseGroupKind(parts[last]),
		Key:     cache.Key{Namespace: parts[last+1], Name: strings.ReplaceAll(parts[last+2], "%3A", ":")},
	}
	for _, kind := range kinds.BuiltIn() {
		if kind.Kind == parts[last] {
			ref.Kind = kind.GroupKind
		}
	}
	return ref, nil
}

// LookupFullName is [View.Lookup] by full name.
func (v *View) LookupFullName(fullName string) (*Object, error) {
	ref, err := parseFullName(fullName)
	if err != nil {
		return nil, err
	}
	return v.GetResource(ref)
}

// GetResource is [View.Get] for a kind that the caller names, and so may have misspelt.
func (v *View) GetResource(ref Ref) (*Object, error) {
	kind := kinds.Of(ref.Kind)
	o, err := v.Get(ref.Cluster, kind, ref.Key)
	if o == nil {
		if unknown := v.checkServed(kind); unknown != nil {
			return nil, unknown
		}
	}
	return o, err
}
