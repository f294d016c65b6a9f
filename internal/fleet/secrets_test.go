package fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/internal/registry"
)

func secretText(server, user string) string {
	return "apiVersion: v1\nkind: Config\ncurrent-context: c\n" +
		"contexts: [{name: c, context: {cluster: c, user: u}}]\n" +
		"clusters: [{name: c, cluster: {server: '" + server + "'}}]\n" +
		"users: [{name: u, user: {" + user + "}}]\n"
}

func secretOf(name, owner, text string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Data: map[string][]byte{secretKey: []byte(text)}}
	if owner != "" {
		secret.Labels = map[string]string{ClusterNameLabel: owner}
	}
	return secret
}

func foundIn(secrets ...*corev1.Secret) found {
	f := found{}
	for _, secret := range secrets {
		f.put(secret, registry.AllowList{})
	}
	return f
}

func TestOnlyKubeconfigSecretsAreKept(t *testing.T) {
	text := secretText("https://a.example", "token: t")
	assert.Empty(t, foundIn(
		secretOf("prod-ca", "prod", text), secretOf("prod-md-0-x7k2p", "prod", text),
		secretOf("prod-user-kubeconfig", "prod", text), secretOf("machine-kubeconfig", "prod", text),
	))
	assert.Empty(t, foundIn(secretOf("prod-kubeconfig", "prod", text), secretOf("prod-kubeconfig", "other", text)), "it was relabelled")
	assert.Contains(t, foundIn(secretOf("edge-kubeconfig", "", text)), "ns/edge", "another selector picked it")
}

func TestKubeconfigsForPeopleAreNoClusters(t *testing.T) {
	first := secretOf("prod-kubeconfig", "prod", secretText("https://a.example", "token: t"))
	for text, clusters := range map[string]int{
		secretText("https://a.example", "exec: {command: sign-in}"): 1,
		secretText("https://a.example", "token: other"):             1,
		secretText("https://b.example", "token: other"):             2,
	} {
		second := secretOf("prod-user-kubeconfig", "prod-user", text)
		assert.Len(t, foundIn(first, second).sources(), clusters, text)
		assert.Len(t, foundIn(second).sources(), 1, "alone, it is a cluster of that name")
	}
}

func TestSecretsThatConnectAlikeHaveOneFingerprint(t *testing.T) {
	read := func(text string) source { return foundIn(secretOf("a-kubeconfig", "a", text))["ns/a"] }
	clean := secretText("https://a.example", "token: t")
	require.NoError(t, read(clean).err)
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	require.NoError(t, err)
	for _, text := range []string{"# rewritten\n" + clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), string(asJSON)} {
		assert.Equal(t, read(clean).fingerprint, read(text).fingerprint, text)
	}
	assert.NotEqual(t, read(clean).fingerprint, read(secretText("https://a.example", "token: u")).fingerprint)
}

func TestBrokenSecretsSayWhyWithoutTheirContent(t *testing.T) {
	const server = "https://a.example"
	for text, cause := range map[string]string{
		"":                   "is empty",
		"hush: [":            "not a valid kubeconfig",
		"{[hush]: a, b: *c}": "not a valid kubeconfig",
		secretText(server, "exec: {command: hush}"):                                        "may not run a program",
		secretText(server, "auth-provider: {name: hush}"):                                  "may not run a program",
		secretText(server, "tokenFile: /hush"):                                             "may not name a file",
		secretText(server, "client-key: /hush"):                                            "may not name a file",
		secretText(server+"', certificate-authority: '/hush", "token: t"):                  "may not name a file",
		secretText(server, "token: t, as: hush"):                                           "may not impersonate",
		secretText("http://hush.example", "token: t"):                                      "https://",
		secretText("https://me:hush@a.example", "token: t"):                                "may not hold a user name",
		strings.Replace(secretText(server, "token: t"), "u}", "u, namespace: ../hush}", 1): "namespace",
	} {
		src := foundIn(secretOf("a-kubeconfig", "a", text))["ns/a"]
		require.ErrorContains(t, src.err, cause, text)
		assert.ErrorContains(t, src.err, "ns/a-kubeconfig")
		assert.NotContains(t, src.err.Error(), "hush")
		assert.Nil(t, src.config)
	}
}

func TestHubOptionsAreChecked(t *testing.T) {
	f := &Fleet{configured: []source{{name: "a"}, {name: "b"}}, founders: map[string]bool{"a": true, "b": true}}
	all := []string{"*"}
	for cause, opts := range map[string]HubOptions{
		"need --discover-namespace": {Selector: "x"},
		"needs --discover-cluster":  {Namespaces: all},
		`has a cluster "c"`:         {Namespaces: all, Cluster: "c"},
		"--discover-selector:":      {Namespaces: all, Cluster: "a", Selector: "a in"},
		"--discover-allow-host \"":  {Namespaces: all, Cluster: "a", AllowHosts: []string{"https://x"}},
		`--discover-namespace "A"`:  {Namespaces: []string{"A"}, Cluster: "a"},
	} {
		_, err := newHub(f, opts)
		assert.ErrorContains(t, err, cause)
	}
}
