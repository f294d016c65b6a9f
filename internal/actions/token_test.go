package actions

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func resultAt(namespace, name, version string) *Result {
	answer := &unstructured.Unstructured{}
	answer.SetResourceVersion(version)
	ref := view.Ref{Cluster: "a/b", Kind: cache.Kind{Kind: "Pod"}, Key: cache.Key{Namespace: namespace, Name: name}}
	return &Result{Ref: ref, answer: answer}
}

func TestTokenOfManyWritesKeepsTheLastOfEachNamespace(t *testing.T) {
	results := []*Result{resultAt("odd", "x", "blue"), resultAt("odd", "y", "green"), {}}
	for i := range 101 {
		results = append(results, resultAt("shop", fmt.Sprint("pod-", i), fmt.Sprint(i+1)))
	}
	// A write that changes nothing leaves an old version.
	results = append(results, resultAt("shop", "unchanged", "99"))
	token, err := ParseToken(*TokenOf(results...))
	require.NoError(t, err)
	var kept []string
	for _, w := range token.Writes {
		kept = append(kept, w.Name+"@"+w.Version)
	}
	require.Equal(t, []string{"x@blue", "y@green", "pod-100@101"}, kept)

	results[0].DryRun = true
	require.Nil(t, TokenOf(results[0], &Result{}))
}

func FuzzParseToken(f *testing.F) {
	for _, seed := range []string{`{"f":1,"r":7}`, `{"f":2,"r":7}`, `null`, `{"f":1,"w":[["a","","Pod","n","p","5","u","4"]]}`, `{"f":1,"w":[[]]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, text := range []string{content, base64.RawURLEncoding.EncodeToString([]byte(content))} {
			token, err := ParseToken(text)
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
