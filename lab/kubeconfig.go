package lab

import (
	"context"
	"errors"
	"net/http"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Endpoint is what a kubeconfig needs to know of a cluster: a *Cluster, or a Context.
type Endpoint interface{ kubeContext() Context }

// Context is a way to reach a cluster under a name of the caller's choice, such as through a Proxy or as a User.
type Context struct {
	Name string
	// Config gives the host, the authority's certificate, the bearer token and any proxy.
	Config    *rest.Config
	Namespace string
}

func (c Context) kubeContext() Context  { return c }
func (c *Cluster) kubeContext() Context { return Context{Name: c.Name, Config: c.Config} }

// WriteKubeconfig replaces the file, in one step, with a context for each endpoint. The first is the current one.
func WriteKubeconfig(path string, endpoints ...Endpoint) error {
	file := clientcmdapi.NewConfig()
	for i, endpoint := range endpoints {
		c := endpoint.kubeContext()
		file.Clusters[c.Name] = &clientcmdapi.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData}
		if c.Config.Proxy != nil {
			proxy, err := c.Config.Proxy(&http.Request{})
			if err != nil {
				return err
			}
			file.Clusters[c.Name].ProxyURL = proxy.String()
		}
		file.AuthInfos[c.Name] = &clientcmdapi.AuthInfo{Token: c.Config.BearerToken}
		file.Contexts[c.Name] = &clientcmdapi.Context{Cluster: c.Name, AuthInfo: c.Name, Namespace: c.Namespace}
		if i == 0 {
			file.CurrentContext = c.Name
		}
	}
	if err := clientcmd.WriteToFile(*file, path+".new"); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Kubectl runs kubectl as the administrator and returns its standard output. A --kubeconfig in args wins.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	own := []string{"--kubeconfig=" + c.Kubeconfig, "--cache-dir=" + c.path("kubectl-cache")}
	return output(ctx, "", c.programs["kubectl"], append(own, args...)...)
}

// Apply creates or updates the objects in a stream of YAML documents, by server-side apply.
func (c *Cluster) Apply(ctx context.Context, manifests string) error {
	file, err := os.CreateTemp(c.Dir, "apply-*.yaml")
	if err != nil {
		return err
	}
	_, err = file.WriteString(manifests)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "apply", "--server-side", "--force-conflicts", "--filename", file.Name())
	return err
}
