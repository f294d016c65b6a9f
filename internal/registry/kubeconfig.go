package registry

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// yamlLine finds the one part of a YAML error that cannot quote the input.
var yamlLine = regexp.MustCompile(`yaml: (line \d+):`)

// paste takes the host, credentials and trust from one context of a kubeconfig.
// Only those values are kept: the text never reaches client-go's loading rules.
func (c *Cluster) paste(text, contextName string, f *Faults) (ok bool) {
	if len(text) > maxPastedBytes {
		f.add(fieldKubeconfig, code.LimitExceeded, "it may have at most %d KiB: keep one context, with `kubectl config view --minify --flatten`", maxPastedBytes>>10)
		return false
	}
	config, err := clientcmd.Load([]byte(text))
	if err != nil {
		where := ""
		if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
			where = ": see " + match[1]
		}
		f.bad(fieldKubeconfig, "it is not a valid kubeconfig%s", where)
		return false
	}
	context, err := pickContext(config, contextName)
	if err != nil {
		f.bad("credentials.context", "%v", err)
		return false
	}
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if refusal := refusePasted(cluster, user); refusal != "" {
		f.bad(fieldKubeconfig, "%s", refusal)
		return false
	}
	c.Host, c.Namespace = cluster.Server, context.Namespace
	c.access = access{
		identity: identity{
			Token: tidy(user.Token), Username: user.Username, Password: user.Password,
			Certificate: tidy(string(user.ClientCertificateData)), Key: tidy(string(user.ClientKeyData)),
		},
		Authority:  tidy(string(cluster.CertificateAuthorityData)),
		ServerName: cluster.TLSServerName, Insecure: cluster.InsecureSkipTLSVerify, Proxy: cluster.ProxyURL,
	}
	return true
}

func pickContext(config *clientcmdapi.Config, name string) (*clientcmdapi.Context, error) {
	if context := config.Contexts[cmp.Or(name, config.CurrentContext)]; context != nil {
		return context, nil
	}
	switch {
	case len(config.Contexts) == 0:
		return nil, errors.New("the kubeconfig has no context")
	case name != "":
		return nil, errors.New("the kubeconfig has no context of this name")
	case len(config.Contexts) == 1:
		for _, only := range config.Contexts {
			return only, nil
		}
	}
	return nil, errors.New("the kubeconfig has several contexts and no current one: name one")
}

func refusePasted(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) string {
	switch {
	case cluster == nil:
		return "the context's cluster is not defined"
	case user == nil:
		return "the context's user is not defined"
	case cluster.InsecureSkipTLSVerify && len(cluster.CertificateAuthorityData) > 0:
		return "it has both a certificate authority and insecure-skip-tls-verify"
	case user.Exec != nil, user.AuthProvider != nil:
		return "this kubeconfig may not run a program (exec, auth-provider): use a service account's token"
	case cluster.CertificateAuthority+user.ClientCertificate+user.ClientKey+user.TokenFile != "":
		return "this kubeconfig may not name a file: embed the content, as `kubectl config view --minify --flatten` does"
	case user.Impersonate+user.ImpersonateUID != "", len(user.ImpersonateGroups)+len(user.ImpersonateUserExtra) > 0:
		return "this kubeconfig may not impersonate (as, as-uid, as-groups, as-user-extra)"
	}
	return ""
}

// blamePasted moves faults to the kubeconfig, unless their field was given beside it.
func blamePasted(faults Faults, in ClusterInput) {
	beside := map[string]*string{
		"host": in.Host, "proxyUrl": in.ProxyURL, "tlsServerName": in.TLSServerName, fieldAuthority: in.Credentials.CertificateAuthority,
	}
	for i, fault := range faults {
		if value, known := beside[fault.Field]; value == nil && (known || strings.HasPrefix(fault.Field, fieldCredentials)) {
			faults[i].Field = fieldKubeconfig
		}
	}
}
