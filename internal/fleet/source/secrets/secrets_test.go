package secrets

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
)

func secretText(server, user string) string {
	return "apiVersion: v1\nkind: Config\ncurrent-context: c\n" +
		"contexts: [{name: c, context: {cluster: c, user: u}}]\n" +
		"clusters: [{name: c, cluster: {server: '" + server + "'}}]\n" +
		"users: [{name: u, user: {" + user + "}}]\n"
}

func secretOf(name, owner, text string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Data: map[string][]byte{dataKey: []byte(text)}}
	if owner != "" {
		secret.Labels = map[string]string{ClusterNameLabel: owner}
	}
	return secret
}

func foundIn(secrets ...*corev1.Secret) clusters {
	f := clusters{}
	for _, secret := range secrets {
		f.put(secret, untrusted.AllowList{})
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
	for text, want := range map[string]int{
		secretText("https://a.example", "exec: {command: sign-in}"): 1,
		secretText("https://a.example", "token: other"):             1,
		secretText("https://b.example", "token: other"):             2,
	} {
		second := secretOf("prod-user-kubeconfig", "prod-user", text)
		assert.Len(t, foundIn(first, second).sorted(), want, text)
		assert.Len(t, foundIn(second).sorted(), 1, "alone, it is a cluster of that name")
	}
}

func TestSecretsThatConnectAlikeHaveOneFingerprint(t *testing.T) {
	read := func(text string) connection.Target {
		return foundIn(secretOf("a-kubeconfig", "a", text))["ns/a"].Target
	}
	clean := secretText("https://a.example", "token: t")
	require.NoError(t, read(clean).Err)
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	require.NoError(t, err)
	for _, text := range []string{"# rewritten\n" + clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), string(asJSON)} {
		assert.Equal(t, read(clean).Fingerprint, read(text).Fingerprint, text)
	}
	assert.NotEqual(t, read(clean).Fingerprint, read(secretText("https://a.example", "token: u")).Fingerprint)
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
		target := foundIn(secretOf("a-kubeconfig", "a", text))["ns/a"].Target
		require.ErrorContains(t, target.Err, cause, text)
		assert.ErrorContains(t, target.Err, "ns/a-kubeconfig")
		assert.NotContains(t, target.Err.Error(), "hush")
		assert.Nil(t, target.Config())
	}
}

func TestOptionsAreChecked(t *testing.T) {
	configured := source.Static(source.Cluster{Name: "a"}, source.Cluster{Name: "b"})
	all := []string{"*"}
	for cause, opts := range map[string]Options{
		"need --discover-namespace": {Selector: "x"},
		"needs --discover-cluster":  {Namespaces: all},
		`has a cluster "c"`:         {Namespaces: all, Cluster: "c"},
		"--discover-selector:":      {Namespaces: all, Cluster: "a", Selector: "a in"},
		"--discover-allow-host \"":  {Namespaces: all, Cluster: "a", AllowHosts: []string{"https://x"}},
		`--discover-namespace "A"`:  {Namespaces: []string{"A"}, Cluster: "a"},
	} {
		_, err := New(configured, opts, nil)
		assert.ErrorContains(t, err, cause)
	}
}

// lines receives each record of a log.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestAWatchThatEndsIsFollowedByAListAndItsErrorIsLogged(t *testing.T) {
	const failure = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": "no etcd"}}`
	for event, warning := range map[string]string{
		`{"type": "BOOKMARK", "object": {"apiVersion": "v1", "kind": "Secret", "metadata": {"resourceVersion": "2"}}}`: "",
		fmt.Sprintf(failure, http.StatusInternalServerError):                                                           "no etcd",
		fmt.Sprintf(failure, http.StatusTooManyRequests):                                                               "no etcd",
	} {
		requests, logged := make(lines, 3), make(lines, 1)
		hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			verb, body := "list", `{"apiVersion": "v1", "kind": "SecretList", "metadata": {"resourceVersion": "1"}}`
			if r.URL.Query().Has("watch") {
				verb, body = "watch", event
			}
			fmt.Fprint(requests, verb)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		}))
		configured := source.Static(source.Cluster{Name: "hub", Target: connection.NewTarget(&rest.Config{Host: hub.URL}, "", nil)})
		p, err := New(configured, Options{Namespaces: []string{"ns"}}, slog.New(slog.NewTextHandler(logged, nil)))
		require.NoError(t, err)
		running := async.Start(t.Context(), func(ctx context.Context) { p.Run(ctx, async.NewSignal()) })
		assert.Equal(t, []string{"list", "watch", "list"}, []string{<-requests, <-requests, <-requests}, event)
		running.Stop()
		hub.Close()
		close(logged)
		line := <-logged
		assert.Contains(t, line, warning, event)
		assert.Equal(t, warning == "", line == "", event)
	}
}
