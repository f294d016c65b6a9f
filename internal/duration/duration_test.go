package duration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "1.5h": 90 * time.Minute, "168h": 168 * time.Hour,
		"7d": 168 * time.Hour, "1w": 168 * time.Hour, "1d12h30m": 36*time.Hour + 30*time.Minute,
	} {
		got, err := Parse(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "7", "d", "1.5d", "7 days", "-1d", "999999d"} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, "want a duration such as", text)
	}
}
