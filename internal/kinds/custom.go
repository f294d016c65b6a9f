package kinds

import (
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Custom describes a kind that has no Go type here. Its objects are
// unstructured. Version, Resource and Namespaced are unset, since each
// cluster's catalog has its own.
func Custom(kind cache.Kind) *Kind {
	return &Kind{
		GroupKind: kind,
		New:       func() Object { return &unstructured.Unstructured{} },
		marshal:   marshalCustom,
		unmarshal: unmarshalCustom,
		rules:     customRules,
	}
}

var customRules = rules[*unstructured.Unstructured]{describe: describeCustom}.untyped()

func marshalCustom(o Object) ([]byte, error) {
	return utiljson.Marshal(o.(*unstructured.Unstructured).Object)
}

func unmarshalCustom(data []byte, o Object) error {
	return utiljson.Unmarshal(data, &o.(*unstructured.Unstructured).Object)
}

func describeCustom(u *unstructured.Unstructured, r *cache.Record) {
	r.Ready, r.Desired = countAt(u, "status", "readyReplicas"), countAt(u, "spec", "replicas")
}

// countAt returns the count at a path, or [cache.Unknown] if there is none.
func countAt(u *unstructured.Unstructured, path ...string) int32 {
	n, found, err := unstructured.NestedInt64(u.Object, path...)
	if !found || err != nil || n < 0 || n > math.MaxInt32 {
		return cache.Unknown
	}
	return int32(n)
}
