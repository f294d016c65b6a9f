package server_test

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

const whoAmI = `{ viewer { name groups isAdmin } }`

func assertUnauthenticated(t *testing.T, g *h.Gateway, token, why string) {
	t.Helper()
	response := g.Bearing(token).Do(t, whoAmI, nil)
	assert.Equal(t, "UNAUTHENTICATED", response.Get("errors.0.extensions.code").Str, why)
	assert.False(t, response.Get("data").Exists(), why)
	assert.NotContains(t, response.Raw+g.Log(), token[strings.LastIndex(token, ".")+1:], why)
}

func TestOIDCTokens(t *testing.T) {
	t.Parallel()
	i, stranger := fixture.NewIssuer(t), fixture.NewIssuer(t)
	g := i.Gateway(t, "--admin-group", "ops")
	good := i.Token(t, h.Vars{"groups": []string{"ops", "system:masters"}})
	assert.JSONEq(t, `{"name": "ana", "groups": ["ops", "system:authenticated"], "isAdmin": true}`, g.Bearing(good).Query(t, whoAmI, nil).Get("viewer").Raw)

	for why, token := range map[string]string{
		"audience":    i.Token(t, h.Vars{"aud": "another"}),
		"issuer":      i.Token(t, h.Vars{"iss": stranger.URL}),
		"key":         stranger.Token(t, h.Vars{"iss": i.URL}),
		"expired":     i.Token(t, h.Vars{"exp": time.Now().Add(-time.Minute).Unix()}),
		"system name": i.Token(t, h.Vars{"sub": "system:admin"}),
		"not a JWT":   "just-some-text",
	} {
		assertUnauthenticated(t, g, token, why)
	}

	retired := i.Token(t, h.Vars{"sub": "late"})
	i.Rotate(t, "second")
	assert.Equal(t, "bo", g.Bearing(i.Token(t, h.Vars{"sub": "bo"})).Query(t, whoAmI, nil).Get("viewer.name").Str)
	assertUnauthenticated(t, g, retired, "retired key")
	assert.NotContains(t, g.Log(), good)
}

func TestStreamsEndWhenTheirTokenExpires(t *testing.T) {
	t.Parallel()
	i := fixture.NewIssuer(t)
	g, expires := i.Gateway(t), time.Now().Add(10*time.Second).Truncate(time.Second)
	g = g.Bearing(i.Token(t, h.Vars{"exp": expires.Unix()}))
	var streams []h.Stream
	for _, transport := range []h.Transport{h.Socket, h.OlderSocket, h.SSE} {
		for _, query := range []string{`subscription { clusters { synced } }`, `query @live { viewer { name } }`} {
			stream := g.Stream(t, transport, query, nil)
			first, err := stream.Read()
			require.NoError(t, err)
			require.True(t, first.Get("data").IsObject(), first.Raw)
			streams = append(streams, stream)
		}
	}
	for _, stream := range streams {
		last, err := stream.Read()
		for ; err == nil; last, err = stream.Read() {
			assert.False(t, last.Get("errors").Exists(), last.Raw)
		}
		if !strings.Contains(err.Error(), "StatusCode(4403)") {
			assert.ErrorIs(t, err, io.EOF)
		}
		assert.False(t, time.Now().Before(expires), "it ended early")
	}
}

func TestKubernetesTokensGoToOneCluster(t *testing.T) {
	t.Parallel()
	c := fixture.Bare(t)
	namespace := h.Namespace(t, c)
	h.Kubectl(t, c, "create", "serviceaccount", "robot", "--namespace", namespace)
	request := func(flags ...string) string {
		return strings.TrimSpace(h.Kubectl(t, c, append([]string{"create", "token", "robot", "--namespace", namespace}, flags...)...))
	}
	ours, theirs, usual := request("--audience=fleetgraph"), request("--audience=another"), request()
	home, other := h.NewFront(t, c), h.NewFront(t, c)
	home.Name, other.Name = "home", "other"
	flags := []string{"--kubeconfig", h.Kubeconfig(t, home, other), "--log-level=debug", "--auth=kubernetes", "--auth-cluster=home",
		"--config", h.File(t, "config.yaml", `clusters: {other: {user-prefix: "home:"}}`)}

	g := h.Start(t, nil, append(flags, "--auth-audience=fleetgraph")...).Ready(t)
	name := "system:serviceaccount:" + namespace + ":robot"
	assert.Equal(t, name, g.Bearing(ours).Query(t, `{ viewer { name } pods { totalCount } }`, nil).Get("viewer.name").Str)
	assert.Equal(t, name, g.Bearing(ours).Subscribe(t, "query @live "+whoAmI, nil).Next().Get("name").Str)
	assertUnauthenticated(t, g, theirs, "another audience")
	assertUnauthenticated(t, g, usual, "the API server's audience")
	assert.NotContains(t, g.Log(), ours)

	g = h.Start(t, nil, flags...).Ready(t)
	assert.Equal(t, name, g.Bearing(usual).Query(t, whoAmI, nil).Get("viewer.name").Str)
	assertUnauthenticated(t, g, ours, "not the API server's audience")

	assert.Contains(t, other.Requests(), "/apis/authorization.k8s.io/v1/subjectaccessreviews")
	for _, token := range []string{ours, theirs, usual} {
		assert.True(t, home.Saw(token))
		assert.False(t, other.Saw(token))
	}
}

func TestTLSFollowsItsFiles(t *testing.T) {
	t.Parallel()
	certFile, keyFile := h.File(t, "tls.crt", ""), h.File(t, "tls.key", "")
	flags := []string{"--kubeconfig", h.Kubeconfig(t, fixture.Bare(t)), "--tls-cert-file", certFile, "--tls-key-file", keyFile}
	empty := h.Launch(t, nil, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	require.Error(t, empty.Wait())
	assert.Contains(t, empty.Log(), "--tls-cert-file")

	first := fixture.WriteCertificate(t, certFile, keyFile)
	g := h.Start(t, nil, flags...)
	require.True(t, strings.HasPrefix(g.URL, "https://"), g.URL)
	ask := func(t h.T, client *http.Client) {
		response, err := client.Get(g.URL + "/graphql?query={__typename}")
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Contains(t, response.Proto+string(body), `HTTP/2.0{"data":{"__typename":"Query"}`)
	}
	ask(t, first)
	//nolint:bodyclose // The library owns the body.
	conn, _, err := websocket.Dial(t.Context(), g.URL+"/graphql", &websocket.DialOptions{
		HTTPClient: first, Subprotocols: []string{string(h.Socket)}, HTTPHeader: http.Header{"Origin": {g.URL}},
	})
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	require.NoError(t, wsjson.Write(t.Context(), conn, h.Vars{"type": "connection_init"}))
	_, ack, err := conn.Read(t.Context())
	require.NoError(t, err)
	assert.Contains(t, string(ack), "connection_ack")

	require.NoError(t, os.WriteFile(keyFile, []byte("half written"), 0o600))
	h.Eventually(t, func(t h.T) {
		ask(t, first)
		assert.Contains(t, g.Log(), "the last certificate stays")
	})
	second := fixture.WriteCertificate(t, certFile, keyFile)
	h.Eventually(t, func(t h.T) { ask(t, second) })
}
