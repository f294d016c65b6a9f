package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// access is all that is sealed: the credentials, and what decides who is shown them.
type access struct {
	identity
	Authority  string `json:"authority,omitempty"`
	ServerName string `json:"serverName,omitempty"`
	Insecure   bool   `json:"insecure,omitempty"`
	Proxy      string `json:"proxy,omitempty"`
}

// identity is how the gateway proves who it is. It is only ever replaced whole.
type identity struct {
	Token       string `json:"token,omitempty"`
	Username    string `json:"username,omitempty"`
	Password    string `json:"password,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	Key         string `json:"key,omitempty"`
}

const (
	fieldCredentials = "credentials"
	fieldAuthority   = "credentials.certificateAuthority"
	fieldKubeconfig  = "credentials.kubeconfig"
)

func (in CredentialsInput) identity() (id identity) {
	set(&id.Token, in.Token)
	set(&id.Username, in.Username)
	set(&id.Certificate, in.ClientCertificate)
	set(&id.Key, in.ClientKey)
	// Spaces may be part of a password.
	id.Password = strings.TrimRight(ptr.Deref(in.Password, ""), "\r\n")
	return id
}

// connect applies and checks the host, the credentials and the trust.
func (c *Cluster) connect(in ClusterInput, f *Faults) {
	old, credentials := *c, ptr.Deref(in.Credentials, CredentialsInput{})
	id, pasted := credentials.identity(), tidy(ptr.Deref(credentials.Kubeconfig, ""))
	switch {
	case pasted != "" && id != identity{}:
		f.bad(fieldCredentials, "give a kubeconfig or other credentials, not both")
		return
	case pasted != "":
		if !c.paste(pasted, ptr.Deref(credentials.Context, ""), f) {
			return
		}
	case ptr.Deref(credentials.Context, "") != "":
		f.bad("credentials.context", "a context needs a kubeconfig")
	case id != identity{}:
		c.access.identity = id
	}
	set(&c.Host, in.Host)
	c.Host = strings.TrimRight(c.Host, "/")
	c.access.trust(in, credentials.CertificateAuthority, f)

	before := len(*f)
	if _, err := parseHost(c.Host); err != nil {
		f.bad("host", "%v", err)
	}
	c.access.check(f)
	if pasted != "" {
		blamePasted((*f)[before:], in)
	} else if cause := c.exposes(&old); id == (identity{}) && old.Host != "" && cause != "" {
		f.bad(fieldCredentials, "%s needs new credentials: the stored ones go only where they were meant to", cause)
	}
}

// trust applies how the server is reached and verified. A CA and skipping verification each undo the other.
func (a *access) trust(in ClusterInput, authority *string, f *Faults) {
	set(&a.Proxy, in.ProxyURL)
	set(&a.ServerName, in.TLSServerName)
	set(&a.Authority, authority)
	a.Insecure = ptr.Deref(in.InsecureSkipTLSVerify, a.Insecure)
	switch {
	case !a.Insecure || a.Authority == "":
	case authority == nil:
		a.Authority = ""
	case in.InsecureSkipTLSVerify == nil:
		a.Insecure = false
	default:
		f.bad("insecureSkipTlsVerify", "give a certificate authority or skip verification, not both")
	}
}

// exposes names a change that could show old's credentials to someone else, if there is one.
func (c *Cluster) exposes(old *Cluster) string {
	now, was := c.access, old.access
	switch {
	case c.Host != old.Host:
		return "a changed host"
	case now.Proxy != was.Proxy:
		return "a changed proxy"
	case now.ServerName != was.ServerName:
		// Even unverified, the name picks the backend of a load balancer.
		return "a changed TLS server name"
	case now.Insecure && !was.Insecure:
		return "skipping TLS verification"
	case now.Authority != was.Authority && !was.Insecure:
		return "a changed certificate authority"
	}
	return ""
}

func (a *access) check(f *Faults) {
	a.identity.check(f)
	if len(a.Authority) > maxPastedBytes {
		f.add(fieldAuthority, code.LimitExceeded, "it may have at most %d KiB", maxPastedBytes>>10)
	} else if _, err := cert.ParseCertsPEM([]byte(a.Authority)); a.Authority != "" && err != nil {
		f.bad(fieldAuthority, "the certificate authority is not a certificate in PEM form")
	}
	if a.ServerName != "" && !isHost(a.ServerName) {
		f.bad("tlsServerName", "the TLS server name is not a host name")
	}
	if _, err := parseProxy(a.Proxy); a.Proxy != "" && err != nil {
		f.bad("proxyUrl", "%v", err)
	}
}

func (id identity) check(f *Faults) {
	switch {
	case id == identity{}:
		f.bad(fieldCredentials, "there is no token, user name and password, or client certificate and key")
	case max(len(id.Token), len(id.Username), len(id.Password), len(id.Certificate), len(id.Key)) > maxSecretBytes:
		f.add(fieldCredentials, code.LimitExceeded, "a credential may have at most %d KiB", maxSecretBytes>>10)
	case id.Token != "" && id.Username+id.Password != "":
		f.bad(fieldCredentials, "give a token or a user name and password, not both")
	case strings.ContainsFunc(id.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		f.bad("credentials.token", "a token has only visible ASCII characters: no spaces, line breaks or leading Bearer")
	case id.Username != "" && id.Password == "":
		f.bad("credentials.password", "a user name needs a password")
	case id.Password != "" && id.Username == "", strings.Contains(id.Username, ":"):
		f.bad("credentials.username", "a password needs a user name, which has no colon")
	case id.Certificate+id.Key != "":
		// The library's errors may quote the input.
		if _, err := cert.ParseCertsPEM([]byte(id.Certificate)); err != nil {
			f.bad("credentials.clientCertificate", "the client certificate is missing, or is not in PEM form")
		} else if _, err := tls.X509KeyPair([]byte(id.Certificate), []byte(id.Key)); err != nil {
			f.bad("credentials.clientKey", "the client key is missing, is not unencrypted PEM, or is not the certificate's")
		}
	}
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || isName(canonical(host))
}

// parseURL gives errors of its own, since url.Parse quotes the text, password and all.
func parseURL(text, what string, schemes ...string) (*url.URL, error) {
	if len(text) > maxURL {
		return nil, fmt.Errorf("the %s may have at most %d characters", what, maxURL)
	}
	u, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, u.Scheme) || !isHost(u.Hostname()) || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf("the %s must be a URL that starts with %s://, without a query", what, strings.Join(schemes, ":// or "))
	}
	_, err = portOf(u)
	return u, err
}

func parseHost(text string) (*url.URL, error) {
	u, err := parseURL(text, "host", "https")
	if err == nil && u.User != nil {
		return nil, errors.New("the host may not hold a user name or password: they belong in the credentials")
	}
	return u, err
}

func parseProxy(text string) (*url.URL, error) {
	return parseURL(text, "proxy", "http", "https", "socks5")
}
