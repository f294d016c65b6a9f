package view

import (
	"encoding/base64"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
)

// opaque encodes IDs and cursors. Being strict, it gives each value one spelling.
var opaque = base64.RawURLEncoding.Strict()

// ID returns the opaque form of r. Kubernetes allows no slash in a group, kind,
// namespace or name; a cluster's name may hold anything, and so comes last.
func (r Ref) ID() string {
	return opaque.EncodeToString([]byte(r.path()))
}

func (r Ref) path() string {
	return r.Kind.Group + "/" + r.Kind.Kind + "/" + r.Namespace + "/" + r.Name + "/" + r.Cluster
}

func parsePath(path string) (Ref, bool) {
	parts := strings.SplitN(path, "/", 5)
	if len(parts) != 5 || parts[1] == "" || parts[3] == "" && parts[1] != ClusterKind.Kind {
		return Ref{}, false
	}
	return Ref{
		Cluster: parts[4],
		Kind:    cache.Kind{Group: parts[0], Kind: parts[1]},
		Key:     cache.Key{Namespace: parts[2], Name: parts[3]},
	}, true
}

// ParseID returns what an ID stands for, whether or not that exists.
func ParseID(id string) (Ref, error) {
	path, err := opaque.DecodeString(id)
	ref, ok := parsePath(string(path))
	if err != nil || !ok {
		return Ref{}, BadInput("%.80q is not an ID that this server gave out", id)
	}
	return ref, nil
}
