// Package redis lets several gateways share one cache, so that they act as one.
//
// Each cluster has a lease. Its holder watches the cluster and publishes every
// commit; the others load what is published and follow its Stream. A replica
// that cannot do either watches the cluster itself until it can again, so no
// query ever waits for Redis. docs/redis.md has the layout of the keys.
package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// DefaultPrefix is the default of [Options.Prefix].
const DefaultPrefix = "fleetgraph"

const (
	// Timeout bounds one exchange with Redis.
	Timeout = 2 * time.Second
	// poolSize is a ceiling, not a number to open. Each followed cluster keeps one connection in a blocking read.
	poolSize = 2048
)

// The client would print its own retries to standard error. Failures are reported where they matter.
func init() { logging.Disable() }

// Options says how to reach Redis.
type Options struct {
	// URL starts with redis or rediss, then +sentinel or +cluster unless it is of a single server.
	URL secret.Value
	// CAFile, if set, holds the authorities to trust in place of the system's.
	CAFile string
	// Prefix starts every key, and so keeps gateways that share a server apart.
	Prefix string
}

// Client is a connection to Redis, with a prefix for its keys. It is safe for concurrent use.
type Client struct {
	goredis.UniversalClient
	prefix     string
	membership *membership
}

// Connect checks the options and returns a client. It contacts nothing. Its errors never hold a password.
func Connect(opts Options) (*Client, error) {
	c := &Client{prefix: cmp.Or(opts.Prefix, DefaultPrefix)}
	c.membership = newMembership(c)
	if strings.ContainsAny(c.prefix, "{}") {
		return nil, errors.New("--redis-prefix may not hold braces, which Redis Cluster reads as a hash tag")
	}
	address, err := url.Parse(opts.URL.Reveal())
	// A password with a raw /, ? or # spills into the parts that later errors quote.
	if err != nil || address.Hostname() == "" || strings.Contains(address.EscapedPath()+address.RawQuery+address.Fragment, "@") {
		return nil, errors.New("--redis-url is not a URL such as redis://HOST:6379; percent-encode any password")
	}
	var topology string
	address.Scheme, topology, _ = strings.Cut(address.Scheme, "+")
	if opts.CAFile != "" && address.Scheme != "rediss" {
		return nil, errors.New("--redis-ca-file needs a URL that starts with rediss")
	}
	roots, err := loadRoots(opts.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--redis-ca-file: %w", err)
	}
	if c.UniversalClient, err = open(topology, address.String(), roots); err != nil {
		return nil, fmt.Errorf("--redis-url: %w", err)
	}
	return c, nil
}

func loadRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return roots, nil
}

// open makes a client whose commands end with their context and are not retried, except across the nodes of a Redis Cluster.
func open(topology, address string, roots *x509.CertPool) (goredis.UniversalClient, error) {
	secure := func(config *tls.Config) {
		if config != nil {
			// Without a name, each server is checked against the host that it is reached by.
			config.RootCAs, config.ServerName = roots, ""
		}
	}
	quiet := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch topology {
	case "":
		o, err := goredis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		secure(o.TLSConfig)
		o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries, o.DialTimeout, o.PoolSize = true, -1, 1, Timeout, poolSize
		o.MaintNotificationsConfig = quiet
		return goredis.NewClient(o), nil
	case "sentinel":
		o, err := goredis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		if secure(o.TLSConfig); o.MasterName == "" {
			return nil, errors.New("a Sentinel URL needs ?master_name=NAME")
		}
		o.Username, o.Password = cmp.Or(o.Username, o.SentinelUsername), cmp.Or(o.Password, o.SentinelPassword)
		o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries, o.DialTimeout, o.PoolSize = true, -1, 1, Timeout, poolSize
		return goredis.NewFailoverClient(o), nil
	case "cluster":
		o, err := goredis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		secure(o.TLSConfig)
		o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries, o.DialTimeout, o.PoolSize = true, -1, 1, Timeout, poolSize
		o.MaintNotificationsConfig = quiet
		return goredis.NewClusterClient(o), nil
	default:
		return nil, errors.New("the scheme is none of redis, redis+sentinel and redis+cluster, or the same with rediss")
	}
}

// Key returns the key of a name in one version of its format. Keys with the
// same tag lie on one node of a Redis Cluster.
func (c *Client) Key(version int, tag, name string) string {
	return fmt.Sprintf("%s:v%d:{%s}:%s", c.prefix, version, tag, name)
}

// WithTimeout calls do with a context that ends after [Timeout].
func WithTimeout[T any](ctx context.Context, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return do(ctx)
}
