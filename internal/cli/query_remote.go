package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
	"k8s.io/client-go/util/cert"

	"github.com/fleetgraph/fleetgraph/internal/client"
	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/gateway"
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
	flags.StringVar(&r.tokenFile, "token-file", "", "`FILE` with the bearer token for it (default the token in $"+tokenVariable+")")
	flags.StringVar(&r.caFile, "ca-file", "", "PEM `FILE` of the authorities to trust for it (default $FLEETGRAPH_CA_FILE, or the system's)")
}

// chosen reports whether the operation goes to a gateway. Only a flag that names other clusters beats
// the variable: under any other, a mutation would go unnoticed to the clusters of the user's kubeconfig.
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

func (r *remote) use(ctx context.Context, warnings io.Writer, send func(context.Context, *client.Client) error) error {
	endpoint, err := url.Parse(r.url)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return fmt.Errorf("%s: want a URL such as http://127.0.0.1:8080", r.from)
	}
	if strings.Trim(endpoint.Path, "/") == "" {
		endpoint.Path = "/graphql"
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if path := cmp.Or(r.caFile, os.Getenv(config.VariableName("ca-file"))); path != "" {
		if transport.TLSClientConfig, err = trusting(path); err != nil {
			return fmt.Errorf("--ca-file: %w", err)
		}
	}
	token, err := r.token()
	if err != nil {
		return err
	}
	if token != "" && endpoint.Scheme == "http" && !gateway.IsLoopbackHost(endpoint.Host) {
		_, _ = fmt.Fprintln(warnings, "fleetgraph: the token crosses the network in the clear; use an https URL")
	}
	c := &client.Client{URL: endpoint.String(), Transport: transport, Token: r.token}
	if info, err := os.Stat(r.tokenFile); err == nil && !info.Mode().IsRegular() {
		c.Token = func() (string, error) { return token, nil } // A pipe can be read only once.
	}
	return send(ctx, c)
}

func trusting(path string) (*tls.Config, error) {
	text, err := readText(path, nil)
	if err != nil {
		return nil, err
	}
	pool, err := cert.NewPoolFromBytes([]byte(text))
	return &tls.Config{RootCAs: pool}, err
}

func (r *remote) token() (token string, err error) {
	from := tokenVariable
	if token = os.Getenv(tokenVariable); r.tokenFile != "" {
		if token, err = readText(r.tokenFile, nil); err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		from = "--token-file " + r.tokenFile
	}
	switch token = strings.TrimSpace(token); {
	case token == "" && r.tokenFile != "":
		return "", fmt.Errorf("%s is empty", from)
	case strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return "", fmt.Errorf("%s must hold the token alone, on one line", from)
	}
	return token, nil
}
