package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/cache/redis/replication"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

// JoinRedis compares the first provider's clusters with those of the gateways that already use a Redis. Call it
// before the registry is opened, which may be another fleet's. Without [Options.Replica] it joins as an observer.
func JoinRedis(ctx context.Context, client *redis.Client, opts Options) {
	opts = opts.withDefaults()
	var endpoints []redis.Endpoint
	for _, spec := range opts.Providers[0].List().Clusters {
		open := sync.OnceValues(func() (*connection.Conn, error) { return connection.Open(spec.Target) })
		endpoints = append(endpoints, redis.Endpoint{
			Name: spec.Name, Server: address(&spec), Authority: spec.Target.AuthorityHash,
			Identify: func(ctx context.Context, _ bool) (string, error) {
				conn, err := open()
				if err != nil {
					return "", err
				}
				defer conn.CloseSockets()
				return readIdentity(ctx, conn, &opts)
			},
		})
	}
	client.Join(ctx, redis.JoinOptions{Endpoints: endpoints, Observer: opts.Replica == nil, Logger: opts.Logger})
}

// readIdentity returns what [redis.Endpoint.Identify] must.
func readIdentity(ctx context.Context, conn *connection.Conn, opts *Options) (string, error) {
	identity, err := conn.Identify(ctx, opts.ProbeTimeout)
	if err != nil && !apierrors.IsTooManyRequests(err) {
		return "", safeerr.Errorf("%w", err)
	}
	return identity, nil
}

// replicate leaves the cluster to the replica that holds its lease.
func (c *cluster) replicate(replica *replication.Replica) {
	spec := c.spec.Load()
	c.tables.Suspend()
	c.replicated = replica.Share(replication.Cluster{
		Endpoint: redis.Endpoint{
			Name: spec.Name, Server: address(spec), Identify: c.identify,
			Authority: func() string { return c.spec.Load().Target.AuthorityHash() },
		},
		Scope: scope(spec, c.opts.WatchSecrets), Writer: c.writer, Watch: c.lead,
		Want: func(collection cache.Collection) {
			if !c.tables.Want(collection.Kind, collection.Namespace) {
				c.replicated.Want(collection)
			}
		},
	})
}

// scope hashes the settings that decide what a cluster's watches see.
func scope(spec *source.Cluster, watchSecrets bool) string {
	target := spec.Target
	if spec.SharedCredentials {
		target = connection.Target{}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, `{"WatchSecrets":%t,"Account":%s}`, watchSecrets, target.Account().Reveal())))
}

// lead watches the cluster until ctx ends, continuing from what another replica has left in the cache.
func (c *cluster) lead(ctx context.Context) {
	cached := c.cached()
	// Only data that was current a moment ago may stay ready while the watches start.
	c.inheritedReady.Store(cached.State == cache.Ready)
	c.tables.Resume(cached)
	c.watch(ctx)
	for _, collection := range c.tables.Suspend() {
		c.replicated.Want(collection)
	}
}

// identify implements [redis.Endpoint.Identify].
func (c *cluster) identify(ctx context.Context, redial bool) (string, error) {
	if !redial {
		return c.identifyOverOpenSockets(ctx)
	}
	spare, err := c.connect(&c.spare)
	if err != nil {
		return "", err
	}
	defer spare.CloseSockets()
	identity, err := readIdentity(ctx, spare, c.opts)
	if identity != "" && !cache.SameIdentity(identity, c.cached().Identity) {
		// The open sockets may still lead to a cluster that has left the address. A failure does not tell.
		if reached, _ := c.identifyOverOpenSockets(ctx); reached != "" && !cache.SameIdentity(reached, identity) {
			c.conn.Load().CloseSockets()
		}
	}
	return identity, err
}

// identifyOverOpenSockets uses the connection that this replica's own requests take.
func (c *cluster) identifyOverOpenSockets(ctx context.Context) (string, error) {
	conn, err := c.connect(&c.conn)
	if err != nil {
		return "", err
	}
	identity, err := readIdentity(ctx, conn, c.opts)
	c.identityConfirmed.Store(identity != "" && identity == c.cached().Identity)
	if err != nil && !connection.IsAPIStatus(err) && c.tables.Suspended() {
		// There is no session to close a socket that has gone silent.
		conn.CloseSockets()
	}
	return identity, err
}
