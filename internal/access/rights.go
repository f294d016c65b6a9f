// Package access says who is calling, and what they may see.
package access

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Question asks about one RBAC verb on one resource of one cluster.
type Question struct {
	Cluster  string
	Verb     string
	Resource schema.GroupResource
}

// Rights answers for one caller. It is safe for concurrent use.
type Rights interface {
	// Allows reports whether the caller may act on key. An empty name stands
	// for a whole namespace, and an empty key for the whole cluster.
	Allows(q Question, key cache.Key) bool
	// Namespaces returns the namespaces in which a caller who lacks the right
	// cluster-wide has it.
	Namespaces(q Question) []string
	// Key is equal for callers who see the same, and changes with their rights.
	Key() string
}

// Everything is the rights of a caller who sees whatever the gateway does.
var Everything Rights = everything{}

type everything struct{}

func (everything) Allows(Question, cache.Key) bool { return true }
func (everything) Namespaces(Question) []string    { return nil }
func (everything) Key() string                     { return "" }
