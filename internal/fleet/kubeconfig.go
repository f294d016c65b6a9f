package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	// Registers the oidc auth-provider, and advice on those that were removed.
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetgraph/fleetgraph/cache"
)

var errNoContexts = errors.New("no contexts found")

// kubeconfigs provides one cluster for each context.
type kubeconfigs struct {
	files []*kubeconfig
	// only holds the contexts to serve; none means all.
	only []string
}

// kubeconfig is one file, or the merged files of $KUBECONFIG.
type kubeconfig struct {
	// path is as the user gave it.
	path  string
	rules *clientcmd.ClientConfigLoadingRules
	// seen is the hash of the files at the last look, and loaded at the last load.
	seen, loaded string
	// contexts are those of the last load that succeeded; err is the last load's.
	contexts []source
	err      error
}

func usualKubeconfig(only []string) *kubeconfigs {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// Migration would write to the user's home directory.
	rules.MigrationRules, rules.WarnIfAllMissing = nil, false
	path := strings.Join(rules.Precedence, string(filepath.ListSeparator))
	return &kubeconfigs{files: []*kubeconfig{{path: path, rules: rules}}, only: only}
}

func separateKubeconfigs(paths, only []string) (*kubeconfigs, error) {
	k := &kubeconfigs{only: only}
	given := map[string]bool{}
	for _, path := range paths {
		if path == "" {
			return nil, errors.New("--kubeconfig: the file name is empty")
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, fmt.Errorf("kubeconfig %s: %w", path, err)
		}
		if !given[absolute] {
			given[absolute] = true
			k.files = append(k.files, &kubeconfig{path: path, rules: &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}})
		}
	}
	return k, nil
}

func (k *kubeconfigs) sources() ([]source, error) {
	var errs []error
	holders := map[string][]*kubeconfig{}
	for _, file := range k.files {
		file.refresh()
		errs = append(errs, file.err)
		for _, src := range file.contexts {
			holders[src.name] = append(holders[src.name], file)
		}
	}
	var all []source
	taken, known := map[string]bool{}, map[string]bool{}
	for _, file := range k.files {
		for _, src := range file.contexts {
			context := src.name
			src.name = file.prefixAmong(holders[context]) + context
			known[context], known[src.name] = true, true
			switch {
			case len(k.only) > 0 && !slices.Contains(k.only, context) && !slices.Contains(k.only, src.name):
			case taken[src.name]:
				errs = append(errs, fmt.Errorf("kubeconfig %s: another cluster is already called %q", file.path, src.name))
			default:
				taken[src.name] = true
				all = append(all, src)
			}
		}
	}
	return all, cmp.Or(errors.Join(errs...), k.checkOnly(known))
}

// checkOnly refuses a context that was asked for and is in no file.
func (k *kubeconfigs) checkOnly(known map[string]bool) error {
	for _, name := range k.only {
		if known[name] {
			continue
		}
		var paths []string
		for _, file := range k.files {
			paths = append(paths, file.path)
		}
		return fmt.Errorf("kubeconfig %s: no context %q, only %q", strings.Join(paths, ", "), name, slices.Sorted(maps.Keys(known)))
	}
	return nil
}

// prefixAmong returns what tells the file from the others that hold a context
// of the same name: nothing, its name, or else its path.
func (k *kubeconfig) prefixAmong(holders []*kubeconfig) string {
	if len(holders) == 1 {
		return ""
	}
	name := filepath.Base(k.path)
	if slices.ContainsFunc(holders, func(other *kubeconfig) bool { return other != k && filepath.Base(other.path) == name }) {
		name = filepath.ToSlash(filepath.Clean(k.path))
	}
	return name + "/"
}

// refresh loads the files again if that could change anything.
func (k *kubeconfig) refresh() {
	// A pipe, such as a shell's <(…), can be read only once.
	if slices.ContainsFunc(k.rules.GetLoadingPrecedence(), isPipe) {
		if k.contexts == nil && k.err == nil {
			k.load()
		}
		return
	}
	previous := k.seen
	if k.seen = k.hash(); previous != "" && k.seen != previous {
		// Half a file can be valid YAML, so wait until it has stopped changing.
		return
	}
	// A broken context may only lack a file that it refers to.
	if k.seen == k.loaded && !slices.ContainsFunc(k.contexts, func(src source) bool { return src.err != nil }) {
		return
	}
	k.loaded = k.seen
	k.load()
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

func (k *kubeconfig) load() {
	config, err := k.rules.Load()
	switch {
	case err != nil:
		k.err = fmt.Errorf("kubeconfig %s: %s", k.path, describe(err))
	case len(config.Contexts) == 0:
		k.err = fmt.Errorf("kubeconfig %s: %w", k.path, errNoContexts)
	default:
		k.contexts, k.err = nil, nil
		for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
			k.contexts = append(k.contexts, k.source(config, name))
		}
	}
}

func (k *kubeconfig) hash() string {
	hash := sha256.New()
	for _, path := range k.rules.GetLoadingPrecedence() {
		content, err := os.ReadFile(path)
		hash.Write(content)
		hash.Write([]byte("\x00" + describe(err)))
	}
	return string(hash.Sum(nil))
}

func (k *kubeconfig) source(config *clientcmdapi.Config, name string) source {
	src := source{name: name, profile: cache.Profile{Source: cache.FromKubeconfig}}
	if err := k.resolve(&src, config); err != nil {
		src.err = fmt.Errorf("context %q of %s: %s", name, k.path, describe(err))
		src.fingerprint = sha256.Sum256([]byte(src.err.Error()))
	}
	return src
}

// resolve fills src in from the context of its name.
func (k *kubeconfig) resolve(src *source, config *clientcmdapi.Config) error {
	context := config.Contexts[src.name]
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if cluster == nil {
		return fmt.Errorf("its cluster %q is not defined", context.Cluster)
	}
	for _, address := range []string{cluster.Server, cluster.ProxyURL} {
		// client-go would quote it, and where a malformed password ends cannot be told from its message.
		if _, err := url.Parse(address); err != nil && strings.Contains(address, "@") {
			return fmt.Errorf("the server or proxy-url of its cluster %q is no URL; percent-encode any password", context.Cluster)
		}
	}
	if src.server = cluster.Server; src.server == "" {
		return fmt.Errorf("its cluster %q has no server", context.Cluster)
	}
	// The context gets a configuration of its own: client-go edits a user's
	// plugin settings to suit the cluster, and other contexts may share the user.
	own := clientcmdapi.NewConfig()
	own.Contexts[src.name], own.Clusters[context.Cluster] = context, cluster
	if user != nil {
		own.AuthInfos[context.AuthInfo] = user.DeepCopy()
	} else if context.AuthInfo != "" {
		return fmt.Errorf("its user %q is not defined", context.AuthInfo)
	}
	encoded, err := json.Marshal(own)
	if err != nil {
		return err
	}
	src.fingerprint = sha256.Sum256(encoded)
	client := clientcmd.NewNonInteractiveClientConfig(*own, src.name, &clientcmd.ConfigOverrides{}, k.rules)
	if src.namespace, _, err = client.Namespace(); err != nil {
		return err
	}
	src.config, err = client.ClientConfig()
	return err
}
