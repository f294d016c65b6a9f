package e2e_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// issuer is an OpenID provider on loopback, with one key at a time.
type issuer struct {
	*httptest.Server
	key atomic.Pointer[jose.JSONWebKey]
}

func newIssuer(t *testing.T) *issuer {
	t.Helper()
	i := &issuer{}
	i.rotate(t, "first")
	i.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var document any = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Load().Public()}}
		if r.URL.Path == "/.well-known/openid-configuration" {
			document = h.Vars{"issuer": "https://" + r.Host, "jwks_uri": "https://" + r.Host + "/keys"}
		}
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(document))
	}))
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) rotate(t *testing.T, id string) {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(jose.RS256)})
}

// token returns a good token of ana's, with some claims changed.
func (i *issuer) token(t *testing.T, changed h.Vars) string {
	t.Helper()
	claims := h.Vars{"iss": i.URL, "aud": "fleetgraph", "sub": "ana", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changed)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: i.key.Load()}, nil)
	require.NoError(t, err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	require.NoError(t, err)
	return token
}

// gateway serves the bare cluster to the issuer's users.
func (i *issuer) gateway(t *testing.T, flags ...string) *h.Gateway {
	t.Helper()
	ca := h.File(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw})))
	return h.Start(t, nil, append(flags, "--kubeconfig", h.Kubeconfig(t, bare(t)), "--log-level", "debug",
		"--auth", "oidc", "--oidc-issuer", i.URL, "--oidc-ca-file", ca, "--auth-audience", "fleetgraph")...).Ready(t)
}
