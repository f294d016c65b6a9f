package registry

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

func keyPair(t *testing.T) (certificate, key *string) {
	c, k, err := cert.GenerateSelfSignedCertKey("example.test", nil, nil)
	require.NoError(t, err)
	return new(string(c)), new(string(k))
}

func kubeconfig(cluster, user string) ClusterInput {
	text := fmt.Sprintf(`{contexts: [{name: c, context: {cluster: c, user: u, namespace: shop}}], clusters: [{name: c, cluster: {server: %q, %s}}],
  users: [{name: u, user: {token: %s, %s}}, {name: unused, user: {exec: {command: none}}}]}`, testHost, cluster, testToken, user)
	return ClusterInput{Credentials: &CredentialsInput{Kubeconfig: secret.New("---\n" + text)}}
}

func TestBadInput(t *testing.T) {
	certificate, _ := keyPair(t)
	_, otherKey := keyPair(t)
	with := func(c CredentialsInput) ClusterInput { return ClusterInput{Host: new(testHost), Credentials: &c} }
	edit := func(change func(*ClusterInput)) ClusterInput {
		in := withToken(testHost)
		change(&in)
		return in
	}
	r := open(t, &memory{})
	for _, c := range []struct {
		in                ClusterInput
		field, code, part string
	}{
		{withToken("http://a.example.test"), "host", code.BadUserInput, "https://"},
		{withToken("https://me:hush@a.example.test"), "host", code.BadUserInput, "password"},
		{withToken("https://me:hush%zz@a.example.test"), "host", code.BadUserInput, "URL"},
		{withToken("https://a.example.test:99999"), "host", code.BadUserInput, "port"},
		{withToken("https://other.test"), "host", code.HostNotAllowed, "other.test:443"},
		{edit(func(in *ClusterInput) { in.ProxyURL = new(secret.New("http://me:hush@other.test")) }), "proxyUrl", code.HostNotAllowed, "other.test:80"},
		{edit(func(in *ClusterInput) { in.Labels = map[string]string{"a b": ""} }), "labels", code.BadUserInput, `"a b"`},
		{edit(func(in *ClusterInput) { in.Provider = new("a\nb") }), "provider", code.BadUserInput, "one line"},
		{edit(func(in *ClusterInput) { in.Description = new(strings.Repeat("é", 2001)) }), "description", code.LimitExceeded, "2000"},
		{with(CredentialsInput{}), "credentials", code.BadUserInput, "no token"},
		{with(CredentialsInput{Token: secret.New("Bearer hush")}), "credentials.token", code.BadUserInput, "Bearer"},
		{with(CredentialsInput{Token: secret.New(strings.Repeat("hush", 20_000))}), "credentials", code.LimitExceeded, "64 KiB"},
		{with(CredentialsInput{Token: secret.New("hush"), Username: "me"}), "credentials", code.BadUserInput, "not both"},
		{with(CredentialsInput{Password: secret.New("hush")}), "credentials.username", code.BadUserInput, "user name"},
		{with(CredentialsInput{ClientKey: secret.New(*otherKey)}), "credentials.clientCertificate", code.BadUserInput, "missing"},
		{with(CredentialsInput{ClientCertificate: *certificate, ClientKey: secret.New(*otherKey)}), "credentials.clientKey", code.BadUserInput, "not the certificate's"},
		{with(CredentialsInput{Token: secret.New("t"), CertificateAuthority: new("hush")}), untrusted.FieldAuthority, code.BadUserInput, "PEM"},
		{with(CredentialsInput{Kubeconfig: secret.New("a: b\nusers: *hush")}), untrusted.FieldKubeconfig, code.BadUserInput, "not a valid"},
		{with(CredentialsInput{Kubeconfig: kubeconfig("", "").Credentials.Kubeconfig, Context: "hush"}), "credentials.context", code.BadUserInput, "no context"},
		{kubeconfig("", "exec: {command: hush}"), untrusted.FieldKubeconfig, code.BadUserInput, "run a program"},
		{kubeconfig("", "auth-provider: {name: oidc}"), untrusted.FieldKubeconfig, code.BadUserInput, "run a program"},
		{kubeconfig("", "tokenFile: hush"), untrusted.FieldKubeconfig, code.BadUserInput, "name a file"},
		{kubeconfig("", "client-key: hush"), untrusted.FieldKubeconfig, code.BadUserInput, "name a file"},
		{kubeconfig("", "client-certificate: hush"), untrusted.FieldKubeconfig, code.BadUserInput, "name a file"},
		{kubeconfig("certificate-authority: hush", ""), untrusted.FieldKubeconfig, code.BadUserInput, "name a file"},
		{kubeconfig("", "as: root"), untrusted.FieldKubeconfig, code.BadUserInput, "impersonate"},
		{kubeconfig("", "as-groups: [root]"), untrusted.FieldKubeconfig, code.BadUserInput, "impersonate"},
		{kubeconfig("proxy-url: 'ftp://me:hush@a'", ""), untrusted.FieldKubeconfig, code.BadUserInput, "proxy"},
		{kubeconfig("proxy-url: 'socks5://other.test'", ""), "proxyUrl", code.HostNotAllowed, "other.test:1080"},
	} {
		requireUserError(t, r.Register(t.Context(), request, "a", c.in), c.field, c.code, c.part)
	}
	requireUserError(t, r.Register(t.Context(), request, "a/b", withToken(testHost)), "name", code.BadUserInput, "letter")
	requireUserError(t, r.Register(t.Context(), request, "own", withToken(testHost)), "name", code.Conflict, "own configuration")
	require.Empty(t, r.State().Clusters)
}

func TestPastedAsSaved(t *testing.T) {
	in := kubeconfig("", "")
	in.Credentials.Kubeconfig = secret.New("\ufeff" + strings.ReplaceAll(in.Credentials.Kubeconfig.Reveal(), "\n", "\r\n"))
	c, err := open(t, nil).Draft(t.Context(), request, nil, in)
	require.NoError(t, err)
	require.Equal(t, []string{testHost, testToken, "shop"}, []string{c.Host, c.settings.Token.Reveal(), c.Namespace})
}

func TestRegistrationIsOffByDefault(t *testing.T) {
	r, err := tryOpen(t, &memory{}, testKey)
	require.NoError(t, err)
	requireUserError(t, r.Register(t.Context(), request, "a", withToken(testHost)), "", code.NotEnabled, "--allow-host")
	r, err = tryOpen(t, &memory{}, "", "*.example.test")
	require.NoError(t, err)
	requireUserError(t, r.Register(t.Context(), request, "a", withToken(testHost)), "", code.NotEnabled, "--state-key-file")
	requireUserError(t, open(t, nil).Register(t.Context(), request, "a", withToken(testHost)), "", code.NotEnabled, "--state-file")
}

func TestStoredCredentialsGoNowhereNew(t *testing.T) {
	authority, _ := keyPair(t)
	other, _ := keyPair(t)
	for cause, change := range map[string]ClusterInput{
		"changed host":          {Host: new(testHost + "/path")},
		"changed proxy":         {ProxyURL: new(secret.New("http://proxy.example.test"))},
		"server name":           {TLSServerName: new("b.example.test")},
		"skipping":              {InsecureSkipTLSVerify: new(true)},
		"certificate authority": {Credentials: &CredentialsInput{CertificateAuthority: other}},
		"changed certificate":   {Credentials: &CredentialsInput{CertificateAuthority: new(""), Token: secret.New(" ")}},
	} {
		r, in := open(t, &memory{}), withToken(testHost)
		in.Credentials.CertificateAuthority = authority
		require.NoError(t, r.Register(t.Context(), request, "a", in))
		requireUserError(t, r.Update(t.Context(), request, "a", change), "credentials", code.BadUserInput, cause)
		_, err := r.Draft(t.Context(), request, new("a"), change)
		requireUserError(t, err, "credentials", code.BadUserInput, cause)

		if change.Credentials == nil {
			change.Credentials = &CredentialsInput{}
		}
		change.Credentials.Username, change.Credentials.Password = "me", secret.New("new")
		require.NoError(t, r.Update(t.Context(), request, "a", change), cause)
		require.Equal(t, untrusted.Credentials{Username: "me", Password: secret.New("new")}, r.State().Clusters[0].settings.Credentials)
	}
}

func TestUpdateKeepsWhatIsLeftOut(t *testing.T) {
	authority, _ := keyPair(t)
	r, in := open(t, &memory{}), withToken(testHost)
	in.InsecureSkipTLSVerify, in.Provider, in.Environment = new(true), new("EKS"), new("prod")
	require.NoError(t, r.Register(t.Context(), request, "a", in))
	before := r.State().Clusters[0]
	require.NoError(t, r.Update(t.Context(), request, "a", ClusterInput{Host: new(testHost + "/"), Environment: new("")}))
	want := *before
	want.Environment = ""
	require.Equal(t, &want, r.State().Clusters[0])

	// Stronger trust needs no new credentials, and new credentials keep the trust.
	require.NoError(t, r.Update(t.Context(), request, "a", ClusterInput{Credentials: &CredentialsInput{CertificateAuthority: authority}}))
	require.NoError(t, r.Update(t.Context(), request, "a", ClusterInput{Credentials: &CredentialsInput{Token: secret.New("next\n")}}))
	require.Equal(t, untrusted.Settings{Credentials: untrusted.Credentials{Token: secret.New("next")}, Authority: strings.TrimSpace(*authority)}, r.State().Clusters[0].settings)
}

func TestGroups(t *testing.T) {
	r, ctx := open(t, &memory{}), t.Context()
	require.NoError(t, r.Register(ctx, request, "a", withToken(testHost)))
	_, err := r.CreateGroup(ctx, request, "g", GroupInput{Clusters: []string{"a", "typo"}})
	requireUserError(t, err, "clusters", code.NotFound, "typo")
	_, err = r.CreateGroup(ctx, request, "g", GroupInput{Clusters: make([]string, maxMembers+1)})
	requireUserError(t, err, "clusters", code.LimitExceeded, "2000")
	g, err := r.CreateGroup(ctx, request, "g", GroupInput{Clusters: []string{"own", "a", "own"}})
	require.NoError(t, err)
	_, err = r.CreateGroup(ctx, request, " g ", GroupInput{})
	requireUserError(t, err, "name", code.Conflict, "already")

	require.NoError(t, r.Remove(ctx, request, "a"))
	require.Equal(t, []string{"own"}, r.State().Groups[0].Clusters)
	require.Equal(t, []string{"a", "own"}, g.Clusters, "an earlier state does not change")
	renamed, err := r.UpdateGroup(ctx, request, "g", new("h"), GroupInput{RemoveClusters: []string{"own"}})
	require.NoError(t, err)
	require.Equal(t, g.ID, renamed.ID)
	require.Empty(t, renamed.Clusters)
	_, err = r.DeleteGroup(ctx, request, "g")
	requireUserError(t, err, "name", code.NotFound, `"g"`)
}

func TestCountsAreLimited(t *testing.T) {
	r, full := open(t, &memory{}), &State{}
	for range 1000 {
		full.Clusters, full.Groups = append(full.Clusters, &Cluster{}), append(full.Groups, &Group{})
	}
	r.publish(full)
	requireUserError(t, r.Register(t.Context(), request, "a", withToken(testHost)), "", code.LimitExceeded, "1000")
	_, err := r.CreateGroup(t.Context(), request, "g", GroupInput{})
	requireUserError(t, err, "", code.LimitExceeded, "1000")
}

func TestRegistriesShareAStorage(t *testing.T) {
	storage, changed := &memory{}, make(chan struct{})
	first, second := open(t, storage), open(t, storage)
	require.NoError(t, first.Register(t.Context(), request, "a", withToken(testHost)))
	follower := open(t, sharedMemory{storage, changed})
	requireUserError(t, second.Register(t.Context(), request, "a", withToken(testHost)), "name", code.Conflict, "already")
	require.NoError(t, second.Register(t.Context(), request, "b", withToken(testHost)))

	superseded, following := follower.Changed(), async.Start(t.Context(), follower.Run)
	changed <- struct{}{}
	<-superseded
	following.Stop()
	require.Equal(t, second.State(), follower.State())

	storage.broken = errors.New("disk full")
	requireUserError(t, second.Remove(t.Context(), request, "a"), "", code.Unavailable, "disk full")
	require.Len(t, second.State().Clusters, 2)
}

func TestInputPrintsNoCredential(t *testing.T) {
	hush := secret.New("hush")
	credentials := CredentialsInput{Token: hush, Password: hush, ClientKey: hush, Kubeconfig: hush}
	assert.NotContains(t, fmt.Sprintf("%+v %#[1]v %+v", credentials, ClusterInput{ProxyURL: &hush}), "hush")
}
