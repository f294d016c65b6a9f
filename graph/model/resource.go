// Package model holds the Go values behind the schema's types. A model wraps a
// [view.Object], and so carries its view: no field needs a context, for which
// gqlgen would start a goroutine.
//
// Fields with logic are methods here, one file to a domain. Those that only
// copy a value are generated; see the generate command beside this package.
package model

import (
	"maps"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/edges"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
)

// Node is anything that has an ID.
type Node interface{ ID() string }

// Resource is a Kubernetes object.
type Resource interface {
	Node
	isResource()
}

// NewNode returns the model of a cluster or a Kubernetes object.
func NewNode(o view.Object) Node {
	if o.Kind == view.ClusterKind {
		return NewCluster(o)
	}
	return NewResource(o)
}

// NewResource returns the model of an object of any kind.
func NewResource(o view.Object) Resource {
	if m := newBuiltIn(o); m != nil {
		return m
	}
	if o.IsWorkload() {
		return NewWorkload(o)
	}
	return &CustomResource{resource{obj: o}}
}

// Maybe adapts a model's constructor to the result of a lookup, which may be nothing.
func Maybe[T any](wrap func(view.Object) T) func(*view.Object, error) (T, error) {
	return func(o *view.Object, err error) (none T, _ error) {
		if o == nil {
			return none, err
		}
		return wrap(*o), err
	}
}

// CustomResource is an object of a kind that has no type of its own.
type CustomResource struct{ resource }

// resource has the fields of every Kubernetes object. It is safe for concurrent use.
type resource struct {
	obj     view.Object
	decoded lazyBody
}

func (*resource) isResource() {}

// body returns the whole object, which is decoded when it is first needed.
// The caller must not change it.
func (m *resource) body() kinds.Object { return m.decoded.of(m.obj) }

func (m *resource) ID() string               { return m.obj.ID() }
func (m *resource) Cluster() *Cluster        { return NewCluster(m.obj.Cluster.Object()) }
func (m *resource) Kind() string             { return m.obj.Kind.Kind }
func (m *resource) Name() string             { return m.obj.Name }
func (m *resource) NamespaceName() *string   { return optional(m.obj.Namespace) }
func (m *resource) UID() *string             { return optional(m.obj.UID) }
func (m *resource) ResourceVersion() *string { return optional(m.obj.ResourceVersion) }
func (m *resource) Generation() *int64       { return optional(m.body().GetGeneration()) }
func (m *resource) Finalizers() []string     { return m.body().GetFinalizers() }
func (m *resource) Health() health.Status    { return health.Of(m.obj) }
func (m *resource) HealthMessage() *string   { return optional(health.Message(m.obj)) }

func (m *resource) Labels() map[string]string      { return maps.Collect(m.obj.Labels()) }
func (m *resource) Annotations() map[string]string { return stringMap(m.body().GetAnnotations()) }

func (m *resource) APIVersion() string {
	if m.obj.Kind.Version != "" {
		return m.obj.Kind.APIVersion()
	}
	// Each cluster may serve its own version of a custom kind.
	return m.body().GetObjectKind().GroupVersionKind().GroupVersion().String()
}

func (m *resource) Namespace() (*Namespace, error) {
	return Maybe(NewNamespace)(edges.Namespace(m.obj))
}

func (m *resource) CreatedAt() *time.Time {
	if m.obj.Created == 0 {
		return nil
	}
	return timestamp(time.Unix(m.obj.Created, 0))
}

func (m *resource) DeletionTimestamp() *time.Time {
	return timestamp(orZero(m.body().GetDeletionTimestamp()).Time)
}

func (m *resource) Owners() []*OwnerReference {
	return each(m.obj.Owners, func(owner *cache.Owner) *OwnerReference { return &OwnerReference{*owner, m} })
}

// OwnerReference is a link from an object to one that owns it.
type OwnerReference struct {
	cache.Owner
	of *resource
}

// Object returns the owner, or nil if it is gone.
func (m *OwnerReference) Object() (Resource, error) {
	return Maybe(NewResource)(edges.Owner(m.of.obj, &m.Owner))
}
