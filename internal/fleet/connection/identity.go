package connection

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// Identify reads the cluster's [cache.ClusterStatus.Identity].
func (c *Conn) Identify(ctx context.Context, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	uid, err := c.systemUID(ctx)
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return "", err
	}
	return cache.NewIdentity(uid, c.authority.hash()), nil
}

// systemUID returns the UID of the kube-system namespace, which lasts as long as the cluster.
// It tries a list first, because the gateway needs that permission anyway.
func (c *Conn) systemUID(ctx context.Context) (string, error) {
	at := Endpoint{Version: "v1", Resource: "namespaces", Typed: true}
	system, _, err := c.Find(ctx, at, cache.Key{Name: metav1.NamespaceSystem}, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		system, err = c.request(at, metav1.ListOptions{}).Name(metav1.NamespaceSystem).Do(ctx).Get()
	}
	if err != nil || system == nil {
		return "", err
	}
	uid, err := meta.NewAccessor().UID(system)
	return string(uid), err
}

// authorityRecorder records which certificate authority signed the server's certificate in the latest response.
type authorityRecorder struct {
	next   http.RoundTripper
	latest atomic.Pointer[tls.ConnectionState]
}

// RoundTrip implements [http.RoundTripper].
func (a *authorityRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.next.RoundTrip(request)
	if err == nil {
		a.latest.Store(response.TLS)
	}
	return response, err
}

func (a *authorityRecorder) hash() string {
	var authority []byte
	switch state := a.latest.Load(); {
	case state == nil:
		return "none"
	case len(state.VerifiedChains) > 0:
		chain := state.VerifiedChains[0]
		authority = chain[len(chain)-1].RawSubjectPublicKeyInfo
	default:
		// With insecure-skip-tls-verify there is only what the certificate says of its issuer.
		certificate := state.PeerCertificates[0]
		authority = fmt.Append(nil, certificate.RawIssuer, certificate.AuthorityKeyId)
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(authority))
}
