// Package actions holds what goes straight to a cluster and not to the cache:
// the logs of pods, as one answer and as a stream, and the [Writer]'s writes
// and Secret values.
//
// It makes every request in the caller's name, so the cluster itself decides
// what they may do. Pods whose logs are read are found through the caller's view.
package actions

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
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Configs returns how the gateway reaches a cluster, as a copy that may be changed.
type Configs func(cluster string) (*rest.Config, bool)

// Session is one execution's access to the clusters, and what it has used of
// its limits. It is safe for concurrent use.
type Session struct {
	configs  Configs
	caller   *access.Caller
	deadline time.Time
	// slots holds a token for each fetch under way.
	slots          chan struct{}
	fetches, bytes atomic.Int64
}

type sessionKey struct{}

// NewContext returns a context with a new session for its caller. Nil configs
// turn logs off. Executions that subscribers share must not have one.
func NewContext(ctx context.Context, configs Configs) context.Context {
	s := &Session{configs: configs, caller: access.FromContext(ctx), deadline: time.Now().Add(fetchTime), slots: make(chan struct{}, concurrentFetches)}
	return context.WithValue(ctx, sessionKey{}, s)
}

func sessionOf(ctx context.Context) (*Session, error) {
	s, ok := ctx.Value(sessionKey{}).(*Session)
	switch {
	case !ok:
		return nil, view.BadInput("Pod.logs cannot be kept live: use the subscription `logs`, which follows a pod or a workload")
	case s.configs == nil:
		return nil, forbidden("logs are turned off on this gateway; --enable-logs turns them on")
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
func (s *Session) openLog(ctx context.Context, pod podName, opts corev1.PodLogOptions) (io.ReadCloser, error) {
	config, err := s.configs.as(s.caller, pod.cluster)
	if err != nil {
		return nil, err
	}
	// HTTP/2 would buffer 4 MiB for each stream that a slow subscriber holds up.
	config.NextProtos = []string{"http/1.1"}
	if config.Dial != nil || config.Proxy != nil {
		// client-go gives such a client a transport of its own, whose idle connection nobody would use again.
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return singleUse{next} })
	}
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	opts.Timestamps = true

	// client-go runs credential plugins without a context, so the request may outlast ours.
	var body io.ReadCloser
	done := make(chan error, 1)
	go func() {
		var err error
		body, err = client.Pods(pod.namespace).GetLogs(pod.name, &opts).MaxRetries(0).Stream(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return body, err
	case <-ctx.Done():
		return nil, ctx.Err() // A late body is closed with its context.
	}
}

// explain turns a failed request into an error for the caller. Only the API
// server's own answers are quoted: other errors may hold hosts or credentials.
func explain(cluster string, err error) error {
	if own := gatewayFault(cluster, err); own != nil {
		return own
	}
	var status apierrors.APIStatus
	switch {
	case apierrors.IsForbidden(err), code.Of(err) == code.Forbidden:
		return forbidden(err.Error())
	case errors.As(err, &status):
		return unavailable("cluster %q: %s", cluster, status.Status().Message)
	default:
		return unavailable("cluster %q: the connection to its API server failed", cluster)
	}
}

func forbidden(message string) error { return code.Errorf(code.Forbidden, "%s", message) }

func unavailable(format string, args ...any) error {
	return code.Errorf(code.Unavailable, format, args...)
}
