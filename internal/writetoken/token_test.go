package writetoken

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func writeAt(namespace, name, version string) view.Write {
	ref := view.Ref{Cluster: "a/b", Kind: cache.Kind{Kind: "Pod"}, Key: cache.Key{Namespace: namespace, Name: name}}
	return view.Write{Ref: ref, Version: version}
}

func TestTokenOfManyWritesKeepsTheLastOfEachNamespace(t *testing.T) {
	writes := []view.Write{writeAt("odd", "x", "blue"), writeAt("odd", "y", "green")}
	for i := range 101 {
		writes = append(writes, writeAt("shop", fmt.Sprint("pod-", i), fmt.Sprint(i+1)))
	}
	// A write that changes nothing leaves an old version.
	writes = append(writes, writeAt("shop", "unchanged", "99"))
	token, err := Parse(Of(writes).String())
	require.NoError(t, err)
	var kept []string
	for _, w := range token.Writes {
		kept = append(kept, w.Name+"@"+w.Version)
	}
	require.Equal(t, []string{"x@blue", "y@green", "pod-100@101"}, kept)
}

func FuzzParseToken(f *testing.F) {
	for _, seed := range []string{`{"f":1,"r":7}`, `{"f":2,"r":7}`, `null`, `{"f":1,"w":[["a","","Pod","n","p","5","u","4"]]}`, `{"f":1,"w":[[]]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, text := range []string{content, base64.RawURLEncoding.EncodeToString([]byte(content))} {
			token, err := Parse(text)
			if err != nil {
				require.True(t, code.Of(err) == code.BadUserInput)
				continue
			}
			require.Equal(t, text, token.String())
			for _, w := range token.Writes {
				require.NotContains(t, []string{w.Cluster, w.Kind.Kind, w.Name}, "")
			}
		}
	})
}
