package fleet

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/registry"
)

// ClusterNameLabel is on every Secret that Cluster API writes for a cluster:
// its kubeconfig, but also its authorities' keys and its machines' bootstrap data.
const ClusterNameLabel = "cluster.x-k8s.io/cluster-name"

const (
	secretSuffix = "-kubeconfig"
	secretKey    = "value"
	// userSuffix ends the name under which providers of managed clusters write a second kubeconfig, for people.
	userSuffix = "-user"
)

// found holds the clusters of some Secrets, by name.
type found map[string]source

// discoveredName returns the name of the cluster that a Secret's name stands for, if any.
func discoveredName(secret *corev1.Secret) (name, short string, ok bool) {
	short, ok = strings.CutSuffix(secret.Name, secretSuffix)
	return secret.Namespace + "/" + short, short, ok
}

// put notes a Secret as it is now. Nothing is kept of one that is no cluster's kubeconfig.
func (f found) put(secret *corev1.Secret, allow registry.AllowList) {
	name, short, ok := discoveredName(secret)
	if owner, labelled := secret.Labels[ClusterNameLabel]; !ok || labelled && owner != short {
		f.remove(secret)
		return
	}
	src := source{name: name, labels: secret.Labels, profile: cache.Profile{Source: cache.FromSecret}}
	if foreign, err := readSecret(secret, allow); err != nil {
		src.err = fmt.Errorf("the Secret %s/%s: %w", secret.Namespace, secret.Name, err)
		src.fingerprint = sha256.Sum256([]byte(src.err.Error()))
	} else {
		src.server, src.namespace = foreign.Config.Host, foreign.Namespace
		src.config, src.fingerprint = foreign.Config, foreign.Digest
	}
	f[name] = src
}

func readSecret(secret *corev1.Secret, allow registry.AllowList) (registry.Foreign, error) {
	text, ok := secret.Data[secretKey]
	if !ok {
		return registry.Foreign{}, fmt.Errorf("it has no key %q", secretKey)
	}
	return registry.ReadForeign(string(text), allow)
}

func (f found) remove(secret *corev1.Secret) {
	if name, _, ok := discoveredName(secret); ok {
		delete(f, name)
	}
}

// sources returns the clusters in the order of their names.
func (f found) sources() (sources []source) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if !f.isForPeople(f[name]) {
			sources = append(sources, f[name])
		}
	}
	return sources
}

// isForPeople tells a second kubeconfig from a cluster whose name just ends
// alike. The label cannot: some providers put the longer name there too.
func (f found) isForPeople(src source) bool {
	name, ok := strings.CutSuffix(src.name, userSuffix)
	first, exists := f[name]
	return ok && exists && (src.err != nil || src.server == first.server)
}
