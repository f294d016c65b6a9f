// Package redis is the connection to the Redis that replicas share, and the check that they belong to one fleet.
//
// A [Client] connects and names keys. Two fleets that use one Redis and prefix by mistake must not read each
// other's data, so every user of a client asks [Client.CheckMembership] first. Package replication shares the
// cache over a client. docs/redis.md has the layout of the keys.
package redis

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

// DefaultPrefix is the default of [Options.Prefix].
const DefaultPrefix = "fleetgraph"

const (
	// Timeout limits one round trip to Redis.
	Timeout = 2 * time.Second
	// poolSize is a maximum; connections are opened on demand. Each followed cluster keeps one in a blocking read.
	poolSize = 2048
)

// go-redis would print its retries to standard error. Its callers report the failures that matter.
func init() { logging.Disable() }

// Options says how to reach Redis.
type Options struct {
	// URL has the scheme redis or rediss, with +sentinel or +cluster unless it is a single server. It may hold a password.
	URL secret.Value
	// CAFile, if set, holds the CA certificates to trust instead of the system's.
	CAFile string
	// Prefix starts every key, which keeps fleets that share a server apart.
	Prefix string
}

// Client is a connection to Redis, with a prefix for its keys. It is safe for concurrent use.
type Client struct {
	goredis.UniversalClient
	prefix     string
	membership *membership
}

// Connect validates the options and returns a client, without contacting Redis. Its errors never hold a password.
func Connect(opts Options) (*Client, error) {
	c := &Client{prefix: cmp.Or(opts.Prefix, DefaultPrefix)}
	c.membership = newMembership(c)
	if strings.ContainsAny(c.prefix, "{}") {
		return nil, errors.New("--redis-prefix may not contain braces, which Redis Cluster reads as a hash tag")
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
	c.UniversalClient, err = open(topology, address.String(), roots)
	if err != nil {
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
	if !roots.AppendCertsFromPEM(textfile.TrimBOM(text)) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return roots, nil
}

// open creates a client whose commands end with their context. They are not retried, except across the nodes of a Redis Cluster.
func open(topology, address string, roots *x509.CertPool) (goredis.UniversalClient, error) {
	setRoots := func(config *tls.Config) {
		if config != nil {
			// Without a ServerName, each server's certificate is checked against the host that was dialed.
			config.RootCAs, config.ServerName = roots, ""
		}
	}
	noNotifications := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch topology {
	case "":
		o, err := goredis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		setRoots(o.TLSConfig)
		o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries, o.DialTimeout, o.PoolSize = true, -1, 1, Timeout, poolSize
		o.MaintNotificationsConfig = noNotifications
		return goredis.NewClient(o), nil
	case "sentinel":
		o, err := goredis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		setRoots(o.TLSConfig)
		if o.MasterName == "" {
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
		setRoots(o.TLSConfig)
		o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries, o.DialTimeout, o.PoolSize = true, -1, 1, Timeout, poolSize
		o.MaintNotificationsConfig = noNotifications
		return goredis.NewClusterClient(o), nil
	default:
		return nil, errors.New("the scheme is none of redis, redis+sentinel and redis+cluster, or the same with rediss")
	}
}

// Key returns the key for a name in one version of its format. Keys with the
// same tag are on the same node of a Redis Cluster.
func (c *Client) Key(version int, tag, name string) string {
	return fmt.Sprintf("%s:v%d:{%s}:%s", c.prefix, version, tag, name)
}

// ClusterTag returns the tag for the keys of a cluster. The address must include the server's URL,
// because one name may stand for different clusters.
func ClusterTag(address ...string) string {
	hash := sha256.Sum256([]byte(strings.Join(address, "\x00")))
	return fmt.Sprintf("cluster:%x", hash[:12])
}

// ReplicaID returns the random ID by which other replicas know this process.
func (c *Client) ReplicaID() string { return c.membership.id }

// WithTimeout calls do with a context that ends after [Timeout].
func WithTimeout[T any](ctx context.Context, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return do(ctx)
}
