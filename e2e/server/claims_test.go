package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestOIDCClaims(t *testing.T) {
	t.Parallel()
	i := fixture.NewIssuer(t)
	g := i.Gateway(t, "--oidc-required-claim", "hd=example.com", "--oidc-required-claim", "tier=a,b=c")
	token := func(claims h.Vars) string {
		claims["_claim_sources"] = h.Vars{"source": h.Vars{"endpoint": i.URL + "/claims"}}
		for key, value := range map[string]string{"hd": "example.com", "tier": "a,b=c"} {
			if _, set := claims[key]; !set {
				claims[key] = value
			}
		}
		return i.Token(t, claims)
	}
	good := token(h.Vars{"groups": []string{"dev", "kubeadm:cluster-admins"}, "_claim_names": h.Vars{"address": "source"}})
	assert.Equal(t, `["dev","system:authenticated"]`, g.Bearing(good).Query(t, whoAmI, nil).Get("viewer.groups").Raw)

	for cause, claims := range map[string]h.Vars{
		`claim \"hd\"`:      {"hd": "other.example"},
		`claim \"tier\"`:    {"tier": nil},
		"distributed claim": {"_claim_names": h.Vars{"groups": "source"}},
		"out of the token":  {"hasgroups": true},
		"are reserved":      {"sub": "kubeadm:admin"},
	} {
		assertUnauthenticated(t, g, token(claims), cause)
		assert.Contains(t, g.Bearing(token(claims)).Do(t, whoAmI, nil).Raw, cause)
	}
}
