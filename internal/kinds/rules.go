package kinds

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetgraph/fleetgraph/cache"
)

// rules holds what is particular to a kind. Each part may be nil.
type rules[T Object] struct {
	// scrub removes what must never be stored.
	scrub func(T)
	// present returns a copy without what scrub added.
	present func(T) Object
	// describe fills in the hot fields beyond identity, labels and owners.
	describe func(T, *cache.Record)
	// health judges the object on its own.
	health func(T) verdict
	// template returns what a workload makes its pods from.
	template func(T) *corev1.PodTemplateSpec
	// refs adds what the object names. By default that is what its template names.
	refs func(T, *refList)
	// selector returns the object's pod selector, or nil if it selects none.
	selector func(T) labels.Selector
	// fields reads the field selectors beyond name and namespace.
	fields map[string]func(T) string
}

// untyped returns the same rules for callers that hold any [Object].
func (r rules[T]) untyped() rules[Object] {
	u := rules[Object]{
		present:  untypedGetter(r.present),
		describe: untypedFiller(r.describe),
		health:   untypedGetter(r.health),
		template: untypedGetter(r.template),
		refs:     untypedFiller(r.refs),
		selector: untypedGetter(r.selector),
		fields:   map[string]func(Object) string{"metadata.name": Object.GetName, "metadata.namespace": Object.GetNamespace},
	}
	if r.scrub != nil {
		u.scrub = func(o Object) { r.scrub(o.(T)) }
	}
	for name, read := range r.fields {
		u.fields[name] = untypedGetter(read)
	}
	return u
}

func untypedGetter[T Object, R any](get func(T) R) func(Object) R {
	if get == nil {
		return nil
	}
	return func(o Object) R { return get(o.(T)) }
}

func untypedFiller[T Object, A any](fill func(T, A)) func(Object, A) {
	if fill == nil {
		return nil
	}
	return func(o Object, into A) { fill(o.(T), into) }
}
