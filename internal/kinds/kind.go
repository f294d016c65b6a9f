// Package kinds knows Kubernetes' kinds: for each, what a record keeps hot,
// its status and health, and what it refers to. Each kind has one file, which
// calls define.
package kinds

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// WatchPolicy says when the gateway watches a kind.
type WatchPolicy uint8

const (
	// OnDemand kinds are watched from their first use until they fall idle.
	OnDemand WatchPolicy = iota
	// Always kinds are watched from the start.
	Always
	// OptIn kinds are watched on demand, if the operator allows it.
	OptIn
)

// Kind describes one kind. It is immutable; compare kinds by their GroupKind.
type Kind struct {
	schema.GroupKind
	// Version and Resource are the API version and plural name that are watched.
	Version, Resource string
	Namespaced        bool
	Watch             WatchPolicy
	// Workload kinds run pods.
	Workload bool
	// RefersTo lists the kinds that [Kind.Refs] can return, unless RefersToAny is set.
	RefersTo    []cache.Kind
	RefersToAny bool
	// SelectsPods kinds may have a [Kind.PodSelector].
	SelectsPods bool

	// New returns an empty object of the kind's Go type.
	New func() Object

	is        func(Object) bool
	marshal   func(Object) ([]byte, error)
	unmarshal func([]byte, Object) error
	rules     rules[Object]
	// masks is nil for a kind that has no protobuf encoding.
	masks func() masks
}

// message is a built-in type, which has a protobuf encoding.
type message interface {
	Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// builtIn has no initializer, so it is ready before any call of define.
var builtIn []*Kind

// define registers a built-in kind whose Go type is T.
func define[T any, P interface {
	*T
	message
}](kind Kind, r rules[P]) *Kind {
	kind.New = func() Object { return P(new(T)) }
	kind.is = func(o Object) bool { _, ok := o.(P); return ok }
	kind.marshal = func(o Object) ([]byte, error) { return o.(P).Marshal() }
	kind.unmarshal = func(data []byte, o Object) error { return o.(P).Unmarshal(data) }
	kind.rules, kind.masks = r.untyped(), masksOf(reflect.TypeFor[T]())
	kind.SelectsPods = r.selector != nil
	builtIn = append(builtIn, &kind)
	slices.SortFunc(builtIn, func(a, b *Kind) int { return Compare(a.GroupKind, b.GroupKind) })
	return &kind
}

// Compare orders kinds by group, then name.
func Compare(a, b cache.Kind) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
}

// BuiltIn returns the kinds that have their own type in the schema, in order.
// The caller must not change the slice.
func BuiltIn() []*Kind { return builtIn }

// Lookup returns a built-in kind, or nil.
func Lookup(kind cache.Kind) *Kind {
	for _, k := range builtIn {
		if k.GroupKind == kind {
			return k
		}
	}
	return nil
}

// Of returns the built-in kind with this name, or else a [Custom] one.
func Of(kind cache.Kind) *Kind {
	if k := Lookup(kind); k != nil {
		return k
	}
	return Custom(kind)
}

// APIVersion returns the group and version as objects state them, such as apps/v1.
func (k *Kind) APIVersion() string { return k.WithVersion(k.Version).GroupVersion().String() }

// PodTemplate returns what a workload makes its pods from, and nil for any other object.
func (k *Kind) PodTemplate(o Object) *corev1.PodTemplateSpec {
	if k.rules.template == nil {
		return nil
	}
	return k.rules.template(o)
}

// Scrub strips an object of the kind, in place, of what the gateway never keeps or shows.
func (k *Kind) Scrub(o Object) {
	o.SetManagedFields(nil)
	if k.rules.scrub != nil {
		k.rules.scrub(o)
	}
}

// Encode shrinks an object of the kind, which may be [Skimmed], to a record. It strips the object in place.
func (k *Kind) Encode(packer *cache.Compressor, o Object) (*cache.Record, error) {
	if skimmed, ok := o.(*Partial); ok {
		return k.packSkimmed(packer, skimmed)
	}
	k.Scrub(o)
	body, err := k.marshal(o)
	if err != nil {
		return nil, fmt.Errorf("encode %s %s: %w", k.Kind, o.GetName(), err)
	}
	return k.record(packer, o, body), nil
}

// Is reports whether o, which may be [Skimmed], has the kind's Go type.
func (k *Kind) Is(o Object) bool {
	if skimmed, ok := o.(*Partial); ok {
		return skimmed.kind == k
	}
	return k.is(o)
}

func (k *Kind) record(packer *cache.Compressor, o Object, body []byte) *cache.Record {
	r := &cache.Record{SharedFields: &cache.SharedFields{}, Ready: cache.Unknown, Desired: cache.Unknown}
	identify(r, o)
	for _, owner := range o.GetOwnerReferences() {
		r.Owners = append(r.Owners, cache.Owner{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID),
			Controller: owner.Controller != nil && *owner.Controller,
		})
	}
	r.Health = k.judge(o).health
	if k.rules.describe != nil {
		k.rules.describe(o, r)
	}
	r.Terms = append(r.Terms, k.terms(o, r)...)
	return packer.Compress(r, o.GetLabels(), body)
}

func identify(r *cache.Record, o metav1.Object) {
	r.Key = &cache.Key{Namespace: o.GetNamespace(), Name: o.GetName()}
	r.UID, r.ResourceVersion, r.Created = string(o.GetUID()), o.GetResourceVersion(), 0
	if created := o.GetCreationTimestamp(); !created.IsZero() {
		r.Created = created.Unix()
	}
}

// Decode decodes the whole object of a record of the kind.
func (k *Kind) Decode(r *cache.Record) (Object, error) {
	body, err := r.Body()
	if err != nil {
		return nil, err
	}
	return k.DecodeBody(r.Name, body)
}

// DecodeBody is Unpack for a caller who has the record's body already.
func (k *Kind) DecodeBody(name string, body []byte) (Object, error) {
	o := k.New()
	if err := k.unmarshal(body, o); err != nil {
		return nil, fmt.Errorf("decode %s %s: %w", k.Kind, name, err)
	}
	if k.Version != "" {
		// The protobuf encoding leaves these out.
		o.GetObjectKind().SetGroupVersionKind(k.WithVersion(k.Version))
	}
	return o, nil
}

// Present returns an unpacked object as it may be shown, without what was added
// to it for storage. Whatever prints or searches a whole object must go through it.
func (k *Kind) Present(o Object) Object {
	if k.rules.present == nil {
		return o
	}
	return k.rules.present(o)
}
