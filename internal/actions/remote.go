package actions

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// readTime bounds a request that changes nothing. One comes before every write, so a dead cluster costs no more.
	readTime = 10 * time.Second
	// writeTime leaves room for admission webhooks, which may take 10 s each by default.
	writeTime = 30 * time.Second
)

var errOddAnswer = Problem{Code: code.Unavailable, Message: "the cluster's answer is not an API server's"}

// remote is one caller's way to one cluster, for one mutation. It is not safe for concurrent use.
type remote struct {
	cluster string
	caller  *access.Caller
	client  *rest.RESTClient
	// private is a transport that no later mutation will use, or nil.
	private http.RoundTripper
	// broken, once set, is the outcome of every further request.
	broken error
	// discovered holds the resources of the group versions that have been asked about.
	discovered map[schema.GroupVersion][]metav1.APIResource
	// discoveryUser, if set, is impersonated without groups in discovery, which clusters open to system:authenticated.
	discoveryUser string
	// creator is the caller's name, once it is known.
	creator string
}

// connect makes no request. Its failure is that of the first one.
func (w *Writer) connect(ctx context.Context, cluster string) *remote {
	caller := access.FromContext(ctx)
	r := &remote{cluster: cluster, caller: caller, creator: caller.User, discovered: map[schema.GroupVersion][]metav1.APIResource{}}
	if snapshot := w.Store.Snapshot(); snapshot.Cluster(cluster) == nil {
		r.broken = noCluster(view.New(snapshot, view.Options{}), "", cluster)
		return r
	}
	config, err := w.Configs.as(caller, cluster)
	if err != nil {
		r.broken = err
		return r
	}
	if slices.Contains(config.Impersonate.Groups, access.UnauthenticatedGroup) {
		r.discoveryUser = config.Impersonate.UserName
	}
	config = dynamic.ConfigFor(config)
	// Warnings go to the caller, and not to the log.
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	transport, err := rest.TransportFor(config)
	if err == nil {
		// A redirect would take the gateway's credentials and the body to another host.
		stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		r.client, err = rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: transport, CheckRedirect: stay})
	}
	if err != nil {
		r.broken = unusable(cluster)
	} else if config.Dial != nil || config.Proxy != nil {
		// client-go shares a transport only between configurations that it can compare.
		r.private = transport
	}
	return r
}

func (r *remote) close() { utilnet.CloseIdleConnectionsFor(r.private) }

// reply is what an API server says besides the body.
type reply struct {
	// sent means that the request may have reached it.
	sent     bool
	created  bool
	warnings []string
}

// send makes a request, again while it is throttled, and decodes its answer. Only an API server's own errors keep their text.
func (r *remote) send(ctx context.Context, method string, into any, build func(*rest.Request)) (reply, error) {
	if r.broken != nil {
		return reply{}, r.broken
	}
	answer, err := retryThrottled(ctx, func() (reply, error) { return r.sendOnce(ctx, method, into, build) })
	if delay := retryAfter(err); delay > 0 {
		r.broken = unavailable("cluster %q: its API server is throttling requests (429), and did not carry out this one; try again in %s", r.cluster, delay)
		return reply{}, r.broken
	}
	return answer, err
}

func (r *remote) sendOnce(ctx context.Context, method string, into any, build func(*rest.Request)) (reply, error) {
	request := r.client.Verb(method).MaxRetries(0)
	build(request)
	limit := readTime
	if method != http.MethodGet {
		limit = writeTime
		// A client that hangs up must not leave the audit line without an outcome.
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	// client-go runs credential plugins without a context, so the request may outlast ours.
	done := make(chan rest.Result, 1)
	go func() { done <- request.Do(ctx) }()
	select {
	case result := <-done:
		if err := result.Error(); err == nil || errors.As(err, new(apierrors.APIStatus)) {
			return decodeReply(result, into)
		}
	case <-ctx.Done():
	}
	r.broken = unavailable("cluster %q: its API server does not answer; nothing was sent", r.cluster)
	if method == http.MethodGet {
		return reply{}, r.broken
	}
	return reply{sent: true}, unavailable("cluster %q: its API server did not answer", r.cluster)
}

func decodeReply(result rest.Result, into any) (reply, error) {
	answer := reply{sent: true}
	for _, warning := range result.Warnings() {
		answer.warnings = append(answer.warnings, warning.Text)
	}
	// The error from Raw has the delay of the Retry-After header; the one from Error has only the body's.
	body, rawErr := result.Raw()
	err := result.WasCreated(&answer.created).Error()
	switch {
	case retryAfter(rawErr) > retryAfter(err):
		return answer, rawErr
	case err != nil:
		return answer, err
	case utiljson.Unmarshal(body, into) != nil:
		return answer, errOddAnswer
	}
	return answer, nil
}

// noCluster says why a view has no cluster of a name.
func noCluster(v *view.View, field, name string) Problem {
	if err := v.ClustersUnread(); err != nil {
		return Problem{field, err.Error(), code.Unavailable}
	}
	return Problem{field, fmt.Sprintf("there is no cluster %.100q", name), code.NotFound}
}
