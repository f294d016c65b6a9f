// Package kubeconfig provides the clusters that the operator configures: one for each
// context of the kubeconfig files, or else the cluster that the process runs in.
package kubeconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
)

// inClusterName is the name of the cluster that the process runs in.
const inClusterName = "in-cluster"

// Options selects the kubeconfigs. The zero value selects what kubectl would.
type Options struct {
	// Files are each read separately, never merged.
	Files []string
	// Contexts, if any, are the only contexts to serve.
	Contexts []string
	// MayBeEmpty allows a start without the default kubeconfig, outside a pod.
	MayBeEmpty bool
	// ReloadInterval is how often the files are checked for changes. Default 1 s.
	ReloadInterval time.Duration
	// Logger defaults to slog's default.
	Logger *slog.Logger
}

type provider struct {
	opts  Options
	files []*file
	// optional is set if the files need not exist yet.
	optional bool
	list     atomic.Pointer[source.List]
}

// New reads the named files, else the default ones, else the pod's service account. It contacts no cluster.
// A file that cannot be used is an error, and a context that cannot be used is a cluster with an error.
func New(opts Options) (source.Provider, error) {
	opts.Logger, opts.ReloadInterval = cmp.Or(opts.Logger, slog.Default()), cmp.Or(opts.ReloadInterval, time.Second)
	connection.SetClientLog(opts.Logger)
	files, err := selectFiles(opts.Files)
	if err != nil {
		return nil, err
	}
	p := &provider{opts: opts, files: files}
	filesErr := p.reload()
	if len(opts.Files) > 0 || !errors.Is(filesErr, errNoContexts) {
		return p, filesErr
	}

	config, err := rest.InClusterConfig()
	switch outside := errors.Is(err, rest.ErrNotInCluster); {
	case (outside || errors.Is(err, fs.ErrNotExist)) && opts.MayBeEmpty && len(opts.Contexts) == 0:
		// This is not a pod, or one without a service account token.
		p.optional = true
		return p, nil
	case outside:
		return nil, fmt.Errorf("%w, and this is not a pod: name a file with --kubeconfig", filesErr)
	case err != nil:
		return nil, fmt.Errorf("in-cluster credentials: %w", err)
	}
	if i := slices.IndexFunc(opts.Contexts, func(name string) bool { return name != inClusterName }); i >= 0 {
		return nil, fmt.Errorf("no context %q: %w", opts.Contexts[i], filesErr)
	}
	return inCluster(config)
}

func inCluster(config *rest.Config) (source.Provider, error) {
	// With no file to load, this returns the pod's own namespace.
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{}, &clientcmd.ConfigOverrides{}).Namespace()
	if err != nil {
		return nil, fmt.Errorf("in-cluster namespace: %w", err)
	}
	return source.Static(source.Cluster{
		Name: inClusterName, Target: connection.NewTarget(config, namespace, nil), Config: cache.ClusterConfig{Source: cache.FromInCluster},
	}), nil
}

func selectFiles(paths []string) (files []*file, _ error) {
	if len(paths) == 0 {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		// Migration would write to the user's home directory.
		rules.MigrationRules, rules.WarnIfAllMissing = nil, false
		return []*file{{path: strings.Join(rules.Precedence, string(filepath.ListSeparator)), rules: rules}}, nil
	}
	seen := map[string]bool{}
	for _, path := range paths {
		if path == "" {
			return nil, errors.New("--kubeconfig: the file name is empty")
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, fmt.Errorf("kubeconfig %s: %w", path, err)
		}
		if !seen[absolute] {
			seen[absolute] = true
			files = append(files, &file{path: path, rules: &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}})
		}
	}
	return files, nil
}

// List implements [source.Provider].
func (p *provider) List() *source.List { return p.list.Load() }

// Run implements [source.Provider].
func (p *provider) Run(ctx context.Context, changed async.Signal) {
	var logged string
	for async.Sleep(ctx, p.opts.ReloadInterval) {
		switch err := p.reload(); {
		case err == nil, p.optional && errors.Is(err, errNoContexts) && len(p.List().Clusters) == 0:
			logged = ""
		case err.Error() != logged:
			logged = err.Error()
			p.opts.Logger.Warn("a kubeconfig change cannot be applied in full", "error", err)
		}
		changed.Send()
	}
}

// reload publishes the contexts of all files under distinct names. Despite an error, it publishes what it can.
func (p *provider) reload() error {
	var errs []error
	filesByContext := map[string][]*file{}
	for _, f := range p.files {
		f.refresh()
		errs = append(errs, f.err)
		for _, c := range f.contexts {
			filesByContext[c.Name] = append(filesByContext[c.Name], f)
		}
	}
	list, only := &source.List{}, p.opts.Contexts
	taken, known := map[string]bool{}, map[string]bool{}
	for _, f := range p.files {
		for _, c := range f.contexts {
			context := c.Name
			c.Name = f.prefixAmong(filesByContext[context]) + context
			known[context], known[c.Name] = true, true
			switch {
			case len(only) > 0 && !slices.Contains(only, context) && !slices.Contains(only, c.Name):
			case taken[c.Name]:
				errs = append(errs, fmt.Errorf("kubeconfig %s: another cluster is already called %q", f.path, c.Name))
			default:
				taken[c.Name] = true
				list.Clusters = append(list.Clusters, c)
			}
		}
	}
	p.list.Store(list)
	return cmp.Or(errors.Join(errs...), p.checkContexts(known))
}

// checkContexts fails for a context that was asked for and is in no file.
func (p *provider) checkContexts(known map[string]bool) error {
	i := slices.IndexFunc(p.opts.Contexts, func(name string) bool { return !known[name] })
	if i < 0 {
		return nil
	}
	var paths []string
	for _, f := range p.files {
		paths = append(paths, f.path)
	}
	return fmt.Errorf("kubeconfig %s: no context %q, only %q", strings.Join(paths, ", "), p.opts.Contexts[i], slices.Sorted(maps.Keys(known)))
}
