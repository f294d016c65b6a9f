package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/cache/redis"
)

// Join compares the configured clusters with those of the gateways that already use a Redis. Call it
// before the registry is opened, which may be another fleet's. Without [Options.Replica] it joins as a visitor.
// It returns the options to give to [New], which hold what it has read: a kubeconfig may be a pipe.
func Join(ctx context.Context, client *redis.Client, opts Options) (_ Options, err error) {
	opts = opts.withDefaults()
	clientLog.Store(opts.Logger)
	if opts.provider, err = newProvider(opts); err != nil {
		return opts, err
	}
	sources, err := opts.provider.sources()
	if err != nil {
		return opts, err
	}
	var endpoints []redis.Endpoint
	for _, src := range sources {
		conn := sync.OnceValues(func() (*connection, error) { return connect(&src) })
		endpoints = append(endpoints, redis.Endpoint{
			Name: src.name, Server: src.sharedServer(), Authority: src.authority,
			Identify: func(ctx context.Context, _ bool) (string, error) {
				conn, err := conn()
				if err != nil {
					return "", err
				}
				defer conn.hangUp()
				return conn.check(ctx, opts)
			},
		})
	}
	client.Join(ctx, redis.JoinOptions{Endpoints: endpoints, Observer: opts.Replica == nil, Logger: opts.Logger})
	return opts, nil
}

// check is [redis.Endpoint.Identify] over a connection.
func (c *connection) check(ctx context.Context, opts Options) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, opts.ProbeTimeout)
	defer cancel()
	identity, err := c.identify(ctx)
	if apierrors.IsTooManyRequests(err) {
		return "", nil
	}
	return identity, err
}

// sharedServer is the source's [redis.Endpoint.Server].
func (s *source) sharedServer() string { return s.server + s.profile.InstanceID }

// authority returns a hash of the certificate authority that the source trusts, or nothing if it names none that can be read.
func (s *source) authority() string {
	if s.config == nil {
		return ""
	}
	certificates := dataOrFile(s.config.CAData, s.config.CAFile)
	if len(certificates) == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(certificates))
}
