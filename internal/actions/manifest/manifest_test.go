package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	yamlObject = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	jsonObject = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`
)

// goodManifests gives the document and line of each object.
var goodManifests = map[string]string{
	yamlObject: "1:1",
	"# a\n---\n\n# b\n" + yamlObject + "--- # c\n---\nnull\n---\n" + yamlObject + "---": "1:5 2:13",
	yamlObject + "...\n" + yamlObject:                    "1:1 2:6",
	yamlObject + "---\n\uFEFF" + yamlObject:              "1:1 2:6",
	"--- " + jsonObject + "\n---\n" + yamlObject:         "1:1 2:3",
	"\n" + jsonObject + "\n\n" + jsonObject + "\n":       "1:2 2:4",
	jsonObject + "\n# the end\n":                         "1:1",
	strings.ReplaceAll(jsonObject, " ", "\n\t"):          "1:1",
	"{apiVersion: v1, kind: Pod, metadata: {name: a}}":   "1:1",
	yamlObject + "data: &d {a: b}\nmore: {<<: *d, a: c}": "1:1",
	`{"apiVersion": "v1", "kind": "List", "items": [` + jsonObject + "," + jsonObject + "]}\n" + jsonObject: "1:1 1:1 2:2",
	"apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: a}}]":                                         "1:1",
	"apiVersion: a.b/v1\nkind: AllowList\nmetadata: {name: a}":                                              "1:1",
}

// badManifests gives what each error must say. None may quote the word hunter2.
var badManifests = map[string]string{
	"# nothing\n---\n": "holds no object",
	yamlObject + "---\n" + yamlObject + "data:\n\ta: hunter2":                              "document 2, line 11: found character that cannot start any token",
	yamlObject + "data:\n  a: b: hunter2":                                                  "document 1, line 6: mapping values are not allowed",
	yamlObject + "data:\n  a: hunter2\n  a: b":                                             `document 1, line 7: the key "a" is repeated`,
	yamlObject + "data:\n  a: {{ hunter2 }}":                                               "document 1, line 6: a key must be text",
	yamlObject + "data: *hunter2":                                                          "unknown anchor",
	yamlObject + "data: !!int hunter2":                                                     "cannot decode",
	yamlObject + "data: {~: hunter2}":                                                      "document 1, line 1",
	yamlObject + "data: {a: &m {hunter2: b}, *m : c}":                                      "document 1, line 1",
	yamlObject + "data: &hunter2 [*hunter2]":                                               "nested at most 200 deep",
	yamlObject + "  namespace: 2024":                                                       "metadata.namespace must be text",
	"{apiVersion: v1, kind: A, metadata: {name: a}}\n{a: b}":                               "document 1, line",
	jsonObject + "\n{\n\"a\": hunter2}":                                                    "document 2, line 3: this is not valid JSON",
	`{"kind": "A", "kind": "B"}`:                                                           `duplicate field "kind"`,
	"- hunter2":                                                                            "expected an object",
	"kind: A\nmetadata: {name: a}":                                                         "apiVersion must be given",
	"apiVersion: v1\nmetadata: {name: a}":                                                  "kind must be given",
	"apiVersion: v1\nkind: List\nitems: [" + jsonObject + ", {apiVersion: v1, kind: Pod}]": "items[1]: metadata.name must be given",
}

func TestParseManifest(t *testing.T) {
	for text, want := range goodManifests {
		clean, err := Parse(text)
		require.NoError(t, err, text)
		var positions []string
		for _, d := range clean {
			positions = append(positions, fmt.Sprintf("%d:%d", d.Number, d.Line))
		}
		assert.Equal(t, want, strings.Join(positions, " "), text)

		saved, err := Parse("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err, text)
		assert.Equal(t, clean, saved)
	}
}

func TestParseManifestKeepsValues(t *testing.T) {
	for text, want := range map[string]any{
		yamlObject + "v: yes":                      true,
		yamlObject + "v: 0644":                     int64(0o644),
		yamlObject + "v: 2024-01-02":               "2024-01-02",
		yamlObject + "v: 9007199254740993":         int64(9007199254740993),
		yamlObject + "v: |\n  a\n---\n":            "a\n",
		`{"v": "\ud83d\ude00\/",` + jsonObject[1:]: "😀/",
	} {
		documents, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, documents[0].Object.Object["v"], text)
	}
}

// apimachinery's decoder is kubectl's. Where it reads the same documents, the values must be the same.
func TestParseManifestAgreesWithKubectl(t *testing.T) {
	text := yamlObject + "v: [yes, Off, 0644, 0x1f, 1_000, 1e3, 1.5, 2024-01-02, ~, !!binary aGk=]\nd: &d {1: a, on: b}\ne: {<<: *d}\n---\n" + jsonObject
	documents, err := Parse(text)
	require.NoError(t, err)
	require.Len(t, documents, 2)
	decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), len(text))
	for _, d := range documents {
		want := &unstructured.Unstructured{}
		require.NoError(t, decoder.Decode(want))
		assert.Equal(t, want, d.Object)
	}
}

func TestParseManifestRefuses(t *testing.T) {
	for text, want := range badManifests {
		documents, err := Parse(text)
		assert.Empty(t, documents, text)
		if assert.ErrorContains(t, err, want, text) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestManifestLimits(t *testing.T) {
	_, err := Parse(strings.Repeat(jsonObject, maxObjects))
	require.NoError(t, err)
	for _, text := range []string{
		strings.Repeat(jsonObject, maxObjects+1),
		yamlObject + "a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a,", 100_000) + "]",
	} {
		var userError code.UserError
		_, err := Parse(text)
		require.ErrorAs(t, err, &userError)
		assert.Equal(t, code.LimitExceeded, userError.Code)
	}
}

func FuzzParseManifest(f *testing.F) {
	for _, seeds := range []map[string]string{goodManifests, badManifests} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, err := Parse(text)
		if err != nil {
			require.ErrorAs(t, err, new(code.UserError))
			return
		}
		for _, d := range documents {
			// What is sent must read back as the same object.
			encoded, err := d.Object.DeepCopy().MarshalJSON()
			require.NoError(t, err)
			again, err := Parse(string(encoded))
			require.NoError(t, err, "%s", encoded)
			require.Equal(t, d.Object.GetName(), again[0].Object.GetName())
		}
	})
}
