package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"
)

const (
	// client-go's default of 5 requests a second would page through 100,000 pods in 40 s.
	clientQPS, clientBurst = 100, 200
	// requestTimeout bounds every request but a watch. It is the API server's own default.
	requestTimeout = time.Minute
)

// connection holds the clients of one cluster. They share one transport, so
// that a probe travels the same way as the watches.
type connection struct {
	// typed decodes built-in kinds from protobuf; untyped is the dynamic client's own.
	typed, untyped *rest.RESTClient
	discovery      *discovery.DiscoveryClient
	dialer         *connrotation.Dialer
	authority      *authorityRecorder
	// config and client are what the others were built on.
	config *rest.Config
	client *http.Client
	// fingerprint is that of its source.
	fingerprint [sha256.Size]byte
	// namespace is where to look when a cluster-wide list is forbidden. It is never empty.
	namespace string
}

// connect builds the clients. It makes no request.
func connect(src *source) (*connection, error) {
	if src.err != nil {
		return nil, src.err
	}
	config := src.restConfig()
	// A registered cluster brings a dialer that keeps to the allow-list.
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: requestTimeout}).DialContext
	}
	c := &connection{
		fingerprint: src.fingerprint, namespace: cmp.Or(src.namespace, metav1.NamespaceDefault), dialer: connrotation.NewDialer(config.Dial),
	}
	config.Dial, config.UserAgent = c.dialer.DialContext, "fleetgraph"
	config.QPS, config.Burst = clientQPS, clientBurst
	client, err := httpClientFor(config)
	if err != nil {
		return nil, err
	}
	c.authority = &authorityRecorder{next: client.Transport}
	client.Transport = &throttle{next: c.authority, refusals: map[target]refusal{}}
	c.config, c.client = &rest.Config{Host: config.Host, TLSClientConfig: config.TLSClientConfig, QPS: -1}, client
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.untyped, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), client); err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = codecs
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	if c.typed, err = rest.UnversionedRESTClientForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	return c, nil
}

func httpClientFor(config *rest.Config) (*http.Client, error) {
	var plugin string
	switch {
	case config.ExecProvider != nil:
		plugin = config.ExecProvider.Command
	case config.AuthProvider != nil:
		plugin = config.AuthProvider.Name
	case config.BearerTokenFile != "":
		// By itself client-go would go on sending a refused token for up to a minute.
		config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(config.BearerTokenFile)))
		config.BearerToken, config.BearerTokenFile = "", ""
	}
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	if plugin != "" {
		roundTripper = &pluginGuard{next: roundTripper, plugin: plugin}
	}
	return &http.Client{Transport: roundTripper}, nil
}

// hangUp closes every socket. One that went silent would otherwise be used again.
func (c *connection) hangUp() { c.dialer.CloseAll() }

// probe checks that the API server answers and accepts the credentials, and
// returns its version if it tells.
func (c *connection) probe(ctx context.Context, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := c.get(ctx, "/version")
	// One refusal may only mean that a token has just been replaced, or a socket closed.
	if err != nil && sleep(ctx, firstPause) {
		body, err = c.get(ctx, "/version")
	}
	switch {
	case apierrors.IsForbidden(err), apierrors.IsTooManyRequests(err):
		return "", nil
	case apierrors.IsUnauthorized(err):
		return "", fmt.Errorf("the API server refuses the credentials: %w", err)
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("no answer within %s: %w", timeout, err)
	case err != nil:
		return "", err
	}
	var info version.Info
	if err := json.Unmarshal(body, &info); err != nil {
		return "", fmt.Errorf("the answer to /version is not an API server's: %w", err)
	}
	return info.GitVersion, nil
}

// awaitStartup waits while the API server says that it is not ready: until
// then it denies rights and kinds that it has. It gives up after timeout,
// since a server with one failing check may still serve reads.
func (c *connection) awaitStartup(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for c.starting(ctx) {
		sleep(ctx, firstPause)
	}
}

func (c *connection) starting(ctx context.Context) bool {
	_, err := c.get(ctx, "/readyz")
	if !apierrors.IsForbidden(err) {
		return apierrors.IsInternalError(err)
	}
	// Before it has read its roles a server forbids everything. A proxy may hide just this path.
	if _, err = c.get(ctx, "/version"); err != nil {
		return apierrors.IsForbidden(err)
	}
	_, err = c.get(ctx, "/readyz")
	return apierrors.IsInternalError(err)
}

func (c *connection) get(ctx context.Context, path string) ([]byte, error) {
	result := c.discovery.RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx)
	body, _ := result.Raw()
	return body, result.Error()
}

// answered reports whether err is the API server's own reply.
func answered(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status)
}
