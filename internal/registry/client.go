package registry

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
)

const (
	// maxErrorBytes is how much of a failed request's answer is read.
	maxErrorBytes = 1 << 20
	// minMasked keeps a password such as "e" from garbling every error.
	minMasked = 6
)

// Config returns a cluster's client configuration. Every client made from it
// keeps to the allow-list, follows no redirect and ignores the environment's
// proxies, as long as its Dial, Proxy and WrapTransport are wrapped and not replaced.
func (r *Registry) Config(c *Cluster) *rest.Config { return c.config(r.opts.Allow) }

func (c *Cluster) config(allow AllowList) *rest.Config {
	a := c.access
	config := &rest.Config{
		Host: c.Host, BearerToken: a.Token, Username: a.Username, Password: a.Password,
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: a.Insecure, ServerName: a.ServerName,
			CAData: []byte(a.Authority), CertData: []byte(a.Certificate), KeyData: []byte(a.Key),
		},
		Dial: allow.dial,
	}
	config.Proxy = func(request *http.Request) (*url.URL, error) {
		if a.Proxy == "" {
			return nil, nil
		}
		// The dialer sees only the proxy.
		if err := allow.checkUnresolved(request.URL); err != nil {
			return nil, err
		}
		return parseProxy(a.Proxy)
	}
	basic := base64.StdEncoding.EncodeToString([]byte(a.Username + ":" + a.Password))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &guard{next: next, secrets: []string{a.Token, basic, a.Password}}
	})
	return config
}

// guard refuses redirects, to which client-go would send the credentials too.
// It also masks credentials that a server quotes in an error.
type guard struct {
	next    http.RoundTripper
	secrets []string
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (g *guard) WrappedRoundTripper() http.RoundTripper { return g.next }

// RoundTrip implements [http.RoundTripper].
func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest && response.StatusCode != http.StatusNotModified {
		return nil, fmt.Errorf("the server answers with a redirect (%d), which is not followed", response.StatusCode)
	}
	for _, secret := range g.secrets {
		if len(secret) >= minMasked {
			// The length stays, as protobuf needs.
			body = bytes.ReplaceAll(body, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
		}
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
