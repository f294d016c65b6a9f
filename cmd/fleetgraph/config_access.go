package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/server"
)

func (c *config) addAccessFlags(flags *pflag.FlagSet) {
	a := &c.access
	flags.StringVar(&c.auth, "auth", "none", "`MODE` of authentication: none (your own rights, on loopback only), kubernetes or oidc")
	flags.StringVar(&a.AuthCluster, "auth-cluster", "", "`NAME` of the cluster that reviews tokens, under --auth kubernetes (default the only one)")
	flags.StringArrayVar(&a.Audiences, "auth-audience", nil, "`AUDIENCE` that a token must be meant for; repeatable (default the API server's; needed for oidc)")
	durationVar(flags, &a.Grace, "auth-grace", access.DefaultGrace, "how long a cluster's last verdicts hold while it gives no new ones")
	flags.StringArrayVar(&a.AdminGroups, "admin-group", nil, "`GROUP` whose members are the gateway's admins; repeatable")
	flags.StringVar(&a.OIDC.Issuer, "oidc-issuer", "", "https `URL` of the issuer, exactly as its tokens state it")
	flags.StringVar(&a.OIDC.CAFile, "oidc-ca-file", "", "PEM `FILE` of the authorities to trust for the issuer (default the system's)")
	flags.StringVar(&a.OIDC.UserClaim, "oidc-user-claim", "", "`CLAIM` that holds the user's name (default sub)")
	flags.StringVar(&a.OIDC.GroupsClaim, "oidc-groups-claim", "", "`CLAIM` that holds the user's groups (default groups)")
	flags.StringArrayVar(&a.OIDC.RequiredClaims, "oidc-required-claim", nil, "`KEY=VALUE` of a claim that every token must have; repeatable")
	flags.StringVar(&c.tlsCertFile, "tls-cert-file", "", "PEM `FILE` of the certificate chain to serve HTTPS with; read again when it changes")
	flags.StringVar(&c.tlsKeyFile, "tls-key-file", "", "PEM `FILE` of that certificate's key")
}

// modesOf returns the modes under which a flag has an effect, or nil if it has under all.
func modesOf(flag string) []string {
	switch {
	case flag == "auth-cluster":
		return []string{"kubernetes"}
	case strings.HasPrefix(flag, "oidc-"):
		return []string{"oidc"}
	case strings.HasPrefix(flag, "auth-"), flag == "admin-group":
		return []string{"kubernetes", "oidc"}
	}
	return nil
}

// checkAccess refuses a setting that would be ignored: whoever gave it believes that it protects them.
func (c *config) checkAccess(flags *pflag.FlagSet) (err error) {
	if !slices.Contains([]string{"none", "kubernetes", "oidc"}, c.auth) {
		return fmt.Errorf("--auth %q is not one of none, kubernetes and oidc", c.auth)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if modes := modesOf(flag.Name); flag.Changed && modes != nil && !slices.Contains(modes, c.auth) {
			err = errors.Join(err, fmt.Errorf("--%s needs --auth %s, not --auth %s", flag.Name, strings.Join(modes, " or "), c.auth))
		}
	})
	switch {
	case err != nil:
		return err
	case c.access.Grace <= 0:
		return errors.New("--auth-grace must be above zero; for next to none, give 1s")
	case (c.tlsCertFile == "") != (c.tlsKeyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file go together")
	case c.auth != "none":
		return nil
	case len(c.access.Prefixes) > 0:
		return errors.New("a cluster's user-prefix and group-prefix need --auth kubernetes or oidc, not --auth none")
	}
	if c.listen, err = server.LoopbackAddress(c.listen); err != nil {
		return fmt.Errorf("--listen with --auth none: %w", err)
	}
	return nil
}

func (c *config) setPrefix(cluster, key, prefix string) {
	if c.access.Prefixes == nil {
		c.access.Prefixes = map[string]access.Prefixes{}
	}
	prefixes := c.access.Prefixes[cluster]
	if key == "user-prefix" {
		prefixes.User = prefix
	} else {
		prefixes.Group = prefix
	}
	c.access.Prefixes[cluster] = prefixes
}
