package fakefleet

import (
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// SetServer sets the cluster's URL and the UID of its identity. Clusters with the same of both are one server.
func (c *Cluster) SetServer(host, uid string) {
	c.Writer.EditStatus(func(s *cache.ClusterStatus) { s.Config.Host, s.Identity = host, cache.NewIdentity(uid, "authority") })
	c.Writer.Commit()
}

// RandomReach has the gateway watch a kind cluster-wide, or only in some random namespaces. The objects stay.
func (c *Cluster) RandomReach(t *rapid.T, kind *kinds.Kind) {
	status := cache.TableStatus{State: cache.TableReady}
	for _, name := range Pick(t, nil, Namespaces[:1], Namespaces[1:], Namespaces[:2]) {
		status.Namespaces = append(status.Namespaces, cache.NamespaceStatus{Name: name, State: cache.TableReady})
	}
	c.Writer.SetTableStatus(kind.GroupKind, status)
	c.Writer.Commit()
}
