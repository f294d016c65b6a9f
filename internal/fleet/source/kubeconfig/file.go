package kubeconfig

import (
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

	// Registers the oidc auth provider, and the errors for those that were removed.
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

var errNoContexts = errors.New("no contexts found")

// These are the parts of client-go's errors that quote no more of a kubeconfig than its names.
var (
	loadPhrases = safeerr.Phrases(
		`^error loading config file "[^"]*"`, `yaml: line \d+`, `duplicate name "[^"]*"`, `no kind "[A-Za-z]{1,63}" is registered`,
		`(invalid|unsupported) map key`, `unknown anchor`, `illegal base64 data`, `cannot decode`, `into Go struct field [\w.-]+ of type [\w.\[\]]+`,
		`(did|could) not find expected (key|node content|':'|'-' indicator|',' or '[\]}]')`, `found (unexpected end of stream|unknown escape character)`,
		`(mapping values|block sequence entries|control characters) are not allowed`, `found character that cannot start any token`, `tab character`,
	)
	contextPhrases = safeerr.Phrases(
		`invalid 'proxy-url'`, `unsupported scheme`, `unable to read (certificate-authority|client-cert|client-key)`,
		`(certificate-authority|client-cert|client-key)-data and [a-z-]+ are both specified`, `client-key-data or client-key must be specified`,
		`(command|apiVersion|interactiveMode|env variable name) must be specified`, `invalid interactiveMode`, `allowlist misconfiguration`,
		`authProvider cannot be provided in combination with an exec plugin`, `more than one authentication method found`,
		`without impersonating a user`,
	)
)

// file is one kubeconfig, or the merged files of $KUBECONFIG.
type file struct {
	// path is as the user gave it.
	path  string
	rules *clientcmd.ClientConfigLoadingRules
	// seen is the hash of the content at the last refresh, and loaded at the last load.
	seen, loaded string
	// contexts are those of the last load that succeeded, and err is that of the last load.
	contexts []source.Cluster
	err      error
}

// prefixAmong returns what distinguishes the file from the others that have a
// context of the same name: nothing, its name, or else its path.
func (f *file) prefixAmong(files []*file) string {
	if len(files) == 1 {
		return ""
	}
	name := filepath.Base(f.path)
	if slices.ContainsFunc(files, func(other *file) bool { return other != f && filepath.Base(other.path) == name }) {
		name = filepath.ToSlash(filepath.Clean(f.path))
	}
	return name + "/"
}

// refresh loads the file again if that could change anything.
func (f *file) refresh() {
	// A pipe, such as a shell's <(…), can be read only once.
	if slices.ContainsFunc(f.rules.GetLoadingPrecedence(), isPipe) {
		if f.contexts == nil && f.err == nil {
			f.load()
		}
		return
	}
	previous := f.seen
	f.seen = f.hash()
	if previous != "" && f.seen != previous {
		// Half a file can be valid YAML, so wait until it has stopped changing.
		return
	}
	// A broken context may only lack a file that it refers to.
	if f.seen != f.loaded || slices.ContainsFunc(f.contexts, func(c source.Cluster) bool { return c.Target.Err != nil }) {
		f.loaded = f.seen
		f.load()
	}
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

func (f *file) hash() string {
	hash := sha256.New()
	for _, path := range f.rules.GetLoadingPrecedence() {
		content, err := os.ReadFile(path)
		hash.Write(fmt.Append(content, "\x00", err))
	}
	return string(hash.Sum(nil))
}

func (f *file) load() {
	config, err := f.rules.Load()
	switch {
	case err != nil:
		f.err = fmt.Errorf("kubeconfig %s: %w", f.path, safeerr.Keep(err, loadPhrases))
	case len(config.Contexts) == 0:
		f.err = fmt.Errorf("kubeconfig %s: %w", f.path, errNoContexts)
	default:
		f.contexts, f.err = nil, nil
		for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
			target, err := f.target(config, name)
			if err != nil {
				target = connection.InvalidTarget(target.Server, safeerr.Errorf("context %q of %s: %w", name, f.path, safeerr.Keep(err, contextPhrases)))
			}
			f.contexts = append(f.contexts, source.Cluster{Name: name, Target: target, Config: cache.ClusterConfig{Source: cache.FromKubeconfig}})
		}
	}
}

// target resolves a context. With an error it still returns the server, if that is
// known, so that a cluster keeps its data while only its credentials are broken.
func (f *file) target(config *clientcmdapi.Config, name string) (broken connection.Target, _ error) {
	context := config.Contexts[name]
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if cluster == nil {
		return broken, safeerr.Errorf("its cluster %q is not defined", context.Cluster)
	}
	server, userInfo, serverOK := cutUserInfo(cluster.Server)
	if _, _, proxyOK := cutUserInfo(cluster.ProxyURL); !serverOK || !proxyOK {
		return broken, safeerr.Errorf("the server or proxy-url of its cluster %q is not a valid URL; percent-encode any password", context.Cluster)
	}
	broken.Server = server
	if server == "" {
		return broken, safeerr.Errorf("its cluster %q has no server", context.Cluster)
	}
	// Each context gets its own configuration, because client-go edits a user's
	// plugin settings to suit the cluster, and other contexts may share the user.
	own := clientcmdapi.NewConfig()
	own.Contexts[name], own.Clusters[context.Cluster] = context, cluster
	if user != nil {
		own.AuthInfos[context.AuthInfo] = user.DeepCopy()
	} else if context.AuthInfo != "" {
		return broken, safeerr.Errorf("its user %q is not defined", context.AuthInfo)
	}
	settings, err := json.Marshal(own)
	if err != nil {
		return broken, err
	}
	client := clientcmd.NewNonInteractiveClientConfig(*own, name, &clientcmd.ConfigOverrides{}, f.rules)
	namespace, _, err := client.Namespace()
	if err != nil {
		return broken, err
	}
	resolved, err := client.ClientConfig()
	if err != nil {
		return broken, err
	}
	resolved.Host, _, _ = cutUserInfo(resolved.Host)
	if userInfo != nil {
		// net/http would send these in place of any token.
		resolved.Username, resolved.BearerToken, resolved.BearerTokenFile = userInfo.Username(), "", ""
		resolved.Password, _ = userInfo.Password()
	}
	return connection.NewTarget(resolved, namespace, settings), nil
}

// cutUserInfo takes the user name and password out of an address, which may lack a scheme. It fails
// if the address may hold a password and does not parse, since it is then unknown where the password ends.
func cutUserInfo(address string) (_ string, _ *url.Userinfo, ok bool) {
	if !strings.Contains(address, "@") {
		return address, nil, true
	}
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return "", nil, false
	}
	userInfo := u.User
	u.User = nil
	return strings.TrimPrefix(u.String(), "//"), userInfo, true
}
