package view

import (
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Object is a record that the caller may see, together with where it lives.
type Object struct {
	Cluster Cluster
	Kind    *kinds.Kind
	*cache.Record
}

// Ref identifies an object across the fleet.
type Ref struct {
	Cluster string
	Kind    cache.Kind
	cache.Key
}

// Compare orders references by cluster, namespace, name, group and kind.
func (r Ref) Compare(other Ref) int {
	if c := strings.Compare(r.Cluster, other.Cluster); c != 0 {
		return c
	}
	if c := r.Key.Compare(other.Key); c != 0 {
		return c
	}
	return kinds.Compare(r.Kind, other.Kind)
}

// Ref returns what identifies the object. That of a cluster has no key.
func (o Object) Ref() Ref {
	if o.Kind == ClusterKind {
		return Ref{Cluster: o.Cluster.Name(), Kind: o.Kind.GroupKind}
	}
	return Ref{o.Cluster.Name(), o.Kind.GroupKind, *o.Key}
}

// ID returns the object's opaque ID.
func (o Object) ID() string { return o.Ref().ID() }

// View returns the view that the object was read through.
func (o Object) View() *View { return o.Cluster.v }

// Recall returns a record that a stream has shown before, such as the last
// state of a deleted object, so that its edges are read through this view.
// It returns nil if the cluster is gone or the caller may no longer list it.
func (v *View) Recall(ref Ref, record *cache.Record) *Object {
	c := Cluster{v, v.snapshot.Cluster(ref.Cluster)}
	if c.data == nil {
		return nil
	}
	if ref.Kind == ClusterKind.GroupKind {
		o := c.Object()
		return &o
	}
	kind := kinds.Of(ref.Kind)
	if !c.mayList(kind, "") && !c.mayList(kind, ref.Namespace) {
		return nil
	}
	return &Object{c, kind, record}
}

// Decode returns the whole object, freshly decoded. The gateway encoded the
// bytes itself, so failing to read them is a bug, and panics.
func (o Object) Decode() kinds.Object {
	o.View().spend(costDecode)
	return o.DecodeAgain()
}

// DecodeAgain is Decode for a caller who has paid for the work before. If there
// is no memory for the object the view fails, and the result is an empty one.
func (o Object) DecodeAgain() kinds.Object {
	body, err := o.Body()
	if err != nil {
		panic(err)
	}
	if !o.View().Allocate(decodedSize(o.Kind, body)) {
		return o.Kind.New()
	}
	decoded, err := o.Kind.DecodeBody(o.Name, body)
	if err != nil {
		panic(err)
	}
	return decoded
}

// NamespaceObject returns the object's namespace, or nil if it has none.
func (o Object) NamespaceObject() (*Object, error) {
	if o.Namespace == "" {
		return nil, nil
	}
	return o.Cluster.follow(kinds.Namespace, cache.Key{Name: o.Namespace}, "")
}

// NodeObject returns the node that a pod is bound to, or nil.
func (o Object) NodeObject() (*Object, error) {
	if o.Node == "" {
		return nil, nil
	}
	return o.Cluster.follow(kinds.Node, cache.Key{Name: o.Node}, "")
}

// Owner returns one of the object's owners, or nil if it is gone.
func (o Object) Owner(owner cache.Owner) (*Object, error) {
	kind := kinds.Of(owner.GroupKind())
	return o.Cluster.follow(kind, o.ownerKey(kind, owner), owner.UID)
}

// ownerKey places an owner: beside the object, unless its kind is cluster-scoped.
func (o Object) ownerKey(kind *kinds.Kind, owner cache.Owner) cache.Key {
	if served, ok := o.Cluster.served(kind); ok && !served.Namespaced {
		return cache.Key{Name: owner.Name}
	}
	return cache.Key{Namespace: o.Namespace, Name: owner.Name}
}
