// Package remote sends requests straight to a cluster's API server, impersonating the caller, so that the
// cluster itself decides what they may do. Writes, pod logs and Secret values reach a cluster only through it.
//
// Every error of a [Client] or an [Object] may be shown to the caller: it holds no host, credential or
// Secret value. [UserErrors] converts one for a mutation's payload, and apierrors.IsNotFound and its kin work on it.
package remote

import (
	"context"
	"errors"
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// readTimeout bounds a GET. Discovery precedes every write, so an unreachable cluster costs no more than this.
	readTimeout = 10 * time.Second
	// writeTimeout allows for admission webhooks, which may take 10 s each by default.
	writeTimeout = 30 * time.Second
)

// Configs returns a copy of the gateway's own client configuration for a cluster.
type Configs func(cluster string) (*rest.Config, bool)

// Impersonating returns a configuration whose requests to a cluster are made as the caller.
func (configs Configs) Impersonating(caller *access.Caller, cluster string) (*rest.Config, error) {
	config, ok := configs(cluster)
	if !ok {
		return nil, noConfig(cluster)
	}
	config.UserAgent = "fleetgraph"
	var err error
	config.Impersonate, err = caller.Impersonation(cluster, config)
	return config, err
}

// HTTPClient returns a client that follows no redirect, which would take the gateway's credentials to another host.
func HTTPClient(config *rest.Config) (*http.Client, error) {
	transport, err := connection.NewTransport(config)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, err
}

// Client makes one caller's requests to one cluster during one mutation. It is not safe for concurrent use.
type Client struct {
	cluster string
	rest    *rest.RESTClient
	// err, once set, is returned for every further request.
	err error
	// unshared is a transport that no later client will reuse, or nil.
	unshared http.RoundTripper
	// username is the caller's own name, and impersonation their identity in this cluster.
	username      string
	impersonation rest.ImpersonationConfig
	// discovered caches the resources of each group version.
	discovered map[schema.GroupVersion][]metav1.APIResource
}

// Connect returns a client for the caller in ctx. It sends nothing, and leaves any failure to the first request.
func Connect(ctx context.Context, fleet *cache.Snapshot, configs Configs, cluster string) *Client {
	caller := access.FromContext(ctx)
	c := &Client{cluster: cluster, username: caller.User, discovered: map[schema.GroupVersion][]metav1.APIResource{}}
	if fleet.Cluster(cluster) == nil {
		c.err = UnknownCluster(view.New(fleet, view.Options{}), "", cluster)
		return c
	}
	config, err := configs.Impersonating(caller, cluster)
	if err != nil {
		c.err = err
		return c
	}
	c.impersonation = config.Impersonate
	config = dynamic.ConfigFor(config)
	// Warnings go to the caller, and not to the log.
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	httpClient, err := HTTPClient(config)
	if err == nil {
		c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	}
	if err != nil {
		c.err = noConfig(cluster)
	} else if config.Dial != nil || config.Proxy != nil {
		// client-go shares a transport only between configurations that it can compare.
		c.unshared = httpClient.Transport
	}
	return c
}

// Close releases the connections that no other client shares.
func (c *Client) Close() { utilnet.CloseIdleConnectionsFor(c.unshared) }

// Username returns the caller's name. For the local caller it asks the cluster whose the gateway's credentials are.
func (c *Client) Username(ctx context.Context) (string, error) {
	if c.username != "" {
		return c.username, nil
	}
	var review authenticationv1.SelfSubjectReview
	_, err := c.send(ctx, http.MethodPost, &review, func(request *rest.Request) {
		request.AbsPath(apiPath(authenticationv1.SchemeGroupVersion), "selfsubjectreviews").SetHeader("Content-Type", "application/json").
			Body([]byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`))
	})
	c.username = review.Status.UserInfo.Username
	return c.username, c.translate(err, describe)
}

// Response is what an API server returned besides the body.
type Response struct {
	// Created means that the object did not exist before.
	Created  bool
	Warnings []string
	// sent means that the request may have reached the server.
	sent bool
}

// send makes a request, retries it while it is throttled, and decodes the response.
// Its error must pass through [Client.translate] before it leaves the package.
func (c *Client) send(ctx context.Context, method string, into any, build func(*rest.Request)) (Response, error) {
	if c.err != nil {
		return Response{}, c.err
	}
	response, err := RetryThrottled(ctx, func() (Response, error) { return c.sendOnce(ctx, method, into, build) })
	if delay := RetryAfter(err); delay > 0 {
		c.err = unavailable("cluster %q: its API server is throttling requests (429), and did not carry out this one; try again in %s", c.cluster, delay)
		return Response{}, c.err
	}
	return response, err
}

func (c *Client) sendOnce(ctx context.Context, method string, into any, build func(*rest.Request)) (Response, error) {
	request := c.rest.Verb(method).MaxRetries(0)
	build(request)
	timeout := readTimeout
	if method != http.MethodGet {
		timeout = writeTimeout
		// The audit log needs the outcome even if the caller disconnects.
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err == nil || errors.As(err, new(apierrors.APIStatus)) {
		return decodeResponse(result, into)
	}
	// A transport's error is dropped, because it may hold hosts or credentials.
	c.err = unavailable("cluster %q: its API server does not answer; nothing was sent", c.cluster)
	if method == http.MethodGet {
		return Response{}, c.err
	}
	return Response{sent: true}, unavailable("cluster %q: its API server did not answer", c.cluster)
}

func decodeResponse(result rest.Result, into any) (Response, error) {
	response := Response{sent: true}
	for _, warning := range result.Warnings() {
		response.Warnings = append(response.Warnings, warning.Text)
	}
	// The error from Raw has the delay of the Retry-After header; the one from Error has only the body's.
	body, rawErr := result.Raw()
	err := result.WasCreated(&response.Created).Error()
	switch {
	case RetryAfter(rawErr) > RetryAfter(err):
		return response, rawErr
	case err != nil:
		return response, err
	case utiljson.Unmarshal(body, into) != nil:
		return response, ErrMalformedResponse
	}
	return response, nil
}
