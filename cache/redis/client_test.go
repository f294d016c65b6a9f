package redis

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/fleetgraph/fleetgraph/internal/secret"
)

func TestBadOptionsNameTheCauseAndNoPassword(t *testing.T) {
	for opts, want := range map[Options]string{
		{URL: secret.New("127.0.0.1:6379")}:                                 "not a URL",
		{URL: secret.New("redis://:se/same@127.0.0.1")}:                     "percent-encode",
		{URL: secret.New("redis://user:12/same@127.0.0.1")}:                 "percent-encode",
		{URL: secret.New("redis://user:12?same@127.0.0.1")}:                 "percent-encode",
		{URL: secret.New("redis://user:12#same@127.0.0.1")}:                 "percent-encode",
		{URL: secret.New("http://:sesame@127.0.0.1")}:                       "scheme",
		{URL: secret.New("redis+ring://:sesame@127.0.0.1")}:                 "scheme is none of",
		{URL: secret.New("redis://:sesame@127.0.0.1/x")}:                    "database number",
		{URL: secret.New("redis+sentinel://:sesame@127.0.0.1")}:             "master_name",
		{URL: secret.New("redis://:sesame@127.0.0.1"), CAFile: "client.go"}: "starts with rediss",
		{URL: secret.New("rediss://127.0.0.1"), CAFile: "client.go"}:        "no certificate",
		{URL: secret.New("redis://127.0.0.1"), Prefix: "{a}"}:               "braces",
	} {
		_, err := Connect(opts)
		require.ErrorContains(t, err, want, opts)
		assert.NotRegexp(t, "sesame|same@", err.Error())
	}
}

func TestCAFileMayHaveAByteOrderMarkOrALatin1Comment(t *testing.T) {
	certificate, _, err := cert.GenerateSelfSignedCertKey("redis.example", nil, nil)
	require.NoError(t, err)
	for _, prefix := range []string{"\ufeff", "# Autorit\xe9\n"} {
		path := filepath.Join(t.TempDir(), "ca.pem")
		require.NoError(t, os.WriteFile(path, append([]byte(prefix), certificate...), 0o600))
		got, err := loadRoots(path)
		require.NoError(t, err)
		want, err := cert.NewPoolFromBytes(certificate)
		require.NoError(t, err)
		assert.True(t, want.Equal(got), "%q", prefix)
	}
}
