package redis

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadOptionsNameTheCauseAndNoPassword(t *testing.T) {
	for opts, want := range map[Options]string{
		{URL: "127.0.0.1:6379"}:                                 "not a URL",
		{URL: "redis://:se/same@127.0.0.1"}:                     "percent-encode",
		{URL: "redis://user:12/same@127.0.0.1"}:                 "percent-encode",
		{URL: "redis://user:12?same@127.0.0.1"}:                 "percent-encode",
		{URL: "redis://user:12#same@127.0.0.1"}:                 "percent-encode",
		{URL: "http://:sesame@127.0.0.1"}:                       "scheme",
		{URL: "redis+ring://:sesame@127.0.0.1"}:                 "scheme is none of",
		{URL: "redis://:sesame@127.0.0.1/x"}:                    "database number",
		{URL: "redis+sentinel://:sesame@127.0.0.1"}:             "master_name",
		{URL: "redis://:sesame@127.0.0.1", CAFile: "client.go"}: "starts with rediss",
		{URL: "rediss://127.0.0.1", CAFile: "client.go"}:        "no certificate",
		{URL: "redis://127.0.0.1", Prefix: "{a}"}:               "braces",
	} {
		_, err := Connect(opts)
		require.ErrorContains(t, err, want, opts)
		assert.NotRegexp(t, "sesame|same@", err.Error())
	}
}
