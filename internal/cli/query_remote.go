package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/util/cert"

	"github.com/fleetgraph/fleetgraph/internal/client"
	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/peer"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// tokenVariable has no flag, since other users of a machine can read a command line.
const tokenVariable = "FLEETGRAPH_TOKEN"

// remote holds the flags that name a gateway.
type remote struct {
	url, tokenFile, caFile string
	// from is the flag or the variable that gave url.
	from string
}

func (r *remote) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.url, "url", "", "`URL` of a gateway (default $FLEETGRAPH_URL)")
	flags.StringVar(&r.tokenFile, "token-file", "", "`FILE` with the bearer token for --url (default the token in $"+tokenVariable+")")
	flags.StringVar(&r.caFile, "ca-file", "", "PEM `FILE` of CA certificates for --url (default $FLEETGRAPH_CA_FILE, or the system's)")
}

// chosen reports whether the operation goes to a gateway. Only a flag that selects clusters overrides
// FLEETGRAPH_URL. If any other flag did, a mutation could silently go to the clusters of the user's kubeconfig.
func (r *remote) chosen(l *local) (bool, error) {
	r.from = "--url"
	if r.url == "" && l.given(clusterFlags) == "" {
		r.from = config.VariableName("url")
		r.url = os.Getenv(r.from)
	}
	if flag := l.given(localFlags); r.url != "" && flag != "" {
		return false, fmt.Errorf("--%s has no effect with %s: the gateway has its own settings", flag, r.from)
	}
	if r.url == "" && r.tokenFile+r.caFile != "" {
		return false, errors.New("--token-file and --ca-file need --url")
	}
	return r.url != "", nil
}

func (r *remote) use(ctx context.Context, cmd *cobra.Command, send func(context.Context, *client.Client) error) error {
	endpoint, err := url.Parse(r.url)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return fmt.Errorf("%s: want a URL such as http://127.0.0.1:8080", r.from)
	}
	if strings.Trim(endpoint.Path, "/") == "" {
		endpoint.Path = "/graphql"
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, err = r.tlsConfig()
	if err != nil {
		return fmt.Errorf("--ca-file: %w", err)
	}
	token, err := r.token()
	if err != nil {
		return err
	}
	if !token.IsZero() && endpoint.Scheme == "http" && !peer.IsLoopbackHost(endpoint.Host) {
		cmd.PrintErrln("fleetgraph: the token crosses the network in the clear; use an https URL")
	}
	c := &client.Client{URL: endpoint.String(), Transport: transport, Token: r.token}
	if info, err := os.Stat(r.tokenFile); err == nil && !info.Mode().IsRegular() {
		c.Token = func() (secret.Value, error) { return token, nil } // A pipe can be read only once.
	}
	return send(ctx, c)
}

// tlsConfig returns nil to trust the system's CA certificates.
func (r *remote) tlsConfig() (*tls.Config, error) {
	path := cmp.Or(r.caFile, os.Getenv(config.VariableName("ca-file")))
	if path == "" {
		return nil, nil
	}
	text, err := readText(path, nil)
	if err != nil {
		return nil, err
	}
	pool, err := cert.NewPoolFromBytes([]byte(text))
	return &tls.Config{RootCAs: pool}, err
}

func (r *remote) token() (secret.Value, error) {
	from, token := tokenVariable, os.Getenv(tokenVariable)
	if r.tokenFile != "" {
		text, err := readText(r.tokenFile, nil)
		if err != nil {
			return secret.Value{}, fmt.Errorf("--token-file: %w", err)
		}
		from, token = "--token-file "+r.tokenFile, text
	}
	token = strings.TrimSpace(token)
	switch {
	case token == "" && r.tokenFile != "":
		return secret.Value{}, fmt.Errorf("%s is empty", from)
	case strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return secret.Value{}, fmt.Errorf("%s must hold the token alone, on one line", from)
	}
	return secret.New(token), nil
}
