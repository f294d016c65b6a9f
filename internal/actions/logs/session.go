package logs

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// session is one execution's access to the clusters, and what it has used of
// its limits. It is safe for concurrent use.
type session struct {
	configs  remote.Configs
	caller   *access.Caller
	deadline time.Time
	// inFlight is a semaphore for fetches.
	inFlight       chan struct{}
	fetches, bytes atomic.Int64
}

type sessionKey struct{}

// NewContext returns a context with a new session for its caller. Nil configs
// turn logs off. Executions that subscribers share must not have one.
func NewContext(ctx context.Context, configs remote.Configs) context.Context {
	s := &session{configs: configs, caller: access.FromContext(ctx), deadline: time.Now().Add(fetchTimeout), inFlight: make(chan struct{}, concurrentFetches)}
	return context.WithValue(ctx, sessionKey{}, s)
}

func sessionOf(ctx context.Context) (*session, error) {
	s, ok := ctx.Value(sessionKey{}).(*session)
	switch {
	case !ok:
		return nil, view.BadInput("Pod.logs cannot be used in a live query or a change stream: use the subscription `logs`, which follows a pod or a workload")
	case s.configs == nil:
		return nil, code.Errorf(code.Forbidden, "logs are turned off on this gateway; --enable-logs turns them on")
	}
	return s, nil
}

// podName says where a pod is.
type podName struct{ cluster, namespace, name string }

func nameOf(pod view.Object) podName { return podName{pod.Cluster.Name(), pod.Namespace, pod.Name} }

// singleUse closes each connection after its response.
type singleUse struct{ next http.RoundTripper }

// RoundTrip implements [http.RoundTripper].
func (s singleUse) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Close = true
	return s.next.RoundTrip(request)
}

// openLog requests a container's log, with timestamps.
func (s *session) openLog(ctx context.Context, pod podName, opts corev1.PodLogOptions) (io.ReadCloser, error) {
	config, err := s.configs.Impersonating(s.caller, pod.cluster)
	if err != nil {
		return nil, err
	}
	// HTTP/2 would buffer 4 MiB for each stream that a slow subscriber holds up.
	config.NextProtos = []string{"http/1.1"}
	if config.Dial != nil || config.Proxy != nil {
		// client-go gives such a client a transport of its own, whose idle connection nobody would use again.
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return singleUse{next} })
	}
	httpClient, err := remote.HTTPClient(config)
	if err != nil {
		return nil, err
	}
	client, err := corev1client.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	opts.Timestamps = true
	return client.Pods(pod.namespace).GetLogs(pod.name, &opts).MaxRetries(0).Stream(ctx)
}

// userError turns a failed request into an error for the caller. Only the API
// server's and the node's own answers are quoted: other errors may hold hosts or credentials.
func userError(cluster string, err error) error {
	if own := remote.GatewayError(cluster, err); own != nil {
		return own
	}
	var status apierrors.APIStatus
	switch {
	case apierrors.IsForbidden(err), code.Of(err) == code.Forbidden:
		return code.Errorf(code.Forbidden, "%s", err)
	case isNodeError(err):
		return code.Errorf(code.Unavailable, "cluster %q: the pod's node says: %.1000s", cluster, err)
	case errors.As(err, &status):
		return code.Errorf(code.Unavailable, "cluster %q: %s", cluster, status.Status().Message)
	default:
		return code.Errorf(code.Unavailable, "cluster %q: the connection to its API server failed", cluster)
	}
}
