package main

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDocumentHasEveryGroup(t *testing.T) {
	assert.NoError(t, document(filepath.Join("..", documentPath)).check(groups))
}

func TestRecordReplacesOneGroup(t *testing.T) {
	const head, tail = "intro\n<!-- bench:a -->old a<!-- /bench:a -->\n<!-- bench:b -->", "<!-- /bench:b -->\nmethod\n"
	dir := t.TempDir()
	doc := document(filepath.Join(dir, "page.md"))
	require.NoError(t, os.WriteFile(string(doc), []byte(head+"old b"+tail), 0o600))
	for _, what := range []string{"first", "second"} {
		require.NoError(t, doc.record(result{group: "b", rows: []row{{what, "other", 1, 2, "%.0f", atMost(1)}}}))
	}
	text, err := os.ReadFile(string(doc))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^`+head+`.*\| second \|.*\(plots/b\.svg\).*`+tail+`$`, string(text))
	assert.NotRegexp(t, "old b|first", string(text))
	assert.FileExists(t, filepath.Join(dir, "plots", "b.svg"))
	assert.ErrorContains(t, doc.record(result{group: "c"}), "<!-- bench:c -->")
}

func TestPlot(t *testing.T) {
	var svg struct {
		Pairs []struct {
			Texts []string `xml:"text"`
			Bars  []struct {
				Width float64 `xml:"width,attr"`
			} `xml:"rect"`
		} `xml:"g"`
	}
	require.NoError(t, xml.Unmarshal([]byte(plot([]row{
		{"a < b & c", "<other>", 1, 4, "%.0f", atMost(2)},
		{"no target", "other", 1, 4, "%.0f", nil},
		{"nothing", "other", 0, 0, "%.0f", equal()},
	})), &svg))
	require.Len(t, svg.Pairs, 2)
	assert.Equal(t, "a < b & c", svg.Pairs[0].Texts[0])
	assert.InDelta(t, longestBar/8.0, svg.Pairs[0].Bars[0].Width, 0.1, "the scale ends at the target")
	assert.InDelta(t, longestBar/2.0, svg.Pairs[0].Bars[1].Width, 0.1)
	assert.Zero(t, svg.Pairs[1].Bars[0].Width)
}

func TestFailureKeepsOtherRows(t *testing.T) {
	gives := func(name string, rows int, err error) group {
		return group{name: name, measure: func(*suite, context.Context) ([]row, error) { return make([]row, rows), err }}
	}
	broken := errors.New("broken")
	var results []result
	err := measure(t.Context(), config{}, []group{gives("none", 0, broken), gives("part", 1, broken), gives("all", 2, nil)}, func(r result) error {
		results = append(results, r)
		return nil
	})
	require.ErrorIs(t, err, broken)
	assert.Equal(t, []result{{"part", make([]row, 1), true}, {"all", make([]row, 2), false}}, results)
}

func TestChoose(t *testing.T) {
	chosen, err := choose("churn, pages")
	require.NoError(t, err)
	require.Len(t, chosen, 2)
	assert.Equal(t, "pages", chosen[0].name, "pages are checked before the fleet changes")
	_, err = choose("pages,typo")
	assert.ErrorContains(t, err, `"typo"`)
}
