package kubeconfig

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
)

// Each case puts a marker where a credential would be, in a kubeconfig that fails somewhere between parsing and the first response.
func TestErrorsNameTheCauseAndNoCredential(t *testing.T) {
	const marker = "MARKERmarker"
	// The server echoes whatever it is sent, as a careless proxy does.
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, "rejected "+r.Header.Get("Authorization")+" "+password, http.StatusInternalServerError)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusMethodNotAllowed) }))
	defer proxy.Close()
	withUser := func(url, userInfo string) string { return strings.Replace(url, "://", "://"+userInfo+"@", 1) }
	plugin := func(output string) string {
		return fmt.Sprintf(`exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [-c, %q]}`, output)
	}
	const credential = `echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": %s}'`
	encoded := base64.StdEncoding.EncodeToString([]byte(marker))
	key := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte(marker)}))

	for name, test := range map[string]struct{ server, cluster, user, want string }{
		"YAML tag":              {user: "token: !!int " + marker, want: "cannot decode"},
		"YAML key":              {user: "token: {[" + marker + "]: a}", want: "map key"},
		"YAML quote":            {user: "token: '" + marker, want: "found unexpected end of stream"},
		"wrong type":            {user: "token: [" + marker + "]", want: "cannot unmarshal"},
		"not base64":            {user: "client-key-data: " + marker + "!", want: "illegal base64"},
		"key that is not PEM":   {user: "client-certificate-data: " + encoded + ", client-key-data: " + encoded, want: "PEM"},
		"key as a certificate":  {user: "client-certificate-data: " + key + ", client-key-data: " + key, want: "may have been switched"},
		"key as a file name":    {user: "client-certificate-data: " + encoded + ", client-key: " + strings.Repeat(marker, 40), want: "unable to read client-key"},
		"token as a file name":  {user: "tokenFile: " + strings.Repeat(marker, 40), want: "file name"},
		"two methods":           {user: "token: " + marker + ", username: me, password: " + marker, want: "more than one authentication method"},
		"token with a newline":  {user: `token: "` + marker + `\n"`, want: "invalid header field value"},
		"echoed token":          {user: "token: " + marker, want: "rejected Bearer ***"},
		"echoed password":       {user: "username: me, password: " + marker, want: "rejected Basic ***"},
		"password in the URL":   {server: withUser(server.URL, "me:"+marker), user: "token: other", want: "rejected Basic ***"},
		"token in the URL":      {server: withUser(closed.URL, marker), want: "connection refused"},
		"URL without a scheme":  {server: "me:" + marker + "@" + closed.Listener.Addr().String(), want: "connection refused"},
		"malformed URL":         {server: withUser(closed.URL, "me:"+marker+"%zz"), want: "percent-encode"},
		"proxy password":        {cluster: fmt.Sprintf("proxy-url: %q", withUser(closed.URL, "me:"+marker)), want: "proxyconnect"},
		"proxy rejects CONNECT": {cluster: fmt.Sprintf("proxy-url: %q", withUser(proxy.URL, "me:"+marker)), want: "Method Not Allowed"},
		"removed provider":      {user: "auth-provider: {name: gcp, config: {access-token: " + marker + "}}", want: "gke-gcloud-auth-plugin"},
		"plugin's version":      {user: plugin(`echo '{"apiVersion": "client.authentication.k8s.io/v1alpha1", "kind": "ExecCredential"}'`), want: "v1alpha1"},
		"proxy scheme":          {cluster: "proxy-url: 'ftp://me:" + marker + "@proxy.invalid'", want: "proxy-url"},
		"plugin's argument":     {user: plugin("exit 3 # " + marker), want: "failed with exit code 3"},
		"plugin's output":       {user: plugin("echo " + marker), want: "decoding stdout"},
		"plugin's kind":         {user: plugin(`echo '{"apiVersion": "` + marker + `", "kind": "` + marker + `"}'`), want: "decoding stdout"},
		"plugin's token echoed": {user: plugin(fmt.Sprintf(credential, `{"token": "`+marker+`"}`)), want: "rejected Bearer ***"},
		"plugin's key":          {user: plugin(fmt.Sprintf(credential, `{"clientCertificateData": "`+marker+`", "clientKeyData": "`+marker+`"}`)), want: "failed parsing client key"},
		"OIDC token": {
			user: fmt.Sprintf("auth-provider: {name: oidc, config: {idp-issuer-url: %q, client-id: a, id-token: %s}}", closed.URL, marker), want: "not a valid JWT",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if test.server == "" {
				test.server = server.URL
			}
			path := writeFile(t, filepath.Join(t.TempDir(), "config"), fmt.Sprintf(
				"contexts: [{name: a, context: {cluster: c, user: u}}]\nclusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true, %s}}]\nusers: [{name: u, user: {%s}}]\n",
				test.server, test.cluster, test.user))
			var logged bytes.Buffer
			p, err := New(Options{Files: []string{path}, Logger: slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))})
			shown := fmt.Sprint(err)
			if err == nil {
				target, described := p.List().Clusters[0].Target, cache.ClusterConfig{}
				target.Describe(&described)
				shown = fmt.Sprintf("%s\n%+v %+v", connection.Check(t.Context(), target, nil, time.Minute).Message, target, described)
			}
			require.Contains(t, shown, test.want)
			for _, form := range []string{marker, encoded, base64.StdEncoding.EncodeToString([]byte("me:" + marker))} {
				assert.NotContains(t, shown+logged.String(), form)
			}
		})
	}
}
