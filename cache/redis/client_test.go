package redis

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
