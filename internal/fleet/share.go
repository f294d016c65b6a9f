package fleet

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/cache/redis/replication"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// shareWith makes the cluster one that replicas take turns to watch.
func (c *cluster) shareWith(replica *replication.Replica, src source) {
	c.resting, c.wanted = true, map[cache.Collection]time.Time{}
	c.share = replica.Share(replication.Cluster{
		Endpoint: redis.Endpoint{
			Name: src.name, Server: src.sharedServer(), Identify: c.identify,
			Authority: func() string { return c.source.Load().authority() },
		},
		Scope: src.scope(c.opts), Writer: c.writer, Watch: c.takeTurn, Want: c.want,
	})
}

// identify implements [redis.Endpoint.Identify].
func (c *cluster) identify(ctx context.Context, redial bool) (string, error) {
	if !redial {
		return c.check(ctx)
	}
	spare, err := c.connectionIn(&c.spare)
	if err != nil {
		return "", err
	}
	defer spare.hangUp()
	identity, err := spare.check(ctx, c.opts)
	if identity != "" && !cache.SameIdentity(identity, c.held().Identity) {
		c.hangUpUnlessAt(ctx, identity)
	}
	return identity, err
}

// hangUpUnlessAt closes the replica's sockets if they still lead to a cluster that has left the address.
func (c *cluster) hangUpUnlessAt(ctx context.Context, identity string) {
	reached, _ := c.check(ctx) // A failure says nothing of where they lead.
	if reached != "" && !cache.SameIdentity(reached, identity) {
		c.conn.Load().hangUp()
	}
}

// check asks the cluster what it is, over the connection that this replica's own requests take.
func (c *cluster) check(ctx context.Context) (string, error) {
	conn, err := c.connection()
	if err != nil {
		return "", err
	}
	identity, err := conn.check(ctx, c.opts)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.resting && !answered(err) {
		// There is no session to close a socket that has gone silent.
		conn.hangUp()
	}
	return identity, err
}

// connection returns the latest connection, or makes one: a replica that does not watch the cluster has no session that would.
func (c *cluster) connection() (*connection, error) { return c.connectionIn(&c.conn) }

// connectionIn returns the connection that is kept in a place, after replacing one that is missing or of an earlier source.
func (c *cluster) connectionIn(place *atomic.Pointer[connection]) (*connection, error) {
	conn, src := place.Load(), c.source.Load()
	if conn != nil && conn.fingerprint == src.fingerprint {
		return conn, nil
	}
	fresh, err := connect(src)
	if err != nil {
		return nil, err
	}
	// A session that has connected meanwhile keeps its own in place.
	if !place.CompareAndSwap(conn, fresh) {
		return c.connectionIn(place)
	}
	return fresh, nil
}

// takeTurn watches the cluster until ctx ends, going on from what another replica has left in the cache.
func (c *cluster) takeTurn(ctx context.Context) {
	held := c.held()
	c.mu.Lock()
	c.inherit(held)
	c.resting = false
	wanted := c.wanted
	c.wanted = map[cache.Collection]time.Time{}
	c.mu.Unlock()
	for collection, at := range wanted {
		if time.Since(at) < c.opts.IdleTimeout {
			c.want(collection)
		}
	}

	c.watch(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.resting = true
	for kind, t := range c.tables {
		t.abandon()
		if t.kind.Watch != kinds.Always {
			c.wantElsewhere(cache.Collection{Kind: kind}, t.usedAt)
		}
		for namespace, usedAt := range t.namespacesUsedAt {
			c.wantElsewhere(cache.Collection{Kind: kind, Namespace: namespace}, usedAt)
		}
	}
}

// inherit makes the cluster's tables those that the cache holds.
func (c *cluster) inherit(held *cache.Cluster) {
	// Only data that was current a moment ago may go on counting as such while the watches start.
	current := held.State == cache.Ready
	c.inheritedReady.Store(current)
	c.catalog.inherit(held.Catalog)
	c.tables = map[cache.Kind]*table{}
	for gk, stored := range held.Tables() {
		t := c.newTable(kinds.Of(gk))
		if !c.allows(t.kind) {
			c.writer.Drop(gk)
			continue
		}
		t.status, t.samples, t.reached = stored.TableStatus, stored.Samples, stored.Checkpoint
		if !current {
			t.reached.ResourceVersions = nil
		}
		for _, namespace := range stored.Namespaces {
			if namespace.OnDemand {
				t.wantNamespace(namespace.Name)
			}
		}
		c.tables[gk] = t
	}
	c.addCoreTables()
}

// wantElsewhere passes a use of a collection on to the replica that watches, and keeps it for when this one does.
func (c *cluster) wantElsewhere(collection cache.Collection, usedAt time.Time) {
	if _, known := c.wanted[collection]; known || len(c.wanted) < maxWanted {
		c.wanted[collection] = usedAt
	}
	c.share.Want(collection)
}

// maxWanted bounds what a resting cluster remembers, since callers can make up any number of kinds and namespaces.
const maxWanted = 8192

// held returns the cluster as the cache has it, or an empty one once it has been removed.
func (c *cluster) held() *cache.Cluster {
	if held, _ := c.writer.Snapshot(); held != nil {
		return held
	}
	return &cache.Cluster{}
}
