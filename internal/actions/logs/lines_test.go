package logs

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const stamp = "2026-01-01T02:00:00.000000005+02:00 "

func TestLines(t *testing.T) {
	exact := strings.Repeat("x", maxLineBytes)
	var got []Line
	for line, err := range readLines(strings.NewReader(stamp+"a b\r\n"+stamp+exact+"\r\n"+stamp+exact+"y\nno time\n"+stamp+"no end"), "", "") {
		require.NoError(t, err)
		got = append(got, *line)
	}
	at := new(time.Date(2026, 1, 1, 0, 0, 0, 5, time.UTC))
	assert.Equal(t, []Line{
		{Time: at, Text: "a b"}, {Time: at, Text: exact}, {Time: at, Text: exact, Truncated: true}, {Text: "no time"}, {Time: at, Text: "no end"},
	}, got)
}

func TestALineCutByAnErrorIsLeftOut(t *testing.T) {
	cut := errors.New("cut")
	var got []any
	for line, err := range readLines(io.MultiReader(strings.NewReader(stamp+"whole\n"+stamp+"ha"), iotest.ErrReader(cut)), "", "") {
		if err != nil {
			got = append(got, err)
		} else {
			got = append(got, line.Text)
		}
	}
	assert.Equal(t, []any{"whole", cut}, got)
}

func TestTheNodesOwnErrorsAreNoLines(t *testing.T) {
	const gone, watcher = noSuchLog + "containerd://1f", "failed to create fsnotify watcher: too many open files"
	for body, want := range map[string][]string{
		gone:                    {"error: " + gone},
		gone + "\n":             {"error: " + gone},
		stamp + "a\n" + watcher: {"a", "error: " + watcher},
		stamp + gone:            {gone},
		"no stamps\nat all":     {"no stamps", "at all"},
	} {
		var got []string
		for line, err := range readLines(strings.NewReader(body), "", "") {
			if isNodeError(err) {
				got = append(got, "error: "+err.Error())
			} else {
				got = append(got, line.Text)
			}
		}
		assert.Equal(t, want, got)
	}
}

func FuzzLines(f *testing.F) {
	f.Add(stamp+"a\xff\n\n\r\n", 1)
	f.Add("é\xff", maxLineBytes)
	f.Fuzz(func(t *testing.T, text string, repeats int) {
		text = strings.Repeat(text, min(max(repeats, 1), 1+4*maxLineBytes/(len(text)+1)))
		count := 0
		for line, err := range readLines(strings.NewReader(text), "", "") {
			count++
			if err != nil {
				all := slices.Collect(strings.Lines(text))
				require.True(t, isNodeError(err))
				require.True(t, count == len(all) && !strings.HasSuffix(text, "\n") || strings.HasPrefix(all[count-1], noSuchLog))
				return
			}
			require.True(t, utf8.ValidString(line.Text) && len(line.Text) <= maxLineBytes && !strings.Contains(line.Text, "\n"))
		}
		require.Len(t, slices.Collect(strings.Lines(text)), count)
	})
}

func TestResumingAnywhereRepeatsAndLosesNothing(t *testing.T) {
	var log []*Line
	// Ties, and times that go back, also across a second.
	for _, ms := range []int64{100, 100, 100, 900, 1001, 999, 1002, 1500, 1400, 1400, 1450, 2000, 2000} {
		log = append(log, &Line{Time: new(time.UnixMilli(ms))})
	}
	var at resumePoint
	for cut, last := range log {
		at.advance(last)
		resumed, second := at, last.Time.Truncate(time.Second)
		var got, want []int
		for i, line := range log {
			if line.Time.Before(second) {
				continue // as the kubelet does
			}
			if !resumed.repeats(line) {
				got = append(got, i)
			}
			if i > cut {
				want = append(want, i)
			}
		}
		assert.Equal(t, want, got, "after line %d", cut)
	}
}
