package fleet

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleetgraph/fleetgraph/cache"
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
	// profile lacks what follows from server and config.
	profile cache.Profile
	labels  map[string]string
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

// awaited is a provider whose kubeconfig need not exist yet.
type awaited struct{ provider }

func (a awaited) sources() ([]source, error) {
	sources, err := a.provider.sources()
	if len(sources) == 0 && errors.Is(err, errNoContexts) {
		return nil, nil
	}
	return sources, err
}

// newProvider picks the provider as kubectl would: the named files, else the
// usual ones, else the pod's service account.
func newProvider(opts Options) (provider, error) {
	if opts.provider != nil {
		return opts.provider, nil
	}
	if len(opts.Kubeconfigs) > 0 {
		return separateKubeconfigs(opts.Kubeconfigs, opts.Contexts)
	}
	usual := usualKubeconfig(opts.Contexts)
	_, usualErr := usual.sources()
	if !errors.Is(usualErr, errNoContexts) {
		return usual, nil
	}
	config, err := rest.InClusterConfig()
	switch outside := errors.Is(err, rest.ErrNotInCluster); {
	case (outside || errors.Is(err, fs.ErrNotExist)) && opts.MayBeEmpty && len(opts.Contexts) == 0:
		// This is no pod, or one without a service account's token.
		return awaited{usual}, nil
	case outside:
		return nil, fmt.Errorf("%w, and this is not a pod: name a file with --kubeconfig", usualErr)
	case err != nil:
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
	return fixed{{name: inClusterName, server: config.Host, namespace: namespace, config: config, profile: cache.Profile{Source: cache.FromInCluster}}}, nil
}
