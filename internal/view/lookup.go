package view

import (
	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Lookup returns the object with this ID. It returns nil if the object is
// gone, and an error while that cannot be known.
func (v *View) Lookup(id string) (*Object, error) {
	ref, err := ParseID(id)
	if err != nil {
		return nil, err
	}
	if ref.Kind != ClusterKind.GroupKind {
		return v.Get(ref.Cluster, kinds.Of(ref.Kind), ref.Key)
	}
	c, ok := v.Cluster(ref.Cluster)
	if !ok {
		return nil, v.ClustersUnread()
	}
	o := c.Object()
	return &o, nil
}

// Get is [Cluster.Get] by the cluster's name. An unknown cluster holds nothing.
func (v *View) Get(cluster string, kind *kinds.Kind, key cache.Key) (*Object, error) {
	c, ok := v.Cluster(cluster)
	if !ok {
		return nil, v.ClustersUnread()
	}
	return c.Get(kind, key)
}

// Get returns an object by name. It returns nil if there is none, and an error
// if the caller may not get it or its absence is not certain.
func (c Cluster) Get(kind *kinds.Kind, key cache.Key) (*Object, error) {
	o, gap := c.get(kind, key, "")
	if o == nil && gap != nil {
		return nil, gap.Err()
	}
	return o, nil
}

// follow is Get for an edge, and checks the UID if there is one. An edge out
// of stale data is as of that data, so a miss there is no error.
func (c Cluster) follow(kind *kinds.Kind, key cache.Key, uid string) (*Object, error) {
	o, gap := c.get(kind, key, uid)
	if o != nil || gap == nil {
		return o, nil
	}
	if gap.Reason == GapStale {
		if t, _ := c.table(kind, key.Namespace); t != nil {
			return nil, nil
		}
	}
	return nil, gap.Err()
}

func (c Cluster) get(kind *kinds.Kind, key cache.Key, uid string) (*Object, *Gap) {
	if !c.v.spend(costList) {
		return nil, nil // the answer is thrown away, and this stops it from growing
	}
	if !c.mayGet(kind, key) {
		if gap := c.denied(kind, "you may not get this "+kindName(kind.GroupKind)); gap.Reason != GapNotServed {
			return nil, gap
		}
		return nil, nil
	}
	return c.peek(kind, key, uid)
}

// peek finds an object whatever the caller's rights, for walks that check
// them where they end. The gap says why a miss is not certain. It counts no
// work, since the count would tell of hidden objects.
func (c Cluster) peek(kind *kinds.Kind, key cache.Key, uid string) (*Object, *Gap) {
	t, gap := c.tableWith(kind, key)
	switch {
	case gap != nil && gap.Reason == GapNotServed:
		return nil, nil
	case t == nil:
		return nil, gap
	}
	c.v.read(func() cache.Topic { return cache.KeyTopic(c.Name(), kind.GroupKind, key) })
	r := t.Get(key)
	if r == nil || uid != "" && r.UID != uid {
		return nil, gap
	}
	return &Object{c, kind, r}, gap
}
