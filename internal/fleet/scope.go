package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/fleetgraph/fleetgraph/cache"
)

// scope returns a hash of the settings that decide what a watch of the source sees.
func (s *source) scope(opts Options) string {
	var settings struct {
		WatchSecrets bool
		Account      account
	}
	settings.WatchSecrets = opts.WatchSecrets
	// All replicas read these credentials from one place, where they may change at any time.
	common := s.profile.Source == cache.FromRegistry || s.profile.Source == cache.FromSecret
	if s.config != nil && !common {
		settings.Account = accountOf(s.config)
	}
	text, _ := json.Marshal(settings) // Strings always encode.
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// account tells whose some credentials are, without asking the cluster, which may be down. It leaves
// out what differs between the replicas of one deployment, or changes when credentials are renewed.
type account struct {
	Username, Certificate, Token string
	Plugin                       []string
	Impersonate                  rest.ImpersonationConfig
}

func accountOf(config *rest.Config) account {
	a := account{
		Username: config.Username, Certificate: certificateSubject(config), Impersonate: config.Impersonate,
		Token: cmp.Or(tokenSubject(config.BearerToken), config.BearerTokenFile, config.BearerToken),
	}
	if exec := config.ExecProvider; exec != nil {
		a.Plugin = append([]string{exec.Command}, exec.Args...)
		for _, variable := range exec.Env {
			a.Plugin = append(a.Plugin, variable.Name+"="+variable.Value)
		}
	}
	if provider := config.AuthProvider; provider != nil {
		a.Plugin = append(a.Plugin, provider.Name, tokenSubject(provider.Config["id-token"]))
	}
	return a
}

// tokenAlgorithms are those that Kubernetes accepts.
var tokenAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512, jose.PS256, jose.PS384, jose.PS512,
}

// tokenSubject returns the issuer and subject of a JWT, and nothing for any other token.
func tokenSubject(token string) string {
	parsed, err := jwt.ParseSigned(token, tokenAlgorithms)
	if err != nil {
		return ""
	}
	var claims jwt.Claims
	if parsed.UnsafeClaimsWithoutVerification(&claims) != nil || claims.Subject == "" {
		return ""
	}
	return claims.Issuer + "#" + claims.Subject
}

// certificateSubject returns nothing unless there is a client certificate that can be read.
func certificateSubject(config *rest.Config) string {
	certificates, err := cert.ParseCertsPEM(dataOrFile(config.CertData, config.CertFile))
	if err != nil {
		return ""
	}
	return certificates[0].Subject.String()
}

// dataOrFile returns a setting that a client configuration has either inline or in a file.
func dataOrFile(data []byte, path string) []byte {
	if len(data) == 0 && path != "" {
		data, _ = os.ReadFile(path) // Connecting reports the failure.
	}
	return data
}
