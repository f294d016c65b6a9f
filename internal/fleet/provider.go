package fleet

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// inClusterName is the name of the cluster that the process runs in.
const inClusterName = "in-cluster"

// provider says which clusters exist. The fleet polls it from one goroutine.
type provider interface {
	// sources returns the clusters, under distinct names. With an error, it
	// still returns the best that it knows.
	sources() ([]source, error)
}

// source says how to reach one cluster. It is immutable.
type source struct {
	name   string
	server string
	// namespace is where to look when a cluster-wide list is forbidden.
	namespace string
	// Either config is set, or err says why there is none.
	config *rest.Config
	err    error
	// fingerprint changes with anything that calls for a new connection.
	fingerprint [sha256.Size]byte
}

// restConfig returns a copy of the configuration.
func (s *source) restConfig() *rest.Config {
	// CopyConfig shares the plugin's settings with the original, and writes to them.
	config := *s.config
	config.ExecProvider = config.ExecProvider.DeepCopy()
	return rest.CopyConfig(&config)
}

// fixed is a provider whose clusters never change.
type fixed []source

func (f fixed) sources() ([]source, error) { return f, nil }

// newProvider picks the provider as kubectl would: the named files, else the
// usual ones, else the pod's service account.
func newProvider(opts Options) (provider, error) {
	if len(opts.Kubeconfigs) > 0 {
		return separateKubeconfigs(opts.Kubeconfigs, opts.Contexts)
	}
	usual := usualKubeconfig(opts.Contexts)
	_, usualErr := usual.sources()
	if !errors.Is(usualErr, errNoContexts) {
		return usual, nil
	}
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, fmt.Errorf("%w, and this is not a pod: name a file with --kubeconfig", usualErr)
	} else if err != nil {
		return nil, fmt.Errorf("in-cluster credentials: %w", err)
	}
	if i := slices.IndexFunc(opts.Contexts, func(name string) bool { return name != inClusterName }); i >= 0 {
		return nil, fmt.Errorf("no context %q: %w", opts.Contexts[i], usualErr)
	}
	// With no file to load, this yields the pod's own namespace.
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{}, &clientcmd.ConfigOverrides{}).Namespace()
	if err != nil {
		return nil, fmt.Errorf("in-cluster namespace: %w", err)
	}
	return fixed{{name: inClusterName, server: config.Host, namespace: namespace, config: config}}, nil
}
