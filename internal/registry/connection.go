package registry

import (
	"strings"

	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

// Target returns how to reach a cluster, within the registry's allow-list.
func (r *Registry) Target(c *Cluster) connection.Target {
	return c.settings.Target(c.Host, c.Namespace, r.opts.Allow)
}

func trimmed(text secret.Value) secret.Value { return secret.New(textfile.Trim(text.Reveal())) }

func (in CredentialsInput) credentials() untrusted.Credentials {
	return untrusted.Credentials{
		Token: trimmed(in.Token), Username: textfile.Trim(in.Username),
		Certificate: textfile.Trim(in.ClientCertificate), Key: trimmed(in.ClientKey),
		// Spaces may be part of a password.
		Password: secret.New(strings.TrimRight(in.Password.Reveal(), "\r\n")),
	}
}

// applyConnection applies and validates the host, the credentials and the TLS and proxy settings.
func (c *Cluster) applyConnection(in ClusterInput) (errs code.UserErrors) {
	old, given := *c, ptr.Deref(in.Credentials, CredentialsInput{})
	credentials := given.credentials()
	hasCredentials, hasKubeconfig := credentials != untrusted.Credentials{}, !trimmed(given.Kubeconfig).IsZero()
	switch {
	case hasKubeconfig && hasCredentials:
		return userError(untrusted.FieldCredentials, code.BadUserInput, "give a kubeconfig or other credentials, not both")
	case hasKubeconfig:
		context, errs := untrusted.ParseKubeconfig(given.Kubeconfig, given.Context)
		if errs != nil {
			return errs
		}
		c.Host, c.Namespace, c.settings = context.Host, context.Namespace, context.Settings
	case given.Context != "":
		errs.Add("credentials.context", code.BadUserInput, "a context needs a kubeconfig")
	case hasCredentials:
		c.settings.Credentials = credentials
	}
	set(&c.Host, in.Host)
	c.Host = strings.TrimRight(c.Host, "/")
	if in.ProxyURL != nil {
		c.settings.Proxy = trimmed(*in.ProxyURL)
	}
	c.applyTLS(in, given.CertificateAuthority, &errs)

	invalid := c.settings.Validate(c.Host)
	if hasKubeconfig {
		attributeToKubeconfig(invalid, in)
	} else if change := c.exposingChange(&old); !hasCredentials && old.Host != "" && change != "" {
		invalid.Add(untrusted.FieldCredentials, code.BadUserInput, "%s needs new credentials: the stored ones are sent only to the server that they were given for", change)
	}
	return append(errs, invalid...)
}

// applyTLS applies how the server is verified. Setting a CA turns verification on, and turning it off removes the CA.
func (c *Cluster) applyTLS(in ClusterInput, authority *string, errs *code.UserErrors) {
	s := &c.settings
	set(&s.ServerName, in.TLSServerName)
	set(&s.Authority, authority)
	s.Insecure = ptr.Deref(in.InsecureSkipTLSVerify, s.Insecure)
	switch {
	case !s.Insecure || s.Authority == "":
	case authority == nil:
		s.Authority = ""
	case in.InsecureSkipTLSVerify == nil:
		s.Insecure = false
	default:
		errs.Add("insecureSkipTlsVerify", code.BadUserInput, "give a certificate authority or skip verification, not both")
	}
}

// exposingChange names a change that could send old's credentials to someone else, if there is one.
func (c *Cluster) exposingChange(old *Cluster) string {
	now, was := c.settings, old.settings
	switch {
	case c.Host != old.Host:
		return "a changed host"
	case now.Proxy != was.Proxy:
		return "a changed proxy"
	case now.ServerName != was.ServerName:
		// Even without verification, the name picks the backend of a load balancer.
		return "a changed TLS server name"
	case now.Insecure && !was.Insecure:
		return "skipping TLS verification"
	case now.Authority != was.Authority && !was.Insecure:
		return "a changed certificate authority"
	}
	return ""
}

// attributeToKubeconfig points errors at the kubeconfig field, unless their own field was also given.
func attributeToKubeconfig(errs code.UserErrors, in ClusterInput) {
	overridden := map[string]bool{
		"host": in.Host != nil, "proxyUrl": in.ProxyURL != nil, "tlsServerName": in.TLSServerName != nil,
		untrusted.FieldAuthority: in.Credentials.CertificateAuthority != nil,
	}
	for i, err := range errs {
		if given, known := overridden[err.Field]; !given && (known || strings.HasPrefix(err.Field, untrusted.FieldCredentials)) {
			errs[i].Field = untrusted.FieldKubeconfig
		}
	}
}
